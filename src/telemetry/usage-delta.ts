// Computes the local proxy's usage since the last event. A separate SQLite database stores the cursor, so that
// concurrent senders never count the same traffic twice.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Settings } from '../config/settings.ts';
import { getStorePath, STORE_TIMEOUTS } from '../store/open-store.ts';
import { createSqliteDriver } from '../store/sqlite.ts';
import { OPERATOR_OWNER } from '../store/store.ts';
import { openSqlite } from '../util/open-sqlite.ts';
import type { Database } from '../util/sqlite-database.ts';
import type { EventFields } from './event.ts';
import { readSavedConsent } from './saved-consent.ts';

const STATE_DATABASE_OPTIONS = {
  applicationId: 0x43765465,
  busyTimeoutMs: 1000,
  migrations: ['CREATE TABLE baseline (install_id TEXT NOT NULL, decision INTEGER NOT NULL, request INTEGER NOT NULL)'],
};

type Cursor = { decision: number; request: number };

const CURSOR_SQL = `SELECT (SELECT coalesce(max(id), 0) FROM decisions) AS decision,
  (SELECT coalesce(max(id), 0) FROM requests) AS request`;
const TOKEN_TOTALS_SQL = `SELECT total(tokens_before) AS tokens_processed,
  total(iif(form IS NULL, tokens_before, tokens_after)) AS tokens_after FROM decisions
  WHERE id > ? AND id <= ? AND +owner = '${OPERATOR_OWNER}'`;
const REQUEST_TOTALS_SQL = `SELECT count(*) AS requests,
  total(json_remove(reasons, '$.short', '$.unknown_history') <> '{}') AS eligible_requests,
  total(reasons ->> 'unknown_history' > 0) AS cache_bust_requests,
  total(iif(mode = 'record', 0, saved_new_tokens + saved_old_tokens)) AS tokens_saved,
  total(cache_read_tokens) AS cache_read_tokens, total(cache_write_tokens) AS cache_write_tokens
  FROM requests WHERE id > ? AND id <= ?`;

/** The first read for an `installId` only stores the cursor: earlier traffic is never reported. */
async function advanceCursor(
  stateDatabase: Database,
  { home, mode }: Settings,
  installId: string,
): Promise<EventFields> {
  const sql = createSqliteDriver(getStorePath(home), STORE_TIMEOUTS.request.lockTimeoutMs);
  try {
    const startCursor = stateDatabase.prepare('SELECT * FROM baseline WHERE install_id = ?').get(installId) as
      | Cursor
      | undefined;
    const [endCursor] = await sql.query<Cursor>(CURSOR_SQL);
    if (!endCursor) return {};
    stateDatabase.exec('DELETE FROM baseline');
    stateDatabase
      .prepare('INSERT INTO baseline VALUES (?, ?, ?)')
      .run(installId, endCursor.decision, endCursor.request);
    if (!startCursor) return {};
    const [tokens] = await sql.query<EventFields>(TOKEN_TOTALS_SQL, [startCursor.decision, endCursor.decision]);
    const [requests] = await sql.query<EventFields>(REQUEST_TOTALS_SQL, [startCursor.request, endCursor.request]);
    return { ...tokens, ...requests, measurement_basis: 'inferred', measurement_mode: mode };
  } finally {
    await sql.close();
  }
}

/** Returns the usage since the last event and advances the cursor. Empty if there is nothing to measure. */
export async function readUsageDelta(settings: Settings, installId: string): Promise<EventFields> {
  // An install ID that is not saved lasts for one run, so it has no previous event.
  if (readSavedConsent()?.installId !== installId || !existsSync(getStorePath(settings.home))) return {};
  try {
    using stateDatabase = openSqlite({
      ...STATE_DATABASE_OPTIONS,
      path: join(settings.home, 'caveman-ts-telemetry.db'),
    });
    stateDatabase.exec('BEGIN IMMEDIATE');
    const usageDelta = await advanceCursor(stateDatabase, settings, installId);
    stateDatabase.exec('COMMIT');
    return usageDelta;
  } catch {
    return {};
  }
}
