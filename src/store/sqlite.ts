// The SQLite driver. It retries on timers while another process holds the lock, so the event loop never blocks on it.
// It follows the path and not the open file: a database that is deleted or replaced is opened again.
import type { Stats } from 'node:fs';
import type { StatementSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import { createMutex } from '../util/mutex.ts';
import {
  getSqliteResultCode,
  isSqliteBusy,
  isSqliteOutOfSpace,
  openSqlite,
  openSqliteOnFullDisk,
} from '../util/open-sqlite.ts';
import type { Database } from '../util/sqlite-database.ts';
import { buildMigrations } from './schema.ts';
import type { SqlDriver, SqlQuery, SqlValue } from './sql.ts';
import {
  getFileSize,
  getSidecarInodes,
  growReserve,
  releaseReserve,
  removeStaleSidecars,
  statFile,
} from './sqlite-files.ts';

const APPLICATION_ID = 0x43765473;
export const MAX_RETRY_DELAY_MS = 20;
const IDLE_CHECKPOINT_DELAY_MS = 10_000;

const buildByteCounterTrigger = (event: string, change: string) => `
CREATE TRIGGER originals_${event} AFTER ${event} ON originals
BEGIN UPDATE totals SET value = value ${change} WHERE name = 'original_bytes'; END;`;

const REPLACEMENT_TRIGGERS = `
CREATE TRIGGER decisions_insert AFTER INSERT ON decisions WHEN new.form IS NOT NULL
BEGIN UPDATE totals SET value = value + length(new.form) WHERE name = 'replacement_bytes'; END;
CREATE TRIGGER decisions_delete AFTER DELETE ON decisions WHEN old.form IS NOT NULL
BEGIN UPDATE totals SET value = value - length(old.form) WHERE name = 'replacement_bytes'; END;
CREATE TRIGGER decisions_update AFTER UPDATE OF form ON decisions
BEGIN
  UPDATE totals SET value = value + coalesce(length(new.form), 0) - coalesce(length(old.form), 0)
  WHERE name = 'replacement_bytes';
END;`;

export const MIGRATIONS = buildMigrations(
  { blob: 'BLOB', serial: 'INTEGER PRIMARY KEY' },
  {
    originals: buildByteCounterTrigger('insert', '+ new.bytes') + buildByteCounterTrigger('delete', '- old.bytes'),
    replacements: REPLACEMENT_TRIGGERS,
  },
);

interface Connection {
  database: Database;
  statements: Map<string, StatementSync>;
  fileStats: Stats | undefined;
  sidecarInodes: Map<string, number>;
}

export function createSqliteDriver(path: string, lockTimeoutMs: number, onFileReplaced?: () => void): SqlDriver {
  const options = { path, applicationId: APPLICATION_ID, migrations: MIGRATIONS, busyTimeoutMs: 0 };
  const mutex = createMutex();
  let connection: Connection | undefined;
  let idleTimer: NodeJS.Timeout | undefined;

  function openConnection(): Connection {
    const orphanedSidecarInodes = getSidecarInodes(path);
    if (!statFile(path)) removeStaleSidecars(orphanedSidecarInodes);
    const database = openSqlite(options);
    return { database, statements: new Map(), fileStats: statFile(path), sidecarInodes: getSidecarInodes(path) };
  }

  function closeConnection(): void {
    clearTimeout(idleTimer);
    connection?.database.close();
    connection = undefined;
  }

  function closeIfFileChanged({ fileStats, sidecarInodes }: Connection): void {
    const currentStats = statFile(path);
    if (currentStats?.ino !== fileStats?.ino) {
      removeStaleSidecars(sidecarInodes);
      closeConnection();
      onFileReplaced?.();
    } else if (currentStats?.mtimeMs !== fileStats?.mtimeMs && getFileSize(`${path}-wal`) === 0) {
      // Either a checkpoint or a copy over the file, after which the cached pages are stale.
      closeConnection();
    }
  }

  function getConnection(): Connection {
    if (connection) closeIfFileChanged(connection);
    connection ??= openConnection();
    return connection;
  }

  const createQuery =
    ({ database, statements }: Connection): SqlQuery =>
    async <Row>(statement: string, values: readonly SqlValue[] = []) =>
      statements.getOrInsertComputed(statement, () => database.prepare(statement)).all(...values) as Row[];

  const runQuery: SqlQuery = async <Row>(statement: string, values: readonly SqlValue[] = []) => {
    try {
      return createQuery(getConnection())<Row>(statement, values);
    } catch (openError) {
      if (!isSqliteOutOfSpace(openError)) throw openError;
      try {
        using database = openSqliteOnFullDisk(options);
        return database.prepare(statement).all(...values) as Row[];
      } catch (error) {
        throw isSqliteBusy(error) ? error : openError;
      }
    }
  };

  /** Moves the log into the database file, so that an idle store is one file that can be copied or replaced. */
  function truncateLog(): void {
    const currentConnection = getConnection();
    currentConnection.database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    currentConnection.fileStats = statFile(path);
  }

  async function runTransaction<Result>(work: (query: SqlQuery) => Promise<Result>, flush = false): Promise<Result> {
    const currentConnection = getConnection();
    const { database } = currentConnection;
    database.exec(`PRAGMA synchronous = ${flush ? 'FULL' : 'NORMAL'}; BEGIN IMMEDIATE`);
    try {
      const result = await work(createQuery(currentConnection));
      database.exec('COMMIT');
      clearTimeout(idleTimer);
      idleTimer = setTimeout(() => runExclusive(truncateLog).catch(() => {}), IDLE_CHECKPOINT_DELAY_MS).unref();
      return result;
    } finally {
      if (database.isTransaction) database.exec('ROLLBACK');
    }
  }

  async function runAttempt<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      // Reconnect on the next attempt, because a corrupt file may have been repaired by then.
      if (getSqliteResultCode(error) && !isSqliteBusy(error)) closeConnection();
      throw error;
    }
  }

  /**
   * Serializes callers, because a connection has one transaction at a time. A caller that finds the database locked
   * yields to the others between retries.
   */
  async function runExclusive<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    const deadline = performance.now() + lockTimeoutMs;
    for (let delayMs = 1; ; delayMs = Math.min(2 * delayMs, MAX_RETRY_DELAY_MS)) {
      try {
        return await mutex.runExclusive(() => runAttempt(work));
      } catch (error) {
        if (!isSqliteBusy(error) || performance.now() >= deadline) throw error;
      }
      await sleep(delayMs);
    }
  }

  return {
    name: 'sqlite',
    path,
    query: (statement, values) => runExclusive(() => runQuery(statement, values)),
    async transaction(work, { flush, freesSpace } = {}) {
      try {
        const result = await runExclusive(() => runTransaction(work, flush));
        if (!freesSpace) growReserve(path);
        return result;
      } catch (error) {
        if (!freesSpace || !isSqliteOutOfSpace(error)) throw error;
        return runExclusive(() => {
          releaseReserve(path);
          truncateLog();
          return runTransaction(work, flush);
        });
      }
    },
    close: () => runExclusive(closeConnection),
  };
}
