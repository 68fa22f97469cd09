// Content-free digests of an expired scope's decisions. When its conversation is resumed, they identify the results that
// were replaced, and verify the recomputed replacements.
import { hash } from 'node:crypto';
import type { Decision } from '../types/decision.ts';
import { findDecisions } from './decisions.ts';
import { insertRow } from './sql.ts';
import type { Store } from './store.ts';

export interface DecisionDigest {
  /** Empty for a passthrough decision. */
  digest: string;
  /** Null unless the replacement had a marker. */
  handle: string | null;
}

const computeShortHash = (text: string) => hash('sha256', text).slice(0, 32);

/** The decisions for one result differ only in the suffix after the last `|` of their keys, and have the same hash. */
export const hashDecisionKey = (key: string): string => computeShortHash(key.slice(0, key.lastIndexOf('|') + 1));

export const computeDecisionDigest = ({ replacement }: Decision): string =>
  replacement ? computeShortHash(replacement.text) : '';

/** Stores the digest of the latest decision for each result of `owner`, unless its scope has already ended. */
export async function saveDecisionDigests(store: Store, owner: string): Promise<void> {
  const keyRows = await store.sql.query<{ key: string }>('SELECT key FROM decisions WHERE owner = ? ORDER BY id', [
    owner,
  ]);
  const latestKeys = new Map(keyRows.map(({ key }) => [hashDecisionKey(key), key]));
  if (latestKeys.size === 0) return;
  const decisions = await findDecisions(store, owner, [...latestKeys.values()]);
  await store.sql.transaction(async (query) => {
    // The update locks the row, so a concurrent deletion either precedes this transaction or deletes its rows.
    const [scope] = await query<{ authority: string }>(
      `UPDATE scopes SET state = state WHERE owner = ? AND state = 'live' RETURNING authority`,
      [owner],
    );
    if (!scope) return;
    for (const decision of decisions) {
      const row = {
        authority: scope.authority,
        key_hash: hashDecisionKey(decision.key),
        digest: decision.isUnreproducible ? 'unknown' : computeDecisionDigest(decision),
        handle: (decision.lossy && decision.handle) || null,
      };
      const onConflict =
        'ON CONFLICT (authority, key_hash) DO UPDATE SET digest = excluded.digest, handle = excluded.handle';
      await insertRow(query, 'decision_digests', row, onConflict);
    }
  });
}

/** Resolves to the scope's digests, by `hashDecisionKey`. */
export async function findDecisionDigests({ sql }: Store, scopeKey: string): Promise<Map<string, DecisionDigest>> {
  const statement = 'SELECT key_hash, digest, handle FROM decision_digests WHERE authority = ?';
  const rows = await sql.query<DecisionDigest & { key_hash: string }>(statement, [scopeKey]);
  return new Map(rows.map((row) => [row.key_hash, row]));
}
