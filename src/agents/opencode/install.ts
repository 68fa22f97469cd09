import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { getValueAt } from '../../config/editors/values.ts';
import { getDistPath } from '../../util/package-paths.ts';
import type { Installer } from '../install/integration.ts';
import { openJsonSettings } from '../install/json-settings.ts';
import { formatMarkdownCommand, MANAGED_FILE_MARKER, syncManagedFile } from '../install/managed-file.ts';
import { getNodePath, HOOK_TIMEOUT_SECONDS } from '../install/node-command.ts';
import type { PluginSettings } from './opencode-plugin.entry.ts';
import { getOpencodeConfigDirectory } from './paths.ts';

const generatePluginSource = (settings: PluginSettings) => `// ${MANAGED_FILE_MARKER}
import { hooksPlugin } from ${JSON.stringify(pathToFileURL(getDistPath('opencode-plugin.entry.js')))};

export const Hooks = hooksPlugin(${JSON.stringify(settings, null, 2)});
`;

const installer: Installer = {
  canHookReplaceOutput: true,
  getConfigDirectory: getOpencodeConfigDirectory,

  applyInstallation(installation) {
    const { name, components, shouldInstall, env, transaction } = installation;
    const configDirectory = getOpencodeConfigDirectory(env);
    if (components.hooks?.length) {
      const source = generatePluginSource({
        node: getNodePath(),
        hooks: components.hooks,
        timeoutMs: HOOK_TIMEOUT_SECONDS * 1000,
      });
      syncManagedFile(installation, join(configDirectory, 'plugins', `${name}.js`), source);
    }
    if (components.server) {
      // OpenCode merges both files. By default, its tools need no approval.
      const [jsonPath, jsoncPath] = [join(configDirectory, 'opencode.json'), join(configDirectory, 'opencode.jsonc')];
      const existingFiles = [jsonPath, jsoncPath].filter((file) => transaction.read(file) !== undefined);
      const filesWithServer = existingFiles.filter((file) =>
        getValueAt(openJsonSettings(file, installation).readSettings(), 'mcp', name),
      );
      const server = { type: 'local', command: [getNodePath(), ...components.server.args] };
      for (const file of filesWithServer.length > 0 || !shouldInstall
        ? filesWithServer
        : [existingFiles[0] ?? jsonPath]) {
        openJsonSettings(file, installation).syncServer('mcp', server);
      }
    }
    for (const command of components.commands ?? []) {
      syncManagedFile(
        installation,
        join(configDirectory, 'commands', `${command.name}.md`),
        formatMarkdownCommand(command),
      );
    }
  },
};

export default installer;
