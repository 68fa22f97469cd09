// One database per project, which isolates both the data and the lock contention of each project.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { SQLInputValue, StatementSync } from 'node:sqlite';
import { openSqlite } from '../../util/open-sqlite.ts';
import type { MemorySettings } from '../load-memory-settings.ts';
import { resolveDatabasePath } from './project-records.ts';
import { APPLICATION_ID, MIGRATIONS } from './schema.ts';

const BUSY_TIMEOUT_MS = 10_000;
/** Page cache limit, allocated only as pages are read. A search reads a few thousand scattered rows. */
const CACHE_KB = 32_000;

export interface MemoryStore extends Disposable {
  path: string;
  queryRows<Row>(sql: string, ...values: SQLInputValue[]): Row[];
  /** The first column of the first row. */
  queryValue<Value = number>(sql: string, ...values: SQLInputValue[]): Value | undefined;
  runStatement(sql: string, ...values: SQLInputValue[]): void;
  /** Runs `callback` in a new transaction, or in the current one if a transaction is open. */
  runTransaction<Result>(callback: () => Result): Result;
}

/** With the `files` provider the database is only an index of the Markdown files, and is safe to delete. */
export const getStoreDirectory = ({ provider, dataDir, home }: MemorySettings): string =>
  provider === 'files' ? join(home, '.cave', 'memory-index') : dataDir;

export const getStorePath = (project: string, settings: MemorySettings): string =>
  resolveDatabasePath(getStoreDirectory(settings), project);

export function listStorePaths(settings: MemorySettings): string[] {
  const directory = getStoreDirectory(settings);
  return (existsSync(directory) ? readdirSync(directory) : [])
    .filter((name) => /^memory-.*-[0-9a-z]+\.db$/.test(name))
    .map((name) => join(directory, name));
}

/** Returns the directory where hooks spool observations while the database at `path` is locked. */
export const getSpoolDirectory = (path: string): string => `${path}-waiting`;

export function openMemoryStore(path: string, busyTimeoutMs = BUSY_TIMEOUT_MS): MemoryStore {
  const database = openSqlite({ path, applicationId: APPLICATION_ID, migrations: MIGRATIONS, busyTimeoutMs });
  database.exec(`PRAGMA cache_size = -${CACHE_KB}`);
  const statements = new Map<string, StatementSync>();
  const prepareStatement = (sql: string) => statements.getOrInsertComputed(sql, () => database.prepare(sql));
  return {
    path,
    queryRows: <Row>(sql: string, ...values: SQLInputValue[]) => prepareStatement(sql).all(...values) as Row[],
    queryValue: <Value>(sql: string, ...values: SQLInputValue[]) =>
      (Object.values(prepareStatement(sql).get(...values) ?? {})[0] ?? undefined) as Value | undefined,
    // `StatementSync.run` throws when the last FTS rowid exceeds the safe integer range, so use `all`.
    runStatement: (sql, ...values) => void prepareStatement(sql).all(...values),
    runTransaction(callback) {
      if (database.isTransaction) return callback();
      database.exec('BEGIN IMMEDIATE');
      try {
        const result = callback();
        database.exec('COMMIT');
        return result;
      } finally {
        if (database.isTransaction) database.exec('ROLLBACK');
      }
    },
    [Symbol.dispose]: () => database.close(),
  };
}
