// The settings that an organization deploys, which override all of the user's. Those in an MDM profile or the Windows
// registry are not read.
import { existsSync, globSync } from 'node:fs';
import { join } from 'node:path';
import { readJsoncFile } from '../../config/editors/read-jsonc.ts';
import { deepMerge } from '../../config/editors/values.ts';
import type { Environment } from '../../config/resolve-settings.ts';
import type { JsonObject } from '../../util/is-record.ts';
import { getClaudeConfigDirectory } from './paths.ts';

const MANAGED_DIRECTORY =
  process.platform === 'win32'
    ? 'C:\\Program Files\\ClaudeCode'
    : process.platform === 'darwin'
      ? '/Library/Application Support/ClaudeCode'
      : '/etc/claude-code';

export function readManagedSettings(env: Environment): JsonObject {
  const dropInFiles = globSync('managed-settings.d/*.json', { cwd: MANAGED_DIRECTORY }).sort();
  const files = [
    ...['managed-settings.json', ...dropInFiles].map((file) => join(MANAGED_DIRECTORY, file)),
    // Claude Code's cached copy of the settings that the organization's server provides.
    join(getClaudeConfigDirectory(env), 'remote-settings.json'),
  ];
  return deepMerge(...files.map(readJsoncFile));
}

/** Returns true if the organization alone chooses the MCP servers. */
export const hasManagedMcpConfig = (): boolean => existsSync(join(MANAGED_DIRECTORY, 'managed-mcp.json'));
