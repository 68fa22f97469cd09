// Stores exact originals by handle. An original that a marker refers to is never evicted: only `caveman prune` or its
// owner deletes it.
import { createTimeSlicer } from '../util/create-time-slicer.ts';
import { decodeBlob, encodeBlob } from './blob-codec.ts';
import { assertCapacity, hasCapacity } from './quota.ts';
import { insertRow, queryInBatches, type SqlQuery } from './sql.ts';
import type { Store } from './store.ts';

const PREVIEW_TTL_MS = 7 * 86_400_000;

export interface Original {
  handle: string;
  text: string;
  /**
   * `copy`: a conversation also contains the text.
   * `only`: this is the only copy.
   * `preview`: no marker refers to it. It is stored for the dashboard, and evicted when space is needed.
   */
  kind: 'copy' | 'only' | 'preview';
  /** For an evicted result, the key of its decision, through which an erasure finds the original. */
  decisionKey?: string;
}

/**
 * Compresses and encrypts an original before its transaction starts. The returned function inserts it, and throws
 * `StoreFullError` if that would exceed `maxBytes`. `replacementBytes` is what the transaction has already inserted.
 */
export async function prepareOriginalInsert(
  store: Store,
  owner: string,
  { handle, text, kind, decisionKey }: Original,
  maxBytes = store.maxBytes,
) {
  const body = await encodeBlob(text, `${owner}/${handle}`, store.cipher);
  return async (query: SqlQuery, replacementBytes = 0): Promise<void> => {
    if (kind !== 'preview')
      await assertCapacity(store, query, owner, body.length + replacementBytes, maxBytes + replacementBytes);
    else if (!(await hasCapacity(query, body.length, maxBytes))) return;
    const row = {
      handle,
      owner,
      kind,
      bytes: body.length,
      used_at: Date.now(),
      decision_key: decisionKey ?? null,
      body,
    };
    await insertRow(query, 'originals', row, 'ON CONFLICT DO NOTHING');
  };
}

/** Like `prepareOriginalInsert`, for as many as the hundreds that a checkpoint evicts. It yields to other requests. */
export async function prepareOriginalInserts(store: Store, owner: string, originals: Original[], maxBytes?: number) {
  const yieldIfDue = createTimeSlicer();
  const inserts: ((query: SqlQuery) => Promise<void>)[] = [];
  for (const original of originals)
    inserts.push(await prepareOriginalInsert(store, owner, original, maxBytes).finally(yieldIfDue));
  return async (query: SqlQuery): Promise<void> => {
    for (const insert of inserts) await insert(query).finally(yieldIfDue);
  };
}

export async function saveOriginal(store: Store, owner: string, original: Original, maxBytes?: number): Promise<void> {
  await store.sql.transaction(await prepareOriginalInsert(store, owner, original, maxBytes), { flush: true });
}

/** Each new preview deletes up to four expired ones, so that they do not accumulate. */
export function enqueuePreview(store: Store, owner: string, handle: string, text: string): void {
  store.writeQueue.enqueue(async (query) => {
    const selectExpired = `SELECT handle FROM originals WHERE owner = ? AND kind = 'preview' AND used_at < ? LIMIT 4`;
    await query(`DELETE FROM originals WHERE handle IN (${selectExpired})`, [owner, Date.now() - PREVIEW_TTL_MS]);
    await (await prepareOriginalInsert(store, owner, { handle, text, kind: 'preview' }))(query);
  });
}

/** Resolves to undefined both for an unknown `handle` and for one that belongs to another owner. */
export async function readOriginal(store: Store, owner: string, handle: string): Promise<string | undefined> {
  const [row] = await store.sql.query<{ body: Uint8Array }>(
    'SELECT body FROM originals WHERE handle = ? AND owner = ?',
    [handle, owner],
  );
  return row && decodeBlob(row.body, `${owner}/${handle}`, store.cipher);
}

/** Updates the last-use time of `handles`. Resolves to those that are no longer stored. */
export async function touchOriginals(store: Store, handles: string[]): Promise<Set<string>> {
  const statement = 'UPDATE originals SET used_at = ? WHERE handle IN (?) RETURNING handle';
  const rows = await store.sql.transaction((query) =>
    queryInBatches<{ handle: string }>(query, statement, [Date.now()], handles),
  );
  return new Set(handles).difference(new Set(rows.map((row) => row.handle)));
}
