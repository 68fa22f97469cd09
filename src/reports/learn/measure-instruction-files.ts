import { readFileSync, realpathSync, statSync } from 'node:fs';
import { estimateTokens } from '../../engine/estimate-tokens.ts';

const MAX_FILE_BYTES = 1024 * 1024;

/**
 * Returns the current token count of each readable file in `paths`, keyed by real path, so a symlink and its target
 * count once.
 */
export function measureInstructionFiles(paths: string[]): Map<string, number> {
  const tokensByPath = new Map<string, number>();
  for (const path of paths) {
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats?.isFile() || stats.size > MAX_FILE_BYTES) continue;
      tokensByPath.set(realpathSync(path), estimateTokens(readFileSync(path, 'utf8')));
    } catch {
      // The agent could not read it either.
    }
  }
  return tokensByPath;
}
