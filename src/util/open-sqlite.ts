// Opens a caveman SQLite database: owner-only, in WAL mode, and migrated. Another program's database is rejected.

import { createPrivateFile, enforcePrivateFile } from './private-file.ts';
import { Database } from './sqlite-database.ts';
import { UserError } from './user-error.ts';

const [SQLITE_BUSY, SQLITE_IOERR, SQLITE_FULL] = [5, 10, 13];

export interface SqliteOptions {
  path: string;
  applicationId: number;
  /** One script per format version. A released script never changes. */
  migrations: readonly string[];
  /** The maximum time that a statement waits for another process's lock. The wait blocks the thread. */
  busyTimeoutMs: number;
}

/** Returns the primary result code of a SQLite error, and 0 for any other error. */
export const getSqliteResultCode = (error: unknown): number =>
  ((error as { errcode?: number } | undefined)?.errcode ?? 0) & 0xff;

export const isSqliteBusy = (error: unknown): boolean => getSqliteResultCode(error) === SQLITE_BUSY;

/** SQLite reports a quota, a file size limit and a shared-memory file that cannot grow as I/O errors. */
export const isSqliteOutOfSpace = (error: unknown): boolean =>
  [SQLITE_FULL, SQLITE_IOERR].includes(getSqliteResultCode(error));

/** Returns the format version, or 0 for an empty database. Throws if the database is foreign or has a newer format. */
function readFormatVersion(database: Database, { path, applicationId, migrations }: SqliteOptions): number {
  const { id, version, tables } = database
    .prepare(
      `SELECT application_id AS id, user_version AS version, (SELECT count(*) FROM sqlite_schema) AS tables
       FROM pragma_application_id, pragma_user_version`,
    )
    .get() as { id: number; version: number; tables: number };
  if (id !== applicationId && (id !== 0 || tables > 0)) {
    throw new UserError(`${path} is another program's database. Move it, or choose another directory.`);
  }
  if (version > migrations.length) {
    throw new UserError(`${path} was written by a newer caveman-ts (format ${version}). Upgrade this installation.`);
  }
  return version;
}

function applyMigrations(database: Database, options: SqliteOptions): void {
  // The switch to WAL ignores the busy timeout when two processes race for it.
  for (const deadline = Date.now() + options.busyTimeoutMs; ;) {
    try {
      // `auto_vacuum` takes effect only in a file that is still empty.
      database.exec('PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL');
      break;
    } catch (error) {
      if (!isSqliteBusy(error) || Date.now() >= deadline) throw error;
    }
  }
  database.exec('BEGIN IMMEDIATE');
  for (const script of options.migrations.slice(readFormatVersion(database, options))) database.exec(script);
  database.exec(
    `PRAGMA application_id = ${options.applicationId}; PRAGMA user_version = ${options.migrations.length}; COMMIT`,
  );
}

export function openSqlite(options: SqliteOptions): Database {
  // SQLite creates sidecar files with the mode of the main file, so the main file must be owner-only first.
  createPrivateFile(options.path);
  for (const suffix of ['-wal', '-shm', '-journal']) enforcePrivateFile(options.path + suffix);
  const database = new Database(options.path, { timeout: options.busyTimeoutMs });
  try {
    // On macOS, a plain fsync leaves the data in the drive's cache. Other systems ignore this setting.
    database.exec('PRAGMA fullfsync = ON');
    if (readFormatVersion(database, options) < options.migrations.length) applyMigrations(database, options);
    database.exec('PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON');
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/**
 * Opens an existing database for reading without using any disk space, and so without migrating it. The log's index is
 * kept in memory, which locks out other processes: close the connection immediately.
 */
export function openSqliteOnFullDisk(options: SqliteOptions): Database {
  using cleanup = new DisposableStack();
  const database = cleanup.use(new Database(options.path, { timeout: options.busyTimeoutMs }));
  database.exec('PRAGMA locking_mode = EXCLUSIVE; PRAGMA query_only = ON');
  readFormatVersion(database, options);
  cleanup.move();
  return database;
}
