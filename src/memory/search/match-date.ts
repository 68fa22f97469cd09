import type { MemoryStore } from '../store/open-store.ts';
import { parseDateRange } from './date-range.ts';
import { mergePostings, type Postings } from './postings.ts';

const DAY_MS = 86_400_000;
/** Users remember dates imprecisely, and events are often mentioned a few days after they happen. */
const [DAYS_BEFORE, DAYS_AFTER] = [1, 7];
const NEARBY_DATE_WEIGHT = 0.7;
const MAX_POSTINGS = 20_000;

function getPostingsInRange(store: MemoryStore, from: number, to: number, weight: number): Postings {
  const keysJson = store.queryValue<string>(
    `SELECT json_group_array(place ORDER BY place)
     FROM (SELECT place FROM observations WHERE ts >= ? AND ts < ? ORDER BY ts LIMIT ${MAX_POSTINGS})`,
    from,
    to,
  );
  const positionKeys: number[] = JSON.parse(keysJson as string);
  return { positionKeys, weights: positionKeys.map(() => weight) };
}

/**
 * Returns postings with weight 1 for observations in the date range of `query`, and `NEARBY_DATE_WEIGHT` for those
 * close to it.
 */
export function matchDate(store: MemoryStore, query: string): Postings {
  const range = parseDateRange(query, store.queryValue('SELECT max(ts) FROM observations') ?? 0);
  if (!range) return { positionKeys: [], weights: [] };
  const [from, to] = range;
  return [
    getPostingsInRange(store, from - DAYS_BEFORE * DAY_MS, from, NEARBY_DATE_WEIGHT),
    getPostingsInRange(store, from, to, 1),
    getPostingsInRange(store, to, to + DAYS_AFTER * DAY_MS, NEARBY_DATE_WEIGHT),
  ].reduce(mergePostings);
}
