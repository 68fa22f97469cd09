// The middleware's token counts by principal and namespace. They contain no content, and outlive their scopes.
import { insertRow } from './sql.ts';
import { type Store, sanitizeLabel } from './store.ts';

/** Local midnight in every time zone is a multiple of this interval. */
const BUCKET_MS = 15 * 60_000;

const COLUMNS_BY_COUNTER = {
  results: 'results',
  tokensBefore: 'tokens_before',
  removedTokens: 'removed_tokens',
  wouldSaveTokens: 'would_save_tokens',
  retrieves: 'retrieves',
  retrievedTokens: 'retrieved_tokens',
};

export type MiddlewareUsage = Record<keyof typeof COLUMNS_BY_COUNTER, number>;

const COUNTERS = Object.entries(COLUMNS_BY_COUNTER) as [keyof MiddlewareUsage, string][];
const ADD_ON_CONFLICT = `ON CONFLICT (at, principal, namespace) DO UPDATE SET ${COUNTERS.map(
  ([, column]) => `${column} = middleware_usage.${column} + excluded.${column}`,
)}`;

const getBucketStart = (timestampMs: number) => timestampMs - (timestampMs % BUCKET_MS);

export function enqueueMiddlewareUsage(
  store: Store,
  principal: string,
  namespace: string,
  usage: Partial<MiddlewareUsage>,
): void {
  const row = {
    at: getBucketStart(Date.now()),
    principal: sanitizeLabel(principal),
    namespace,
    ...Object.fromEntries(COUNTERS.map(([counter, column]) => [column, usage[counter] ?? 0])),
  };
  store.writeQueue.enqueue((query) => insertRow(query, 'middleware_usage', row, ADD_ON_CONFLICT));
}

/** `sinceMs` is rounded down to a multiple of `BUCKET_MS`. */
export function readMiddlewareUsage({ sql }: Store, sinceMs: number) {
  const sums = COUNTERS.map(([counter, column]) => `CAST(sum(${column}) AS BIGINT) AS "${counter}"`);
  return sql.query<MiddlewareUsage & { namespace: string }>(
    `SELECT namespace, ${sums} FROM middleware_usage WHERE at >= ? GROUP BY namespace ORDER BY namespace`,
    [getBucketStart(sinceMs)],
  );
}
