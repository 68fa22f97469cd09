// Passes a session's private terms from one hook process to the next. They are in a file of their own, so that a locked
// database cannot delay them, and so that they expire.
import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { createPrivateFile } from '../../util/private-file.ts';
import type { MemorySettings } from '../load-memory-settings.ts';
import { computeDigest } from '../store/compute-digest.ts';
import type { PrivateTerms } from './private-terms.ts';

const MAX_IDLE_MS = 30 * 86_400_000;

const getDirectory = ({ dataDir }: MemorySettings) => join(dataDir, 'private-terms');

/** Loads the terms of `sessionId`. Disposal saves those that were added. */
export function openPrivateTerms(sessionId: string, settings: MemorySettings): PrivateTerms & Disposable {
  const path = join(getDirectory(settings), computeDigest(sessionId).toString(36));
  const terms = new Set(existsSync(path) ? readFileSync(path, 'latin1').match(/\d+/g)?.map(Number) : []);
  const savedCount = terms.size;
  if (savedCount > 0) utimesSync(path, new Date(), new Date());
  return Object.assign(terms, {
    [Symbol.dispose]() {
      if (terms.size === savedCount || settings.provider === 'files') return;
      createPrivateFile(path);
      // Sorting discards the order of the words.
      appendFileSync(path, `${[...terms].slice(savedCount).sort().join(' ')}\n`);
    },
  });
}

export function deleteExpiredPrivateTerms(settings: MemorySettings): void {
  const directory = getDirectory(settings);
  for (const name of existsSync(directory) ? readdirSync(directory) : []) {
    const stats = statSync(join(directory, name), { throwIfNoEntry: false });
    if (stats && stats.mtimeMs < Date.now() - MAX_IDLE_MS) rmSync(join(directory, name), { force: true });
  }
}
