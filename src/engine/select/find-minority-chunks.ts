// Finds the failures of a log in any language, by frequency alone: they have a rare template, and often a rare level.
import type { Chunk } from './chunk.ts';

/** A template or level is a minority if it has at most this fraction of the chunks of the most frequent one. */
export const MINORITY_RATIO = 1 / 3;
/** The fraction of the budget for all minority templates, and for the rarest of them if not all fit. */
const BUDGET_RATIOS = { all: 1.5, rarest: 0.6 };
/** The first word of a template is its level if there are few such words, and each starts several templates. */
const MAX_LEVELS = 8;
const MIN_TEMPLATES_PER_LEVEL = 2;
/** A larger minority is left to the description of omitted templates, unless all minorities fit. */
const MAX_RARE_GROUP_SIZE = 50;
const FIRST_WORD = /\p{L}{2,}/u;

/** Returns the minorities among `groups`, which must be in ascending order of size. */
function filterMinorities(groups: number[][]): number[][] {
  const maxGroupSize = (groups.at(-1)?.length ?? 0) * MINORITY_RATIO;
  return groups.filter((group) => group.length <= maxGroupSize);
}

function groupByLevel(chunks: Chunk[], templateGroups: number[][]): number[][] {
  const levels = Map.groupBy(templateGroups, ([index = 0]) => FIRST_WORD.exec(chunks[index]?.template ?? '')?.[0]);
  if (levels.size > MAX_LEVELS || levels.size * MIN_TEMPLATES_PER_LEVEL > templateGroups.length) return [];
  return Array.from(levels.values(), (groups) => groups.flat()).sort((a, b) => a.length - b.length);
}

/**
 * Returns chunk indexes. `templateGroups` must be in ascending order of size. Each group is returned whole or not at
 * all, because a part of it would read as every occurrence.
 */
export function findMinorityChunks(chunks: Chunk[], templateGroups: number[][], budget: number): number[] {
  const takeGroups = (groups: number[][], budgetRatio: number) => {
    let remainingChars = budget * budgetRatio;
    return groups.filter((group) => {
      for (const index of group) remainingChars -= (chunks[index] as Chunk).text.length;
      return remainingChars >= 0;
    });
  };
  const minorities = filterMinorities(templateGroups);
  if (takeGroups(minorities, BUDGET_RATIOS.all).length === minorities.length) return minorities.flat();
  // Templates with one chunk are selected by a later rule.
  const repeatedMinorities = minorities.filter(({ length }) => length > 1 && length <= MAX_RARE_GROUP_SIZE);
  return [
    ...takeGroups(filterMinorities(groupByLevel(chunks, templateGroups)), BUDGET_RATIOS.all),
    ...takeGroups(repeatedMinorities, BUDGET_RATIOS.rarest),
  ].flat();
}
