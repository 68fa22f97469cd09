// Records, as one empty file each, the results that passed through while a SQLite store could not be written. Every
// process sees an entry at once, and it survives a kill, which a queued write does not.
import { hash } from 'node:crypto';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createPrivateFile } from '../util/private-file.ts';
import { statFile } from './sqlite-files.ts';

export interface PassthroughJournal {
  add(owner: string, key: string): void;
  has(owner: string, key: string): boolean;
  delete(owner: string, key: string): void;
  /** Deletes the entries that killed processes left at or before `cutoffMs`. */
  prune(cutoffMs: number): void;
}

export function createPassthroughJournal(databasePath: string): PassthroughJournal {
  const directory = `${databasePath}-passthrough`;
  const getEntryPath = (owner: string, key: string) => join(directory, hash('sha256', `${owner}/${key}`));
  const has = (owner: string, key: string) => existsSync(directory) && existsSync(getEntryPath(owner, key));
  return {
    add(owner, key) {
      try {
        createPrivateFile(getEntryPath(owner, key));
      } catch {
        // The fault of the store can affect its directory too. The queued write remains.
      }
    },
    has,
    delete(owner, key) {
      if (has(owner, key)) rmSync(getEntryPath(owner, key), { force: true });
    },
    prune(cutoffMs) {
      for (const name of existsSync(directory) ? readdirSync(directory) : []) {
        const path = join(directory, name);
        if ((statFile(path)?.mtimeMs ?? 0) <= cutoffMs) rmSync(path, { force: true });
      }
    },
  };
}
