import { existsSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Environment } from '../../config/resolve-settings.ts';
import { getHomeDirectory } from '../directories.ts';

/** Canonicalized as Codex does it, because the path is part of each hook's trust key. */
export function getCodexConfigDirectory(env: Environment): string {
  if (!env.CODEX_HOME) return join(getHomeDirectory(env), '.codex');
  return existsSync(env.CODEX_HOME) ? realpathSync(env.CODEX_HOME) : resolve(env.CODEX_HOME);
}
