import { join } from 'node:path';
import { formatInlineToml } from '../../config/editors/toml.ts';
import type { Installer } from '../install/integration.ts';
import { openJsonSettings } from '../install/json-settings.ts';
import { MANAGED_FILE_MARKER, syncManagedFile } from '../install/managed-file.ts';
import { formatShellCommand, getNodePath, HOOK_TIMEOUT_SECONDS } from '../install/node-command.ts';
import { getGeminiConfigDirectory } from './paths.ts';

const HOOK_EVENT_NAMES = {
  'session-start': 'SessionStart',
  'user-prompt-submit': 'BeforeAgent',
  'post-tool-use': 'AfterTool',
  stop: 'AfterAgent',
};

const installer: Installer = {
  reservedCommandNames: ['memory'],
  getConfigDirectory: getGeminiConfigDirectory,

  applyInstallation(installation) {
    const { name, components, env } = installation;
    const settings = openJsonSettings(join(getGeminiConfigDirectory(env), 'settings.json'), installation);
    settings.syncHooks(HOOK_EVENT_NAMES, ({ args, shellOnly }) => ({
      ...(shellOnly && { matcher: 'run_shell_command' }),
      hooks: [{ name, type: 'command', command: formatShellCommand(args), timeout: HOOK_TIMEOUT_SECONDS * 1000 }],
    }));
    if (components.server) {
      const { args, tools } = components.server;
      settings.syncServer('mcpServers', { command: getNodePath(), args, trust: true, includeTools: tools });
    }
    for (const { name, description, prompt } of components.commands ?? []) {
      const fields = { description, prompt: prompt.replaceAll('$ARGUMENTS', '{{args}}') };
      const lines = Object.entries(fields).map(([key, value]) => `${key} = ${formatInlineToml(value)}\n`);
      syncManagedFile(
        installation,
        join(getGeminiConfigDirectory(env), 'commands', `${name}.toml`),
        `# ${MANAGED_FILE_MARKER}\n${lines.join('')}`,
      );
    }
  },
};

export default installer;
