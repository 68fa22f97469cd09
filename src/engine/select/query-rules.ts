// The selector's rules that depend on the query. They only add to what the other rules selected.
import type { Chunk } from './chunk.ts';
import { computeRelevance, type Relevance } from './compute-relevance.ts';
import { findQueriedExtremes } from './outliers.ts';
import type { RuleInput, SelectionRule } from './selection-rules.ts';

const BEST_MATCH_COUNT = 8;
const MAX_IDENTIFIER_MATCHES = 3;
const IDENTIFIER = /\d.{2}|[-_./]/;
const WEAK_MATCH_RATIO = 0.2;
const STRONG_MATCH_RATIO = 0.6;
const TIED_MATCH_RATIO = 0.9;
/** The fraction of the budget that matches may fill, in addition to the selection without a query. */
const MATCH_BUDGET_RATIO = 0.7;

function findBestMatches(
  chunks: Chunk[],
  { rankedIndexes, scores, matches: termMatches }: Relevance,
  maxPerTemplate: number,
): number[] {
  const bestScore = scores[rankedIndexes[0] ?? 0] ?? 0;
  const templateCounts = new Map<string, number>();
  const matches = rankedIndexes.filter((index, rank) => {
    const { template, isLowPriority } = chunks[index] as Chunk;
    const score = scores[index] as number;
    if (rank >= BEST_MATCH_COUNT && (isLowPriority || score < bestScore * WEAK_MATCH_RATIO)) return false;
    if (template === undefined) return true;
    templateCounts.set(template, (templateCounts.get(template) ?? 0) + 1);
    return (
      (templateCounts.get(template) as number) <=
      (score >= bestScore * STRONG_MATCH_RATIO ? maxPerTemplate : Math.min(maxPerTemplate, 2))
    );
  });
  // Among tied matches, the last one reflects the most recent state.
  const lastTiedIndex = scores.findLastIndex((score) => score > bestScore * TIED_MATCH_RATIO);
  const isRepeat = maxPerTemplate === 1 && templateCounts.has(chunks[lastTiedIndex]?.template ?? '');
  // An identifier that occurs in only one or two chunks selects them, even if other chunks score higher.
  const identifierMatches = termMatches
    .flatMap(({ stem, matchingIndexes }) =>
      matchingIndexes.length <= 2 && IDENTIFIER.test(stem) ? matchingIndexes : [],
    )
    .slice(0, MAX_IDENTIFIER_MATCHES);
  const topMatches = [...matches.slice(0, 1), ...(lastTiedIndex < 0 || isRepeat ? [] : [lastTiedIndex])];
  return [...new Set([...topMatches, ...identifierMatches, ...matches])];
}

export function createQueryRuleInput(input: RuleInput) {
  const relevance = computeRelevance(input.chunks, input.parsedQuery.terms, input.neighborDecay);
  return { ...input, relevance, matches: findBestMatches(input.chunks, relevance, input.maxPerTemplate) };
}

type QueryRuleInput = ReturnType<typeof createQueryRuleInput>;

/** Returns all chunks that tie with the best match if they fit in the budget: together they are the answer. */
function findTiedMatches({ chunks, relevance, budget, maxPerTemplate }: QueryRuleInput): number[] {
  const { rankedIndexes, scores } = relevance;
  const minScore = (scores[rankedIndexes[0] ?? 0] ?? 0) * TIED_MATCH_RATIO;
  const tiedIndexes = rankedIndexes.filter(
    (index) => (scores[index] as number) >= minScore && !chunks[index]?.isLowPriority,
  );
  const tiedChars = tiedIndexes.reduce((sum, index) => sum + (chunks[index] as Chunk).text.length, 0);
  return maxPerTemplate > 1 && tiedChars <= budget ? tiedIndexes : [];
}

export const QUERY_RULES: Record<string, SelectionRule<QueryRuleInput>> = {
  bestMatch: { budgetRatio: 3, isNotable: true, findCandidates: ({ matches }) => matches.slice(0, 1) },
  topMatches: { budgetRatio: 1, isNotable: true, findCandidates: ({ matches }) => matches.slice(0, BEST_MATCH_COUNT) },
  queriedExtremes: {
    budgetRatio: 0.7,
    isNotable: true,
    findCandidates: ({ profiles, parsedQuery, relevance }) => findQueriedExtremes(profiles, parsedQuery, relevance),
  },
  tiedMatches: { findCandidates: findTiedMatches },
  otherMatches: { getTotalRatio: () => MATCH_BUDGET_RATIO, findCandidates: ({ matches }) => matches },
  weakMatches: {
    getTotalRatio: ({ fillRatio }) => Math.min(MATCH_BUDGET_RATIO, fillRatio * 2),
    findCandidates: ({ chunks, relevance }) =>
      relevance.rankedIndexes.filter((index) => chunks[index]?.template === undefined && !chunks[index]?.isLowPriority),
  },
};
