import type { Observation } from '../observation.ts';
import type { MemoryStore } from '../store/open-store.ts';
import { getSessionNumber, NOTES_SESSION_NUMBER } from '../store/position-key.ts';
import { IN_LIST, selectObservations } from '../store/read-observations.ts';
import { findFilteredKeys, type SearchFilters } from './filters.ts';
import { matchDate } from './match-date.ts';
import { matchTerms } from './match-terms.ts';
import { mergePostings, selectTopIndexes } from './postings.ts';
import { promoteReversals } from './promote-reversals.ts';
import { extractQueryTerms } from './query-terms.ts';
import { type Candidate, NEIGHBOUR_OFFSETS, type Ranking, rankCandidates } from './rank.ts';
import { createSnippet } from './snippet.ts';

export const MAX_HITS = 100;
const CANDIDATES_PER_RETRIEVER = 150;
/** How many of the top lexical and top semantic candidates are expanded with their neighbours. */
const NEIGHBOUR_EXPANSION_COUNT = 40;
/** A reversal among this many hits is promoted even if `limit` is lower. */
const MIN_REVERSAL_WINDOW = 10;
const SNIPPET_CHARS = 300;
/** Hits below this fraction of the top score are discarded. */
const MIN_SCORE_RATIO = 0.3;

/** Scores the stored vectors against one query vector. */
export interface SemanticScorer {
  alpha: number;
  /** Returns the position keys of the `count` nearest observations, nearest first. */
  findNearest(count: number): number[];
  /** Returns the cosine similarity for each of `positionKeys` that has a vector. */
  getSimilarities(positionKeys: number[]): Map<number, number>;
}

export interface SearchOptions {
  limit: number;
  filters?: SearchFilters;
  semanticScorer?: SemanticScorer | undefined;
  /** Excludes the turns of this session. */
  excludedSessionNumber?: number | undefined;
}

export type SearchHit = Observation & Ranking & { snippet: string };

function addNeighbours(positionKeys: number[]): number[] {
  const turns = positionKeys
    .slice(0, NEIGHBOUR_EXPANSION_COUNT)
    .filter((positionKey) => getSessionNumber(positionKey) !== NOTES_SESSION_NUMBER);
  return [...positionKeys, ...turns.flatMap((positionKey) => NEIGHBOUR_OFFSETS.map((offset) => positionKey + offset))];
}

/** Returns up to `limit` observations that best match `query`, deduplicated by content. */
export function searchObservations(
  store: MemoryStore,
  query: string,
  { limit, filters = {}, semanticScorer, excludedSessionNumber }: SearchOptions,
): SearchHit[] {
  const queryTerms = extractQueryTerms(query);
  const terms = matchTerms(store, queryTerms);
  const datePostings = matchDate(store, query);
  const { positionKeys, weights } = [...terms, datePostings].reduce(mergePostings);
  const filteredKeys = findFilteredKeys(store, filters);
  const isEligible = (positionKey: number) =>
    getSessionNumber(positionKey) !== excludedSessionNumber && filteredKeys?.has(positionKey) !== false;
  const eligibleWeights = weights.map((weight, index) =>
    isEligible(positionKeys[index] as number) ? weight : Number.NEGATIVE_INFINITY,
  );
  const lexicalKeys = selectTopIndexes(eligibleWeights, CANDIDATES_PER_RETRIEVER).map(
    (index) => positionKeys[index] as number,
  );
  const candidateKeys = [
    ...new Set([lexicalKeys, semanticScorer?.findNearest(CANDIDATES_PER_RETRIEVER) ?? []].flatMap(addNeighbours)),
  ];
  const similarities = semanticScorer?.getSimilarities(candidateKeys);
  const candidates = store
    .queryRows<Candidate & { id: number; digest: number }>(
      `SELECT id, place, digest, octet_length(content) AS length, content GLOB '*[?？]' AS isQuestion,
         kind = 'tool_use' AS isToolCall
       FROM observations WHERE place ${IN_LIST} AND retired IS NULL`,
      JSON.stringify(candidateKeys),
    )
    .map((row) => ({ ...row, cosineSimilarity: similarities?.get(row.place) }));

  const ranked = rankCandidates(candidates, { terms, datePostings, alpha: semanticScorer?.alpha ?? 0 }).filter(
    ({ place }) => isEligible(place),
  );
  const minScore = MIN_SCORE_RATIO * (ranked[0]?.score ?? 0);
  const hitsByDigest = Map.groupBy(
    ranked.filter(({ score }) => score > minScore),
    ({ digest }) => digest,
  );
  const hits = [...hitsByDigest.values()]
    .flatMap((duplicates) => duplicates.slice(0, 1))
    .slice(0, Math.max(limit, MIN_REVERSAL_WINDOW))
    .flatMap(({ id, score, terms }) =>
      selectObservations(store, 'id = ?', id).map((observation) => {
        return { ...observation, score, terms, snippet: createSnippet(observation.content, queryTerms, SNIPPET_CHARS) };
      }),
    );
  return promoteReversals(hits).slice(0, limit);
}
