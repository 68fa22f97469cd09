// The common interface of the SQLite and Postgres drivers. Statements are written once, in SQL that both accept.

export type SqlValue = string | number | Uint8Array | null;

/** Runs one statement with `?` placeholders. Integers are returned as numbers, and blobs as bytes. */
export type SqlQuery = <Row = never>(statement: string, values?: readonly SqlValue[]) => Promise<Row[]>;

export interface TransactionOptions {
  /** Whether the commit must survive a power cut, and not only a crash. */
  flush?: boolean;
  /** Whether the transaction frees space, and may therefore use the space that is reserved for a full disk. */
  freesSpace?: boolean;
}

/** A driver connects on first use and reconnects after a failure. While its database is unavailable, it fails fast. */
export interface SqlDriver {
  name: 'sqlite' | 'postgres';
  /** The database file, for SQLite. */
  path?: string;
  query: SqlQuery;
  /** `work` must use the `query` that it is given, and may be run again. */
  transaction<Result>(work: (query: SqlQuery) => Promise<Result>, options?: TransactionOptions): Promise<Result>;
  close(): Promise<void>;
}

const MAX_IN_LIST_LENGTH = 512;

/** Runs `statement`, whose last placeholder is `IN (?)`, once for each batch of `list`, and concatenates the rows. */
export async function queryInBatches<Row>(
  query: SqlQuery,
  statement: string,
  values: readonly SqlValue[],
  list: readonly SqlValue[],
): Promise<Row[]> {
  const rows: Row[] = [];
  for (let start = 0; start < list.length; start += MAX_IN_LIST_LENGTH) {
    const batch = list.slice(start, start + MAX_IN_LIST_LENGTH);
    // Lengths are rounded up, so that few distinct statements get prepared.
    const padded = Array.from({ length: 2 ** Math.ceil(Math.log2(batch.length)) }, (_, index) => batch[index] ?? null);
    const expanded = statement.replace('IN (?)', `IN (${padded.map(() => '?')})`);
    rows.push(...(await query<Row>(expanded, [...values, ...padded])));
  }
  return rows;
}

/** Inserts `row`, whose keys are column names. `suffix` may be an ON CONFLICT or RETURNING clause. */
export function insertRow<Row = never>(query: SqlQuery, table: string, row: Record<string, SqlValue>, suffix = '') {
  const columns = Object.keys(row);
  return query<Row>(
    `INSERT INTO ${table} (${columns}) VALUES (${columns.map(() => '?')}) ${suffix}`,
    Object.values(row),
  );
}
