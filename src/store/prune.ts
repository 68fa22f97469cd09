// Deletes the tool output that no conversation has used since a cutoff. A pruned replacement leaves a tombstone, from
// which a resumed conversation learns that its history can no longer be reproduced.
import { isSqliteOutOfSpace } from '../util/open-sqlite.ts';
import { SESSION_KEY_PREFIX } from './annotations.ts';
import { compactStore, eraseDeletedRows, releaseFreePages, yieldToWriters } from './reclaim-space.ts';
import { rollUpRequests } from './request-rollups.ts';
import { queryInBatches, type SqlValue } from './sql.ts';
import type { Store } from './store.ts';

const POSITION_RETENTION_MS = 90 * 86_400_000;
const PAGE_ROWS = 2000;
/** Batches start small, because each needs as much free disk space as it frees. */
const MIN_BATCH_BYTES = 32 * 1024;
const MAX_BATCH_BYTES = 4 * 1024 * 1024;
/** Changing a row rewrites at least one page. */
const ROW_OVERHEAD_BYTES = 4096;

/** A middleware scope has its own retention. */
export const UNSCOPED_CONDITION = 'owner NOT IN (SELECT owner FROM scopes)';
const UNUSED_ORIGINAL_CONDITION = `used_at <= ? AND ${UNSCOPED_CONDITION}`;
/** Format 1 did not record a replacement's last use, so that of its session or its original stands in. */
const UNUSED_REPLACEMENT_CONDITION = `length(form) > 0 AND coalesce(used_at, at) <= ? AND ${UNSCOPED_CONDITION}
  AND (used_at IS NOT NULL OR session NOT IN (SELECT session FROM requests WHERE at > ? AND session <> ''))
  AND NOT EXISTS (SELECT 1 FROM originals WHERE handle = decisions.handle AND originals.used_at > ?)`;

/** The rows of `table` whose content is to be deleted. Each placeholder in `condition` is the cutoff. */
interface PruneTarget {
  table: string;
  keyColumn: string;
  initialCursor: SqlValue;
  sizeExpression: string;
  condition: string;
  /** The statement that deletes the content, up to its WHERE clause. */
  action: string;
}

const createReplacementsTarget = ({ sql }: Store): PruneTarget => ({
  table: 'decisions',
  keyColumn: 'id',
  initialCursor: 0,
  sizeExpression: 'length(form)',
  condition: UNUSED_REPLACEMENT_CONDITION,
  // Assigning the id makes SQLite reinsert the row, which merges the pages that are left almost empty.
  action: `UPDATE decisions SET form = substr(form, 1, 0)${sql.name === 'sqlite' ? ', id = id' : ''}`,
});

const createOriginalsTarget = (includeOnlyCopies: boolean): PruneTarget => ({
  table: 'originals',
  keyColumn: 'handle',
  initialCursor: '',
  sizeExpression: 'bytes',
  condition: includeOnlyCopies ? UNUSED_ORIGINAL_CONDITION : `${UNUSED_ORIGINAL_CONDITION} AND kind <> 'only'`,
  action: 'DELETE FROM originals',
});

/** Positions have no content. Checkpoints and withdrawals are kept, because a resumed conversation must replay them. */
const POSITIONS_TARGET: PruneTarget = {
  table: 'positions',
  keyColumn: 'key',
  initialCursor: '',
  sizeExpression: '0',
  condition: 'at < ? AND checkpoint IS NULL AND is_withdrawn = 0',
  action: 'DELETE FROM positions',
};

/** An annotation stays as long as its result or its session is in use. */
const ANNOTATIONS_TARGET: PruneTarget = {
  table: 'annotations',
  keyColumn: 'key',
  initialCursor: '',
  sizeExpression: 'length(body)',
  condition: `at <= ? AND (key NOT LIKE '${SESSION_KEY_PREFIX}%'
      OR key NOT IN (SELECT DISTINCT '${SESSION_KEY_PREFIX}' || session FROM requests WHERE at > ?))
    AND NOT EXISTS (SELECT 1 FROM decisions WHERE owner = annotations.owner AND key = annotations.key AND used_at > ?)`,
  action: 'DELETE FROM annotations',
};

/** Measures the originals last used at or before `cutoffMs` that have no copy in a conversation. */
export async function measureOnlyCopies({ sql }: Store, cutoffMs: number) {
  const [usage] = await sql.query<{ originals: number; bytes: number }>(
    `SELECT count(*) AS originals, CAST(coalesce(sum(bytes), 0) AS BIGINT) AS bytes FROM originals
     WHERE ${UNUSED_ORIGINAL_CONDITION} AND kind = 'only'`,
    [cutoffMs],
  );
  return { originals: 0, bytes: 0, ...usage };
}

async function pruneRows(store: Store, target: PruneTarget, cutoffMs: number) {
  const { sql } = store;
  const { table, keyColumn, sizeExpression, condition, action } = target;
  const conditionValues = Array.from(condition.matchAll(/\?/g), () => cutoffMs);
  const pageStatement = `SELECT ${keyColumn} AS key, ${sizeExpression} AS bytes FROM ${table}
    WHERE ${condition} AND ${keyColumn} > ? ORDER BY ${keyColumn} LIMIT ${PAGE_ROWS}`;
  // The condition is repeated, because a request may have used a row since it was listed.
  const pruneStatement = `${action} WHERE ${condition} AND ${keyColumn} IN (?) RETURNING ${keyColumn} AS key`;
  const pruneBatch = (keys: SqlValue[]) =>
    sql.transaction(
      async (query) => {
        await query(`UPDATE totals SET value = value + 1 WHERE name = 'prunes'`);
        await query(`UPDATE totals SET value = 0 WHERE name = 'refused_bytes'`);
        return queryInBatches<{ key: SqlValue }>(query, pruneStatement, conditionValues, keys);
      },
      { freesSpace: true },
    );

  const pruned = { rowCount: 0, bytes: 0 };
  let [cursor, maxBatchBytes] = [target.initialCursor, MIN_BATCH_BYTES];
  for (let rows: { key: SqlValue; bytes: number }[] = []; ;) {
    if (rows.length === 0) rows = await sql.query(pageStatement, [...conditionValues, cursor]);
    if (rows.length === 0) return pruned;
    const batchSizes = new Map<SqlValue, number>();
    let batchBytes = 0;
    for (const { key, bytes } of rows) {
      batchBytes += bytes + ROW_OVERHEAD_BYTES;
      if (batchBytes > maxBatchBytes && batchSizes.size > 0) break;
      batchSizes.set(key, bytes);
    }
    try {
      for (const { key } of await pruneBatch([...batchSizes.keys()])) {
        pruned.rowCount++;
        pruned.bytes += batchSizes.get(key) ?? 0;
      }
    } catch (error) {
      if (!isSqliteOutOfSpace(error) || batchSizes.size === 1) throw error;
      maxBatchBytes /= 4;
      continue;
    }
    cursor = rows.splice(0, batchSizes.size).at(-1)?.key ?? cursor;
    maxBatchBytes = Math.min(2 * maxBatchBytes, MAX_BATCH_BYTES);
    await releaseFreePages(store);
    await eraseDeletedRows(store);
    await yieldToWriters(sql);
  }
}

/** Deletes the content last used at or before `cutoffMs`, without shrinking the database. */
export async function pruneContent(store: Store, cutoffMs: number, includeOnlyCopies: boolean) {
  const originals = await pruneRows(store, createOriginalsTarget(includeOnlyCopies), cutoffMs);
  const replacements = await pruneRows(store, createReplacementsTarget(store), cutoffMs);
  await pruneRows(store, ANNOTATIONS_TARGET, cutoffMs);
  store.passthroughJournal?.prune(cutoffMs);
  await pruneRows(store, POSITIONS_TARGET, Date.now() - POSITION_RETENTION_MS);
  return {
    originals: originals.rowCount,
    replacements: replacements.rowCount,
    bytes: originals.bytes + replacements.bytes,
  };
}

/** `isErased` is false if fragments of the deleted rows may remain in a SQLite store's files. */
export async function pruneStore(store: Store, cutoffMs: number, includeOnlyCopies: boolean) {
  return {
    deleted: await pruneContent(store, cutoffMs, includeOnlyCopies),
    rolledUpRequests: await rollUpRequests(store, cutoffMs),
    isErased: await compactStore(store),
  };
}
