import { join } from 'node:path';
import type { Settings } from '../config/settings.ts';
import type { PostgresSql } from './postgres/driver.ts';
import type { SqlDriver } from './sql.ts';
import { createSqliteDriver } from './sqlite.ts';
import { createStore, type Store } from './store.ts';

export interface StoreTimeouts {
  /** The maximum wait for another process's SQLite write lock. */
  lockTimeoutMs: number;
  /** After this long without a response, Postgres is treated as unavailable. If undefined, a query has no timeout. */
  queryTimeoutMs?: number;
}

/** A CLI command can wait for a lock or a long query. An in-flight request cannot. */
export const STORE_TIMEOUTS = {
  command: { lockTimeoutMs: 5000 },
  request: { lockTimeoutMs: 400, queryTimeoutMs: 5000 },
} satisfies Record<string, StoreTimeouts>;

export const STORE_REPLACED_MESSAGE =
  'The store was deleted or replaced while it was in use. A handle from before that resolves again once its conversation sends a request.';

export const getStorePath = (home: string): string => join(home, 'caveman-ts.db');

async function createDriver(
  { databaseUrl, databaseWaitMs, home }: Settings,
  { lockTimeoutMs, queryTimeoutMs }: StoreTimeouts,
  onFileReplaced: () => void,
): Promise<SqlDriver> {
  if (!databaseUrl) return createSqliteDriver(getStorePath(home), lockTimeoutMs, onFileReplaced);
  const { createPostgresDriver } = await import('./postgres/driver.ts');
  return createPostgresDriver(databaseUrl, { outageTimeoutMs: databaseWaitMs, queryTimeoutMs });
}

/** Creates the store that `settings` describes. The database is not accessed until first use. */
export async function openStore(
  settings: Settings,
  timeouts: StoreTimeouts = STORE_TIMEOUTS.command,
  onWarning?: (message: string) => void,
): Promise<Store> {
  const hasKey = settings.encryptionKey !== undefined || settings.encryptionKeyFile !== undefined;
  const cipher = hasKey ? (await import('./encryption/load-cipher.ts')).loadCipher(settings) : undefined;
  const sql = await createDriver(settings, timeouts, () => {
    onWarning?.(STORE_REPLACED_MESSAGE);
    const statement = `INSERT OR REPLACE INTO totals VALUES ('replaced_at', ?)`;
    store.writeQueue.enqueue((query) => query(statement, [Date.now()]));
  });
  const store = createStore(sql, settings.ccrMaxBytes, cipher, onWarning);
  return store;
}

/** Returns `store` for work with a deadline: operations fail once the database has been unavailable for `timeoutMs`. */
export const withOutageTimeout = (store: Store, timeoutMs: number): Store =>
  store.sql.name === 'postgres' ? { ...store, sql: (store.sql as PostgresSql).withOutageTimeout(timeoutMs) } : store;
