import { isSqliteBusy } from './open-sqlite.ts';
import { createPrivateFile } from './private-file.ts';
import { Database } from './sqlite-database.ts';

/**
 * Acquires an inter-process lock on `path`, or returns undefined if it is held. The OS releases it even if the holder
 * is killed.
 */
export function tryAcquireLock(path: string): Disposable | undefined {
  createPrivateFile(path);
  const database = new Database(path);
  try {
    database.exec('PRAGMA journal_mode = OFF; BEGIN IMMEDIATE');
    return database;
  } catch (error) {
    database.close();
    if (isSqliteBusy(error)) return undefined;
    throw error;
  }
}
