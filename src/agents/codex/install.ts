import { join } from 'node:path';
import { parseToml, setTomlTable } from '../../config/editors/toml.ts';
import { getValueAt } from '../../config/editors/values.ts';
import type { Installer } from '../install/integration.ts';
import { canModifyServerEntry, openJsonSettings } from '../install/json-settings.ts';
import { formatMarkdownCommand, syncManagedFile } from '../install/managed-file.ts';
import {
  formatShellCommand,
  getNodePath,
  HOOK_TIMEOUT_SECONDS,
  invokesCavemanScript,
} from '../install/node-command.ts';
import { writeSettings } from '../install/write-settings.ts';
import { listKeyedHooks, updateHookTrust } from './hook-trust.ts';
import { createMcpServerTable, REQUIRED_SERVER_FIELDS } from './mcp-server-table.ts';
import { getCodexConfigDirectory } from './paths.ts';

const HOOK_EVENT_NAMES = {
  'session-start': 'SessionStart',
  'user-prompt-submit': 'UserPromptSubmit',
  'post-tool-use': 'PostToolUse',
  stop: 'Stop',
};

const installer: Installer = {
  getConfigDirectory: getCodexConfigDirectory,

  applyInstallation(installation) {
    const { name, components, shouldInstall, env, transaction } = installation;
    const [hooksFile, configFile] = [
      join(getCodexConfigDirectory(env), 'hooks.json'),
      join(getCodexConfigDirectory(env), 'config.toml'),
    ];
    const hooks = openJsonSettings(hooksFile, installation);
    const before = listKeyedHooks(hooksFile, hooks.readSettings());
    hooks.syncHooks(HOOK_EVENT_NAMES, ({ args, shellOnly }) => ({
      ...(shellOnly && { matcher: 'Bash' }),
      hooks: [{ type: 'command', command: formatShellCommand(args), timeout: HOOK_TIMEOUT_SECONDS }],
    }));

    const original = transaction.read(configFile) ?? '';
    const config = { text: original, value: parseToml(original, configFile) };
    const after = listKeyedHooks(hooksFile, hooks.readSettings());
    let text = updateHookTrust(config, { before, after }, (handler) => invokesCavemanScript(handler, components.hooks));
    if (
      components.server &&
      canModifyServerEntry(getValueAt(config.value, 'mcp_servers', name), installation, configFile)
    ) {
      const { args, tools, isRequired } = components.server;
      const table = { ...createMcpServerTable(getNodePath(), args, tools), ...(isRequired && REQUIRED_SERVER_FIELDS) };
      text = setTomlTable(text, ['mcp_servers', name], shouldInstall ? table : undefined);
    }
    if (text !== original) writeSettings(installation, configFile, text);

    // Codex has no user-defined slash commands, so each is installed as a skill, which is invoked as `$name`.
    for (const command of components.commands ?? []) {
      const prompt = command.prompt.replaceAll('$ARGUMENTS', "(the rest of the user's message)");
      const skill = formatMarkdownCommand({ ...command, prompt }, `name: ${command.name}`);
      syncManagedFile(installation, join(getCodexConfigDirectory(env), 'skills', command.name, 'SKILL.md'), skill);
    }
  },
};

export default installer;
