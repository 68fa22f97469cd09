// A decision that undoes earlier work shares its terms, but is shorter and rarer than that work, so it scores lower.
import type { Observation } from '../observation.ts';
import { getQueryCoverage, type Ranking } from './rank.ts';

type Hit = Observation & Ranking & { snippet: string };

const REVERSAL =
  /\b(?:revert(?:ed|ing)?|roll(?:ed|ing)? back|undid|undone|no longer|abandon(?:ed|ing)?|decided (?:against|not)|switch(?:ed|ing)? (?:back|from|to)|replaced|dropped|removed|backed out|changed (?:my|our) mind|instead of)\b/i;
/** The fraction of an earlier hit's matched query weight that the reversal must match too. */
const MIN_SHARED_WEIGHT = 0.6;

function isReversalOf(reversal: Hit, hit: Hit): boolean {
  const sharedTerms = hit.terms.filter(({ term }) => reversal.terms.some((other) => other.term === term));
  return hit.ts < reversal.ts && getQueryCoverage(sharedTerms) > MIN_SHARED_WEIGHT * getQueryCoverage(hit.terms);
}

/** Moves each hit whose snippet states a reversal above the earlier hits on its subject, and gives it their score. */
export function promoteReversals(hits: Hit[]): Hit[] {
  const orderedHits: Hit[] = [];
  for (const hit of hits) {
    const isReversal = hit.kind !== 'tool_use' && REVERSAL.test(hit.snippet);
    const index = isReversal ? orderedHits.findIndex((earlierHit) => isReversalOf(hit, earlierHit)) : -1;
    const undoneHit = orderedHits[index];
    if (undoneHit) orderedHits.splice(index, 0, { ...hit, score: undoneHit.score });
    else orderedHits.push(hit);
  }
  return orderedHits;
}
