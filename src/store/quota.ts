// The store's quota, `ccr.max_bytes`, which originals and replacements share.
import type { SqlQuery } from './sql.ts';
import { OPERATOR_OWNER, type Store } from './store.ts';

export class StoreFullError extends Error {}

type CounterName = 'original_bytes' | 'replacement_bytes' | 'refused_bytes' | 'prunes' | 'erasures' | 'replaced_at';

/** Sums the counters `names`. Each may be sharded over several rows, so that replicas do not contend for a row lock. */
export async function readCounter(query: SqlQuery, ...names: CounterName[]): Promise<number> {
  const statement = `SELECT CAST(sum(value) AS BIGINT) AS value FROM totals WHERE name IN (${names.map(() => '?')})`;
  return (await query<{ value: number }>(statement, names))[0]?.value ?? 0;
}

export const readStoredBytes = (query: SqlQuery): Promise<number> =>
  readCounter(query, 'original_bytes', 'replacement_bytes');

export const hasCapacity = async (query: SqlQuery, byteCount: number, maxBytes: number): Promise<boolean> =>
  (await readStoredBytes(query)) + byteCount <= maxBytes;

/** Throws `StoreFullError` if `byteCount` more bytes exceed `maxBytes`, even after `owner`'s previews are evicted. */
export async function assertCapacity(
  store: Store,
  query: SqlQuery,
  owner: string,
  byteCount: number,
  maxBytes: number,
): Promise<void> {
  if (await hasCapacity(query, byteCount, maxBytes)) return;
  await query(`DELETE FROM originals WHERE owner = ? AND kind = 'preview'`, [owner]);
  if (await hasCapacity(query, byteCount, maxBytes)) return;
  store.writeQueue.enqueue((queuedQuery) =>
    queuedQuery(`UPDATE totals SET value = ? WHERE name = 'refused_bytes'`, [byteCount]),
  );
  throw new StoreFullError();
}

/**
 * Returns the number of originals that markers refer to, and the bytes that count toward the quota. `full` is true if
 * the last rejected text would still not fit.
 */
export async function getStoreUsage({ sql, maxBytes }: Store) {
  const [{ originals = 0, previewBytes = 0 } = {}] = await sql.query<{ originals: number; previewBytes: number }>(
    `SELECT (SELECT count(*) FROM originals WHERE owner = ? AND kind <> 'preview') AS originals,
      (SELECT CAST(coalesce(sum(bytes), 0) AS BIGINT) FROM originals WHERE owner = ? AND kind = 'preview') AS "previewBytes"`,
    [OPERATOR_OWNER, OPERATOR_OWNER],
  );
  const bytes = (await readStoredBytes(sql.query)) - previewBytes;
  const requiredBytes = Math.max(1, await readCounter(sql.query, 'refused_bytes'));
  return { originals, bytes, maxBytes, full: bytes + requiredBytes > maxBytes };
}
