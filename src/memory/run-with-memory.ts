import { isSqliteBusy } from '../util/open-sqlite.ts';
import { getErrorCode, getErrorMessage, UserError } from '../util/user-error.ts';
import type { MemorySettings } from './load-memory-settings.ts';
import { hasMemory, type Memory, openMemory } from './open-memory.ts';
import { getStorePath } from './store/open-store.ts';

export interface MemoryTarget {
  project: string;
  settings: MemorySettings;
}

/** Adds the database path and a remediation to a SQLite error. Any other `error` is returned unchanged. */
export function wrapSqliteError(error: unknown, { project, settings }: MemoryTarget): unknown {
  if (getErrorCode(error) !== 'ERR_SQLITE_ERROR') return error;
  const remediation = isSqliteBusy(error)
    ? 'Retry after the process that holds the lock finishes.'
    : 'If the file is corrupt, move it elsewhere to start with an empty database; `sqlite3 FILE .recover` may recover its data.';
  return new UserError(`${getStorePath(project, settings)}: ${getErrorMessage(error)}. ${remediation}`);
}

/** Runs `callback` on the memory of `target`, creating the database if necessary. */
export async function runWithMemory<Result>(
  target: MemoryTarget,
  callback: (memory: Memory) => Result,
): Promise<Awaited<Result>> {
  try {
    using memory = await openMemory(target.project, target.settings);
    return await callback(memory);
  } catch (error) {
    throw wrapSqliteError(error, target);
  }
}

/** Like `runWithMemory`, but returns undefined instead of creating a database. */
export const runWithExistingMemory = async <Result>(
  target: MemoryTarget,
  callback: (memory: Memory) => Result,
): Promise<Awaited<Result> | undefined> =>
  hasMemory(target.project, target.settings) ? runWithMemory(target, callback) : undefined;
