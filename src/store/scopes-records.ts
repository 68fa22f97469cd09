// The records that a middleware scope has besides its decisions: history manifests and receipts.
import { insertRow, queryInBatches, type SqlValue } from './sql.ts';
import type { Store } from './store.ts';

export interface Manifest {
  sequence: number;
  items: number;
  digest: string;
}

export async function findManifest({ sql }: Store, owner: string, adapter: string): Promise<Manifest | undefined> {
  const statement = 'SELECT sequence, items, digest FROM manifests WHERE owner = ? AND adapter = ?';
  return (await sql.query<Manifest>(statement, [owner, adapter]))[0];
}

/** Compare-and-swap: resolves to false if another request has replaced `previous` concurrently. */
export async function saveManifest(
  { sql }: Store,
  owner: string,
  adapter: string,
  next: Manifest,
  previous?: Manifest,
) {
  const saved = await sql.transaction((query) =>
    query(
      `INSERT INTO manifests (owner, adapter, sequence, items, digest) VALUES (?, ?, ?, ?, ?)
       ON CONFLICT (owner, adapter) DO UPDATE SET sequence = excluded.sequence, items = excluded.items, digest = excluded.digest
       WHERE manifests.digest IN (?, excluded.digest) RETURNING owner`,
      [owner, adapter, next.sequence, next.items, next.digest, previous?.digest ?? ''],
    ),
  );
  return saved.length > 0;
}

/** A duplicate receipt is counted once. Resolves to false if the scope has ended. */
export function saveReceipt({ sql }: Store, owner: string, columns: Record<string, SqlValue>): Promise<boolean> {
  return sql.transaction(async (query) => {
    const adjustRowCount = (delta: number) =>
      query(`UPDATE scopes SET used_rows = used_rows + ? WHERE owner = ? AND state = 'live' RETURNING owner`, [
        delta,
        owner,
      ]);
    if ((await adjustRowCount(1)).length === 0) return false;
    const row = { owner, at: Date.now(), ...columns };
    if ((await insertRow(query, 'receipts', row, 'ON CONFLICT DO NOTHING RETURNING owner')).length === 0)
      await adjustRowCount(-1);
    return true;
  });
}

/** Resolves to the key of the decision whose marker contains `handle`. */
export async function findKeyByHandle({ sql }: Store, owner: string, handle: string): Promise<string | undefined> {
  const statement = 'SELECT key FROM decisions WHERE owner = ? AND handle = ?';
  return (await sql.query<{ key: string }>(statement, [owner, handle]))[0]?.key;
}

export async function filterDecidedKeys({ sql }: Store, owner: string, keys: string[]): Promise<Set<string>> {
  const statement = 'SELECT key FROM decisions WHERE owner = ? AND key IN (?)';
  return new Set((await queryInBatches<{ key: string }>(sql.query, statement, [owner], keys)).map(({ key }) => key));
}

/** Counts the replacements of `owner` whose key starts with `keyPrefix`, which must contain no LIKE wildcard. */
export async function countReplacements({ sql }: Store, owner: string, keyPrefix: string): Promise<number> {
  const statement = 'SELECT count(*) AS forms FROM decisions WHERE owner = ? AND key LIKE ? AND form IS NOT NULL';
  return (await sql.query<{ forms: number }>(statement, [owner, `${keyPrefix}%`]))[0]?.forms ?? 0;
}

/** Converts replacements that never reached a model into passthrough decisions, and deletes their originals. */
export function revertReplacements({ sql }: Store, owner: string, keys: string[]): Promise<void> {
  return sql.transaction(async (query) => {
    await query('UPDATE scopes SET revision = revision + 1 WHERE owner = ?', [owner]);
    for (const key of keys) {
      const whereClause = 'WHERE owner = ? AND key = ?';
      await query(`DELETE FROM originals WHERE owner = ? AND handle IN (SELECT handle FROM decisions ${whereClause})`, [
        owner,
        owner,
        key,
      ]);
      await query(
        `UPDATE decisions SET form = NULL, handle = NULL, lossy = 0, leans = '', transforms = '', reason = 'deadline',
         tokens_after = tokens_before ${whereClause}`,
        [owner, key],
      );
    }
  });
}
