// Stores the decision for each tool result. The first one stored wins, whichever process or replica made it.

import type { Decision, Replacement } from '../types/decision.ts';
import { decodeBlob, encodeBlob } from './blob-codec.ts';
import { type Original, prepareOriginalInsert } from './originals.ts';
import { assertCapacity } from './quota.ts';
import { insertRow, queryInBatches, type SqlQuery } from './sql.ts';
import { type Store, sanitizeLabel } from './store.ts';

/** The owner of a decision, and the labels under which reports list it. */
export interface DecisionOrigin {
  owner: string;
  session: string;
  agent: string;
  tool: string;
}

interface DecisionRow {
  key: string;
  form: Uint8Array | null;
  handle: string | null;
  lossy: number;
  leans: string;
  reason: string;
  format: string;
  transforms: string;
  tokens_before: number;
  tokens_after: number;
  contested?: number | null;
}

const splitOnSpaces = (text: string) => (text ? text.split(' ') : []);

/** Returns undefined for a tombstone, which is an empty blob, and for a blob that cannot be decrypted or decoded. */
function tryDecodeReplacement(store: Store, owner: string, key: string, blob: Uint8Array): Replacement | undefined {
  try {
    return JSON.parse(decodeBlob(blob, `${owner}/${key}`, store.cipher));
  } catch {
    return undefined;
  }
}

const toPassthroughDecision = (decision: Decision): Decision => ({
  ...decision,
  replacement: undefined,
  handle: undefined,
  lossy: false,
  referencedSourceIds: [],
  transforms: [],
  tokensAfter: decision.tokensBefore,
});

function toDecision(store: Store, owner: string, row: DecisionRow): Decision {
  const decision: Decision = {
    key: row.key,
    replacement: row.form ? tryDecodeReplacement(store, owner, row.key, row.form) : undefined,
    handle: row.handle ?? undefined,
    lossy: row.lossy === 1,
    referencedSourceIds: splitOnSpaces(row.leans),
    reason: row.reason,
    format: row.format,
    transforms: splitOnSpaces(row.transforms),
    tokensBefore: row.tokens_before,
    tokensAfter: row.tokens_after,
  };
  if (!row.form) return decision;
  if (decision.replacement) {
    const isContested = row.contested || store.passthroughJournal?.has(owner, row.key);
    return isContested ? { ...decision, isUnreproducible: true } : decision;
  }
  return { ...toPassthroughDecision(decision), isUnreproducible: true };
}

export async function findDecisions(store: Store, owner: string, keys: string[]): Promise<Decision[]> {
  // No column is named, because a store on a full disk is read before it is migrated.
  const statement = 'SELECT * FROM decisions WHERE owner = ? AND key IN (?)';
  const rows = await queryInBatches<DecisionRow>(store.sql.query, statement, [owner], keys);
  return rows.map((row) => toDecision(store, owner, row));
}

/** Resolves to false if `onConflict` left an existing row with the same key unchanged. */
async function insertDecision(
  query: SqlQuery,
  origin: DecisionOrigin,
  decision: Decision,
  replacementBlob: Uint8Array | null,
  onConflict = 'DO NOTHING',
) {
  const now = Date.now();
  const row = {
    owner: origin.owner,
    key: decision.key,
    at: now,
    used_at: now,
    session: sanitizeLabel(origin.session),
    agent: sanitizeLabel(origin.agent),
    tool: sanitizeLabel(origin.tool),
    reason: decision.reason,
    format: decision.format,
    transforms: decision.transforms.join(' '),
    tokens_before: decision.tokensBefore,
    tokens_after: decision.tokensAfter,
    handle: decision.handle ?? null,
    lossy: Number(decision.lossy),
    leans: decision.referencedSourceIds.join(' '),
    form: replacementBlob,
  };
  return (await insertRow(query, 'decisions', row, `ON CONFLICT (owner, key) ${onConflict} RETURNING key`)).length > 0;
}

const encodeReplacement = async (store: Store, owner: string, { key, replacement }: Decision) =>
  replacement ? encodeBlob(JSON.stringify(replacement), `${owner}/${key}`, store.cipher) : null;

/**
 * Stores `decision` and its `original` in one transaction. Resolves to the stored decision, which is the existing one
 * if the key was already in use, and a passthrough if the journal says that the result was sent unmodified. Throws
 * `StoreFullError` if the texts exceed the quota.
 */
export async function saveDecision(store: Store, origin: DecisionOrigin, decision: Decision, original?: Original) {
  const { owner } = origin;
  const replacementBlob = await encodeReplacement(store, owner, decision);
  const insertOriginal = original && (await prepareOriginalInsert(store, owner, original));
  const insertedDecision = await store.sql.transaction(
    async (query) => {
      if (store.passthroughJournal?.has(owner, decision.key)) {
        const passthroughDecision = { ...toPassthroughDecision(decision), reason: 'store_down' };
        return (await insertDecision(query, origin, passthroughDecision, null)) ? passthroughDecision : undefined;
      }
      if (!(await insertDecision(query, origin, decision, replacementBlob))) return undefined;
      // The counter already includes the replacement.
      const byteCount = replacementBlob?.length ?? 0;
      if (insertOriginal) await insertOriginal(query, byteCount);
      else if (byteCount) await assertCapacity(store, query, owner, byteCount, store.maxBytes + byteCount);
      return decision;
    },
    { flush: Boolean(original) },
  );
  const persistedDecision = insertedDecision ?? (await findDecisions(store, owner, [decision.key]))[0];
  if (!persistedDecision) throw new Error('The conflicting decision was deleted before it could be read.');
  return persistedDecision;
}

/** Queues the write of a decision for a result that the model has already seen unmodified. */
export function enqueuePassthroughDecision(store: Store, origin: DecisionOrigin, decision: Decision): void {
  store.writeQueue.enqueue((query) => insertDecision(query, origin, decision, null), { isEssential: true });
}

/**
 * Records that a new result is being sent unmodified because the store failed. A replacement that is stored for the
 * same key may have been sent too, so it is kept, and marked as contested. The exception is the one with
 * `unsentHandle`, which the caller tried to store: a commit can succeed although its confirmation is lost.
 */
export function recordOutagePassthrough(
  store: Store,
  origin: DecisionOrigin,
  decision: Decision,
  unsentHandle = '',
): void {
  const { owner } = origin;
  store.passthroughJournal?.add(owner, decision.key);
  store.writeQueue.enqueue(
    async (query) => {
      await query('DELETE FROM decisions WHERE owner = ? AND key = ? AND handle = ?', [
        owner,
        decision.key,
        unsentHandle,
      ]);
      await insertDecision(query, origin, decision, null, 'DO UPDATE SET contested = 1');
    },
    { isEssential: true, onCommit: () => store.passthroughJournal?.delete(owner, decision.key) },
  );
}

/** Resolves to those of `decisions` for which the store has no row, a tombstone, or a different decision. */
export async function findUnstoredDecisions({ sql }: Store, owner: string, decisions: Decision[]): Promise<Decision[]> {
  const statement =
    'SELECT key, handle FROM decisions WHERE owner = ? AND (form IS NULL OR length(form) > 0) AND key IN (?)';
  const keys = decisions.map(({ key }) => key);
  const rows = await queryInBatches<Pick<DecisionRow, 'key' | 'handle'>>(sql.query, statement, [owner], keys);
  const storedHandles = new Map(rows.map(({ key, handle }) => [key, handle]));
  return decisions.filter(({ key, handle }) => storedHandles.get(key) !== (handle ?? null));
}

/**
 * Updates the last-use time of the replacements with `keys`. A tombstone among them becomes contested, because its
 * result is being sent unmodified.
 */
export async function touchDecisions({ sql }: Store, owner: string, keys: string[]): Promise<void> {
  const statement = `UPDATE decisions SET used_at = ?, contested = CASE length(form) WHEN 0 THEN 1 ELSE contested END
    WHERE owner = ? AND key IN (?)`;
  if (keys.length > 0) await sql.transaction((query) => queryInBatches(query, statement, [Date.now(), owner], keys));
}

/**
 * Stores again decisions that were lost, or whose tombstone is not contested. The model has seen them, so the quota does
 * not apply.
 */
export async function restoreDecisions(store: Store, entries: [DecisionOrigin, Decision][]): Promise<void> {
  const blobs = await Promise.all(entries.map(([{ owner }, decision]) => encodeReplacement(store, owner, decision)));
  const onConflict = `DO UPDATE SET form = excluded.form
    WHERE length(decisions.form) = 0 AND decisions.contested IS NULL AND decisions.handle = excluded.handle`;
  await store.sql.transaction(async (query) => {
    for (const [index, [origin, decision]] of entries.entries())
      await insertDecision(query, origin, decision, blobs[index] ?? null, onConflict);
  });
}

/**
 * Assigns the format-1 decision `sharedKey` to the conversation whose key for that result is `key`, unless another
 * conversation has claimed it. Resolves to whether it belongs to `key`.
 */
export async function claimSharedDecision(query: SqlQuery, owner: string, sharedKey: string, key: string) {
  const statement = `UPDATE decisions SET claimed_by = ? WHERE owner = ? AND key = ? AND coalesce(claimed_by, ?) = ? RETURNING key`;
  return (await query(statement, [key, owner, sharedKey, key, key])).length > 0;
}
