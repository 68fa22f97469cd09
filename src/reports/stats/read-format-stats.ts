import type { Store } from '../../store/store.ts';

/** Statistics for the results of one format, each counted once. Results in record mode are excluded. */
export interface FormatStats {
  format: string;
  results: number;
  tokensBefore: number;
  tokensAfter: number;
  /** The number of results with omitted text. */
  shortened: number;
  retrieves: number;
  /** The number of results with no text omitted because this format's retrieval rate was high. */
  backedOff: number;
}

const buildSumExpression = (value: string) => `CAST(sum(${value}) AS BIGINT)`;

const FORMAT_STATS_SQL = `SELECT format, count(*) AS results, ${buildSumExpression('lossy')} AS shortened,
    ${buildSumExpression('tokens_before')} AS "tokensBefore", ${buildSumExpression('tokens_after')} AS "tokensAfter",
    ${buildSumExpression(`CASE reason WHEN 'backed_off' THEN 1 ELSE 0 END`)} AS "backedOff"
  FROM decisions WHERE at >= ? AND format <> '' AND reason <> 'record'
  GROUP BY format ORDER BY sum(tokens_before - tokens_after) DESC, format`;

export async function readFormatStats({ sql }: Store, since: number, retrieved: Record<string, number>) {
  const rows = await sql.query<Omit<FormatStats, 'retrieves'>>(FORMAT_STATS_SQL, [since]);
  return rows.map((row): FormatStats => ({ ...row, retrieves: retrieved[row.format] ?? 0 }));
}
