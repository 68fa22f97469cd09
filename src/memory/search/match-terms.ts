// Term-at-a-time BM25. Ranking needs per-term postings, and a common term must not cause a full scan.
import { computeIdf } from '../../util/compute-idf.ts';
import { estimateObservationCount } from '../store/global-ids.ts';
import type { MemoryStore } from '../store/open-store.ts';
import type { Postings } from './postings.ts';

/**
 * Terms are processed rarest first. Above `MAX_SCORED_POSTINGS` in total, a term's postings get a constant weight;
 * above `MAX_POSTINGS`, the term is skipped.
 */
const MAX_SCORED_POSTINGS = 8000;
const MAX_POSTINGS = 120_000;

/** Added to the document count, so that a term in three of only five observations is not treated as common. */
const IDF_SMOOTHING_COUNT = 30;

export interface TermMatch extends Postings {
  term: string;
  /** Inverse document frequency. A posting's weight is about `idf` for one occurrence in a text of average length. */
  idf: number;
}

/** Falls back to a prefix query if `term` has no exact match, for example for an abbreviated commit hash. */
function resolveTermQuery(store: MemoryStore, term: string) {
  const countMatches = (ftsQuery: string) => store.queryValue('SELECT count(*) FROM words(?)', ftsQuery) as number;
  const exact = { term, ftsQuery: `"${term}"`, count: countMatches(`"${term}"`) };
  return exact.count > 0 || !/^\w{4,}$/.test(term)
    ? exact
    : { term, ftsQuery: `"${term}"*`, count: countMatches(`"${term}"*`) };
}

function getScoredPostings(store: MemoryStore, ftsQuery: string, idf: number): Postings {
  const hits = store.queryRows<{ place: number; score: number }>(
    'SELECT rowid AS place, -bm25(words) AS score FROM words(?)',
    ftsQuery,
  );
  // Dividing by the median score cancels SQLite's own IDF, which drops to zero for a common term.
  const medianScore = Float64Array.from(hits, ({ score }) => score).sort()[hits.length >> 1] as number;
  return {
    positionKeys: hits.map(({ place }) => place),
    weights: hits.map(({ score }) => idf * Math.sqrt(score / medianScore)),
  };
}

function getUnscoredPostings(store: MemoryStore, ftsQuery: string, idf: number): Postings {
  const positionKeys: number[] = JSON.parse(
    store.queryValue<string>('SELECT json_group_array(rowid) FROM words(?)', ftsQuery) as string,
  );
  return { positionKeys, weights: positionKeys.map(() => idf) };
}

/** Returns the postings of `terms`, rarest first. A term without matches is included with empty postings. */
export function matchTerms(store: MemoryStore, terms: string[]): TermMatch[] {
  const documentCount = IDF_SMOOTHING_COUNT + estimateObservationCount(store);
  const matches: TermMatch[] = [];
  let postingCount = 0;
  for (const { term, ftsQuery, count } of terms
    .map((term) => resolveTermQuery(store, term))
    .sort((a, b) => a.count - b.count)) {
    if (postingCount > 0 && postingCount + count > MAX_POSTINGS) break;
    postingCount += count;
    const idf = computeIdf(Math.max(1, count), documentCount);
    const readPostings = postingCount > MAX_SCORED_POSTINGS ? getUnscoredPostings : getScoredPostings;
    matches.push({
      term,
      idf,
      ...(count > 0 ? readPostings(store, ftsQuery, idf) : { positionKeys: [], weights: [] }),
    });
  }
  return matches;
}
