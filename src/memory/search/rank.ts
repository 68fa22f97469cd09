// Scores candidates by lexical match, semantic similarity and session context. An answer often shares few terms with
// the query but is adjacent to a turn that does: a fix follows an error, and a reply follows a request.

import { sumBy } from '../../util/sum-by.ts';
import { getSessionNumber, NOTES_SESSION_NUMBER } from '../store/position-key.ts';
import type { TermMatch } from './match-terms.ts';
import { getPostingWeight, type Postings } from './postings.ts';

export const NEIGHBOUR_OFFSETS = [-2, -1, 1, 2];

/** Weight of a term that occurs only in a preceding or a following neighbour. */
const [PRECEDING_TERM_WEIGHT, FOLLOWING_TERM_WEIGHT] = [0.6, 0.4];
const NEIGHBOUR_WEIGHT = 0.25;
const SESSION_WEIGHT = 0.5;
const DATE_WEIGHT = 0.5;
/** Ranks an observation that matches every query term above its neighbours. */
const COVERAGE_WEIGHT = 1;
/** Short turns and questions seldom hold an answer. */
const [FULL_LENGTH, LENGTH_EXPONENT, QUESTION_FACTOR] = [200, 0.15, 0.9];
/** A call repeats the terms of its subject many times, but the cause or decision is in the prose around it. */
const TOOL_CALL_FACTOR = 0.6;

export interface Candidate {
  /** The position key. It is named for the column that it is read from. */
  place: number;
  length: number;
  isQuestion: number;
  isToolCall: number;
  /** Cosine similarity to the query, if both have a vector. */
  cosineSimilarity?: number;
}

export interface RankingSignals {
  terms: TermMatch[];
  datePostings: Postings;
  alpha: number;
}

export interface Ranking {
  score: number;
  /**
   * The query terms that the candidate itself matches. `rarity` is the term's IDF and `share` its fraction of the
   * query's total IDF. These field names appear in the dashboard's API response.
   */
  terms: { term: string; rarity: number; share: number }[];
}

/** Returns the fraction of the query's total IDF that `terms` account for. */
export const getQueryCoverage = (terms: Ranking['terms']): number => sumBy(terms, ({ share }) => share);
const getPositiveMax = (values: number[]) => Math.max(Number.MIN_VALUE, ...values);
const getNeighbourOffsets = (positionKey: number) =>
  getSessionNumber(positionKey) === NOTES_SESSION_NUMBER ? [] : NEIGHBOUR_OFFSETS;

function computeLexicalScore(terms: TermMatch[], positionKey: number): number {
  let total = 0;
  for (const term of terms) {
    let best = getPostingWeight(term, positionKey);
    for (const offset of getNeighbourOffsets(positionKey)) {
      best = Math.max(
        best,
        getPostingWeight(term, positionKey + offset) * (offset < 0 ? PRECEDING_TERM_WEIGHT : FOLLOWING_TERM_WEIGHT),
      );
    }
    total += best;
  }
  return total;
}

/** Normalizes the lexical and semantic scores to their maximum over `candidates`, and interpolates them by `alpha`. */
function computeRelevanceByPosition(candidates: Candidate[], { terms, alpha }: RankingSignals): Map<number, number> {
  const lexicalScores = candidates.map(({ place }) => computeLexicalScore(terms, place));
  const maxLexicalScore = getPositiveMax(lexicalScores);
  const maxSimilarity = getPositiveMax(candidates.map(({ cosineSimilarity = 0 }) => cosineSimilarity));
  return new Map(
    candidates.map(({ place, cosineSimilarity }, index) => {
      const lexicalScore = (lexicalScores[index] as number) / maxLexicalScore;
      // A candidate without a vector uses its lexical score instead, so that it is not penalized.
      const semanticScore =
        cosineSimilarity === undefined ? lexicalScore : Math.max(0, cosineSimilarity) / maxSimilarity;
      return [place, (1 - alpha) * lexicalScore + alpha * semanticScore];
    }),
  );
}

/** Returns `candidates` in descending order of score. Ties go to the newer one. */
export function rankCandidates<Item extends Candidate>(
  candidates: Item[],
  signals: RankingSignals,
): (Item & Ranking)[] {
  const { terms, datePostings, alpha } = signals;
  const relevance = computeRelevanceByPosition(candidates, signals);
  const maxRelevanceBySession = new Map<number, number>();
  for (const [positionKey, ownRelevance] of relevance)
    maxRelevanceBySession.set(
      getSessionNumber(positionKey),
      Math.max(ownRelevance, maxRelevanceBySession.get(getSessionNumber(positionKey)) ?? 0),
    );
  const totalIdf = getPositiveMax([sumBy(terms, ({ idf }) => idf)]);

  function computeContextualScore({ place, length, isQuestion, isToolCall }: Candidate): number {
    const ownRelevance = relevance.get(place) as number;
    const dateScore = DATE_WEIGHT * getPostingWeight(datePostings, place);
    // A note has no neighbours or session, so its own relevance substitutes for both.
    if (getSessionNumber(place) === NOTES_SESSION_NUMBER)
      return ownRelevance * (1 + NEIGHBOUR_WEIGHT + SESSION_WEIGHT) + dateScore;
    const neighbourRelevance = getPositiveMax(NEIGHBOUR_OFFSETS.map((offset) => relevance.get(place + offset) ?? 0));
    const contentFactor = Math.min(1, length / FULL_LENGTH) ** LENGTH_EXPONENT * (isQuestion ? QUESTION_FACTOR : 1);
    return (
      contentFactor *
      (isToolCall ? TOOL_CALL_FACTOR : 1) *
      (ownRelevance +
        NEIGHBOUR_WEIGHT * neighbourRelevance +
        SESSION_WEIGHT * (maxRelevanceBySession.get(getSessionNumber(place)) as number) +
        dateScore)
    );
  }

  return candidates
    .map((candidate) => {
      const matchedTerms = terms.filter((term) => getPostingWeight(term, candidate.place) > 0);
      const termWeights = matchedTerms.map(({ term, idf }) => ({ term, rarity: idf, share: idf / totalIdf }));
      const coverage = getQueryCoverage(termWeights);
      const score = computeContextualScore(candidate) + COVERAGE_WEIGHT * (1 - alpha) * coverage ** 4;
      return { ...candidate, score, terms: termWeights };
    })
    .sort((a, b) => b.score - a.score || b.place - a.place);
}
