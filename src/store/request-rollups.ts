// Rolls up old request rows, thousands at a time, into one compressed row each. A request's cost is not linear in its
// token counts and depends on the price catalog, so a roll-up keeps every value, and reports stay exact.
import { decodeBlob, encodeBlob } from './blob-codec.ts';
import { yieldToWriters } from './reclaim-space.ts';
import { queryInBatches, type SqlQuery, type SqlValue } from './sql.ts';
import type { Store } from './store.ts';

const ROLLUP_ROWS = 2000;

/** A row of `requests`, by column name. A rolled-up row lacks the columns that were added after its roll-up. */
export type StoredRequest = Record<string, SqlValue | undefined> & { id: number; at: number };

/** Values are grouped by column, which compresses better. */
function encodeRollup(rows: StoredRequest[]): Promise<Uint8Array> {
  const columns = Object.keys(rows[0] ?? {}).map((name) => [name, rows.map((row) => row[name])]);
  return encodeBlob(JSON.stringify(Object.fromEntries(columns)), '', undefined);
}

function decodeRollup(body: Uint8Array, rowCount: number): StoredRequest[] {
  const columns = Object.entries<SqlValue[]>(JSON.parse(decodeBlob(body, '', undefined)));
  const template = Object.fromEntries(columns.map(([name]) => [name, null]));
  return Array.from({ length: rowCount }, (_, index) => {
    const row: Record<string, SqlValue | undefined> = { ...template };
    for (const [name, values] of columns) row[name] = values[index];
    return row as StoredRequest;
  });
}

/**
 * Resolves to the oldest roll-up that ends at or after `sinceMs`. It has a part of the requests after the previous
 * roll-up's `lastAt`, up to and including its own.
 */
async function readNextRollup(query: SqlQuery, sinceMs: number) {
  const [rollup] = await query<{ last_at: number; row_count: number; body: Uint8Array }>(
    'SELECT last_at, row_count, body FROM request_rollups WHERE last_at >= ? ORDER BY last_at LIMIT 1',
    [sinceMs],
  );
  return rollup && { lastAt: rollup.last_at, rows: decodeRollup(rollup.body, rollup.row_count) };
}

type Position = Pick<StoredRequest, 'at' | 'id'>;

const comparePositions = (a: Position, b: Position) => a.at - b.at || a.id - b.id;

/**
 * Yields pages of the rows from `sinceMs` on, oldest first, whether they are rolled up or not. Roll-ups are read after
 * the rows of the same period, so a row that a concurrent prune moves is seen at least once, and yielded once.
 */
export async function* readStoredRequests({ sql }: Store, sinceMs: number): AsyncGenerator<StoredRequest[]> {
  const pageStatement = `SELECT * FROM requests WHERE (at, id) > (?, ?) ORDER BY at, id LIMIT ${ROLLUP_ROWS}`;
  let cursor: Position = { at: sinceMs, id: 0 };
  let rolledUpUntilMs = sinceMs - 1;
  let pendingRows: StoredRequest[] = [];

  function takeRowsUpTo(end: Position): StoredRequest[] {
    const rows: StoredRequest[] = [];
    for (const row of pendingRows.sort(comparePositions)) {
      if (comparePositions(row, end) > 0) break;
      if (comparePositions(row, cursor) <= 0) continue;
      rows.push(row);
      cursor = row;
    }
    pendingRows = pendingRows.filter((row) => comparePositions(row, cursor) > 0);
    return rows;
  }

  for (let isLastPage = false; !isLastPage;) {
    const page = await sql.query<StoredRequest>(pageStatement, [cursor.at, cursor.id]);
    isLastPage = page.length < ROLLUP_ROWS;
    const pageEnd = page[ROLLUP_ROWS - 1] ?? { at: Infinity, id: 0 };
    pendingRows.push(...page);
    while (rolledUpUntilMs < pageEnd.at) {
      const rollup = await readNextRollup(sql.query, rolledUpUntilMs + 1);
      if (!rollup) break;
      pendingRows.push(...rollup.rows);
      rolledUpUntilMs = rollup.lastAt;
      if (rolledUpUntilMs < pageEnd.at) yield takeRowsUpTo({ at: rolledUpUntilMs, id: Infinity });
    }
    yield takeRowsUpTo(pageEnd);
  }
}

/**
 * Leaves out the first and last row of each session, so that SQL still finds its time span, and the newest row, so that
 * SQLite does not reuse ids.
 */
function selectInnerRows(rows: StoredRequest[]): StoredRequest[] {
  const groups = Map.groupBy(rows, ({ session, agent, run, mode, status }) =>
    JSON.stringify([session, agent, run, mode, status]),
  );
  const boundaryRows = new Set(groups.values().flatMap((group) => [group[0], group.at(-1)]));
  const maxId = Math.max(...rows.map(({ id }) => id));
  return rows.filter((row) => !boundaryRows.has(row) && row.id !== maxId);
}

/** Rolls up the requests made at or before `cutoffMs`. Resolves to the number of rows that were rolled up. */
export async function rollUpRequests({ sql }: Store, cutoffMs: number): Promise<number> {
  let [rolledUpCount, cursorMs] = [0, -1];
  for (let pageRowCount = ROLLUP_ROWS; pageRowCount === ROLLUP_ROWS; await yieldToWriters(sql)) {
    const { rows, innerRows } = await sql.transaction(
      async (query) => {
        // On Postgres, this row lock serializes concurrent prunes.
        await query(`UPDATE totals SET value = value WHERE name = 'prunes'`);
        const [latest] = await query<{ at: number | null }>('SELECT max(last_at) AS at FROM request_rollups');
        const rows = await query<StoredRequest>(
          `SELECT * FROM requests WHERE at > ? AND at <= ? ORDER BY at, id LIMIT ${ROLLUP_ROWS}`,
          [Math.max(cursorMs, latest?.at ?? -1), cutoffMs],
        );
        const innerRows = selectInnerRows(rows);
        const lastRow = innerRows.at(-1);
        if (lastRow) {
          await queryInBatches(
            query,
            'DELETE FROM requests WHERE id IN (?)',
            [],
            innerRows.map(({ id }) => id),
          );
          await query('INSERT INTO request_rollups (last_at, row_count, body) VALUES (?, ?, ?)', [
            rows.at(-1)?.at ?? lastRow.at,
            innerRows.length,
            await encodeRollup(innerRows),
          ]);
        }
        return { rows, innerRows };
      },
      { freesSpace: true },
    );
    rolledUpCount += innerRows.length;
    [pageRowCount, cursorMs] = [rows.length, rows.at(-1)?.at ?? cursorMs];
  }
  return rolledUpCount;
}
