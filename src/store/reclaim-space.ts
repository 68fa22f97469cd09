// Removes deleted rows from the database's files. Only the final rewrite blocks writers for more than a short step.
import { setTimeout as sleep } from 'node:timers/promises';
import { isSqliteOutOfSpace } from '../util/open-sqlite.ts';
import type { SqlDriver } from './sql.ts';
import { MAX_RETRY_DELAY_MS } from './sqlite.ts';
import { growReserve, releaseReserve } from './sqlite-files.ts';
import type { Store } from './store.ts';

const MAX_CHECKPOINT_ATTEMPTS = 20;
const VACUUM_STEP_PAGES = 1000;
const INCREMENTAL_AUTO_VACUUM = 2;

/** Waits until every process that is waiting for SQLite's write lock has retried. */
export const yieldToWriters = async ({ name }: SqlDriver): Promise<void> =>
  name === 'sqlite' ? sleep(MAX_RETRY_DELAY_MS + 5) : undefined;

const readPragma = async (sql: SqlDriver, name: string) =>
  (await sql.query<Record<string, number>>(`PRAGMA ${name}`))[0]?.[name] ?? 0;

/**
 * SQLite zeroes deleted rows in the database file, but the write-ahead log retains them until it is truncated. Resolves
 * to false if another process's open transaction prevented that.
 */
export async function eraseDeletedRows({ sql }: Store, maxAttempts = 1): Promise<boolean> {
  if (sql.name !== 'sqlite') return true;
  for (let attempt = 1; ; attempt++) {
    const [checkpoint] = await sql.query<{ busy: number }>('PRAGMA wal_checkpoint(TRUNCATE)');
    if (!checkpoint?.busy || attempt === maxAttempts) return !checkpoint?.busy;
    await sleep(attempt * MAX_RETRY_DELAY_MS);
  }
}

/** Returns the free pages of a SQLite file to the file system, if the file supports that without being rewritten. */
export async function releaseFreePages(store: Store): Promise<void> {
  const { sql } = store;
  if (sql.name !== 'sqlite' || (await readPragma(sql, 'auto_vacuum')) !== INCREMENTAL_AUTO_VACUUM) return;
  while ((await readPragma(sql, 'freelist_count')) > 0) {
    await yieldToWriters(sql);
    await sql.transaction((query) => query(`PRAGMA incremental_vacuum(${VACUUM_STEP_PAGES})`), { freesSpace: true });
  }
}

/**
 * When SQLite moves a row between pages, it can leave a part of it in unused space, where a later deletion does not
 * reach. Only a rewrite removes that. It also converts a file that format 1 created to incremental vacuuming.
 */
async function rewriteFile(sql: SqlDriver): Promise<boolean> {
  try {
    await sql.query('PRAGMA auto_vacuum = INCREMENTAL');
    await sql.query('VACUUM');
    return true;
  } catch (error) {
    if (isSqliteOutOfSpace(error)) return false;
    throw error;
  }
}

/**
 * Shrinks the database after a prune. Resolves to whether a SQLite store's files are certain to contain nothing of the
 * deleted rows, and to undefined for Postgres.
 */
export async function compactStore(store: Store): Promise<boolean | undefined> {
  const { sql } = store;
  if (!sql.path) return void (await sql.query('VACUUM originals, decisions, requests, positions'));
  await releaseFreePages(store);
  await eraseDeletedRows(store);
  const isRewritten = await rewriteFile(sql);
  const isLogEmpty = await eraseDeletedRows(store, MAX_CHECKPOINT_ATTEMPTS);
  releaseReserve(sql.path);
  growReserve(sql.path);
  return isRewritten && isLogEmpty;
}
