import { join } from 'node:path';
import type { Environment } from '../../config/resolve-settings.ts';
import { getHomeDirectory } from '../directories.ts';

export const getClaudeConfigDirectory = (env: Environment): string =>
  env.CLAUDE_CONFIG_DIR || join(getHomeDirectory(env), '.claude');

/** The file that contains the user's MCP servers and trusted directories. */
export const getClaudeStatePath = (env: Environment): string =>
  join(env.CLAUDE_CONFIG_DIR || getHomeDirectory(env), '.claude.json');
