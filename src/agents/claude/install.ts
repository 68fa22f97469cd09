import { join } from 'node:path';
import { readJsoncFile } from '../../config/editors/read-jsonc.ts';
import { UserError } from '../../util/user-error.ts';
import type { Installer } from '../install/integration.ts';
import { openJsonSettings } from '../install/json-settings.ts';
import { formatMarkdownCommand, syncManagedFile } from '../install/managed-file.ts';
import { getNodePath, HOOK_TIMEOUT_SECONDS } from '../install/node-command.ts';
import { getClaudeConfigDirectory, getClaudeStatePath } from './paths.ts';

const HOOK_EVENT_NAMES = {
  'session-start': 'SessionStart',
  'user-prompt-submit': 'UserPromptSubmit',
  'post-tool-use': 'PostToolUse',
  'post-tool-failure': 'PostToolUseFailure',
  stop: 'Stop',
};

const installer: Installer = {
  canHookReplaceOutput: true,
  getConfigDirectory: getClaudeConfigDirectory,

  assertHooksEnabled(env) {
    const settingsFile = join(getClaudeConfigDirectory(env), 'settings.json');
    if (readJsoncFile(settingsFile).disableAllHooks)
      throw new UserError(`The caveman hooks are disabled. Remove "disableAllHooks" from ${settingsFile}.`);
  },

  applyInstallation(installation) {
    const { name, components, env } = installation;
    const settings = openJsonSettings(join(getClaudeConfigDirectory(env), 'settings.json'), installation);
    // With `args`, no shell is involved, so a path is interpreted identically on every platform.
    settings.syncHooks(HOOK_EVENT_NAMES, ({ args, shellOnly }) => ({
      ...(shellOnly && { matcher: 'Bash|PowerShell' }),
      hooks: [{ type: 'command', command: getNodePath(), args, timeout: HOOK_TIMEOUT_SECONDS }],
    }));
    if (components.server) {
      const server = {
        type: 'stdio',
        command: getNodePath(),
        args: components.server.args,
        ...(components.server.isRequired && { alwaysLoad: true }),
      };
      openJsonSettings(getClaudeStatePath(env), installation).syncServer('mcpServers', server);
      for (const tool of components.server.tools)
        settings.syncArrayItem(['permissions', 'allow'], `mcp__${name}__${tool}`);
    }
    for (const command of components.commands ?? []) {
      const text = formatMarkdownCommand(command, 'disable-model-invocation: true');
      syncManagedFile(installation, join(getClaudeConfigDirectory(env), 'commands', `${command.name}.md`), text);
    }
  },
};

export default installer;
