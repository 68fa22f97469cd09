// The usage events that a team's telemetry receiver has accepted.
import { eraseDeletedRows } from './reclaim-space.ts';
import { insertRow } from './sql.ts';
import type { Store } from './store.ts';

const ADDRESS_RETENTION_MS = 90 * 86_400_000;
const EVENT_RETENTION_MONTHS = 13;
const PAGE_ROWS = 1000;

export async function saveTelemetryEvent({ sql }: Store, installId: string, address: string, fields: object) {
  const row = { install_id: installId, received_at: Date.now(), address, fields: JSON.stringify(fields) };
  await insertRow(sql.query, 'telemetry_events', row);
}

/** Resolves to the number of deleted events. */
export async function deleteTelemetryEvents(store: Store, installId: string): Promise<number> {
  const deleted = await store.sql.query('DELETE FROM telemetry_events WHERE install_id = ? RETURNING id', [installId]);
  if (deleted.length > 0) await eraseDeletedRows(store);
  return deleted.length;
}

export async function expireTelemetry(store: Store, now = Date.now()): Promise<void> {
  const eventCutoff = new Date(now);
  eventCutoff.setUTCMonth(eventCutoff.getUTCMonth() - EVENT_RETENTION_MONTHS);
  const { query } = store.sql;
  await query('DELETE FROM telemetry_events WHERE received_at <= ?', [eventCutoff.getTime()]);
  await query('UPDATE telemetry_events SET address = NULL WHERE address IS NOT NULL AND received_at <= ?', [
    now - ADDRESS_RETENTION_MS,
  ]);
  await eraseDeletedRows(store);
}

/** Yields the events, oldest first. */
export async function* readTelemetryEvents({ sql }: Store): AsyncGenerator<object> {
  const pageStatement = `SELECT id, received_at, address, fields FROM telemetry_events WHERE id > ? ORDER BY id LIMIT ${PAGE_ROWS}`;
  for (let cursor = 0; ;) {
    const rows = await sql.query<{ id: number; received_at: number; address: string | null; fields: string }>(
      pageStatement,
      [cursor],
    );
    for (const { id, received_at, address, fields } of rows) {
      cursor = id;
      yield { ...JSON.parse(fields), received_at: new Date(received_at).toISOString(), address };
    }
    if (rows.length < PAGE_ROWS) return;
  }
}
