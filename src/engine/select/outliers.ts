// Finds chunks that are outliers in one column: at its minimum or maximum, or with a rare value.
import { getLinePrefix, sampleEvenly } from '../source-text.ts';
import type { Chunk } from './chunk.ts';
import type { Relevance } from './compute-relevance.ts';
import { interleaveRoundRobin } from './interleave-round-robin.ts';
import { foldCase, type ParsedQuery } from './parse-query.ts';
import { type ColumnProfile, findExtremeIndexes } from './profile-columns.ts';

const MIN_CHUNKS = 8;
const MAX_RARE_RATIO = 0.04;
const CHUNKS_PER_RARE_VALUE = 4;
const MAX_STATUSES = 4;
const MAX_RARE_STATUS_RATIO = 0.1;
const STATUS = /^(?!null$|true$|false$)\p{L}{2,20}$/u;
const ALPHANUMERIC = /[A-Za-z\d]+/g;
const PATTERN_SAMPLE_SIZE = 16;
const MAX_PATTERNS = 6;
const MAX_SUBSETS = 3;
const EXTREME_COUNTS = { queriedColumns: 3, allColumns: 10 };

/** Returns one list of chunk indexes per column and direction. An ambiguous column has lists for each of its readings. */
const findColumnExtremes = (columns: ColumnProfile[], count: number, chunkMask?: Uint8Array): number[][] =>
  [1, -1].flatMap((sign) =>
    columns.flatMap(({ readings, chunkIndexes }) => {
      const isEligible = chunkMask && ((index: number) => chunkMask[chunkIndexes[index] as number]);
      return readings.map((numbers) =>
        findExtremeIndexes(numbers, sign, count, isEligible).map((index) => chunkIndexes[index] as number),
      );
    }),
  );

export const findExtremeChunks = (profiles: ColumnProfile[]): number[] => findColumnExtremes(profiles, 1).flat();

/** Returns chunk indexes, best first. If the query requests a minimum or maximum, the next-ranked values follow. */
export function findQueriedExtremes(
  profiles: ColumnProfile[],
  { terms, requestsMinOrMax }: ParsedQuery,
  { matches }: Relevance,
): number[] {
  const queriedColumns = profiles.filter(({ name }) =>
    terms.some(({ stem }) => stem.length > 2 && foldCase(name).includes(stem)),
  );
  if (!requestsMinOrMax) return findExtremeChunks(queriedColumns);
  // For a query such as "the largest in Europe": the extremes among the chunks that match one query term.
  const subsets = matches
    .filter(({ matchingIndexes }) => matchingIndexes.length > 1)
    .sort((a, b) => b.weight - a.weight);
  const queriedExtremes = findColumnExtremes(queriedColumns, EXTREME_COUNTS.queriedColumns);
  const overallExtremes = findColumnExtremes(profiles, EXTREME_COUNTS.allColumns);
  return [
    ...interleaveRoundRobin(queriedExtremes, 1),
    ...interleaveRoundRobin(overallExtremes, 1),
    ...subsets.slice(0, MAX_SUBSETS).flatMap(({ strengths }) => findColumnExtremes(profiles, 1, strengths).flat()),
    ...interleaveRoundRobin(queriedExtremes, EXTREME_COUNTS.queriedColumns),
    ...interleaveRoundRobin(overallExtremes, EXTREME_COUNTS.allColumns),
  ];
}

function groupIndexesByValue(values: string[]): number[][] {
  return [...Map.groupBy(values.keys(), (index) => values[index]).values()];
}

/** Finds cells that break their column's pattern: different punctuation, or a duplicate key. */
function findAnomalousCells({ values, readings }: ColumnProfile, isFirstColumn: boolean): number[][] {
  const distinctCount = isFirstColumn ? new Set(values).size : 0;
  const duplicateGroups =
    distinctCount < values.length && distinctCount > values.length * (1 - MAX_RARE_RATIO)
      ? groupIndexesByValue(values).filter(({ length }) => length > 1)
      : [];
  if (readings.length > 0) return duplicateGroups;
  const getCellPatterns = (cells: string[]) =>
    cells.map(getLinePrefix).join('\n').replace(ALPHANUMERIC, 'a').split('\n');
  if (new Set(getCellPatterns(sampleEvenly(values, PATTERN_SAMPLE_SIZE))).size > 2) return duplicateGroups;
  const patterns = groupIndexesByValue(getCellPatterns(values));
  return patterns.length <= MAX_PATTERNS ? [...patterns, ...duplicateGroups] : duplicateGroups;
}

/** Returns the indexes of chunks with rare values, rarest first. A non-number among numbers always counts as rare. */
export function findRareChunks(profiles: ColumnProfile[]): Iterable<number> {
  const lists = profiles.flatMap((profile, columnIndex) => {
    const { categories, chunkIndexes, nonNumbers } = profile;
    if (chunkIndexes.length < MIN_CHUNKS) return [];
    const groups = categories ? [...categories.values()] : findAnomalousCells(profile, columnIndex === 0);
    const maxRareCount = Math.max(1, chunkIndexes.length * MAX_RARE_RATIO);
    return [...nonNumbers.values().take(MAX_PATTERNS), ...groups.filter(({ length }) => length <= maxRareCount)].map(
      (group) => ({
        relativeFrequency: (group.length * groups.length) / chunkIndexes.length,
        chunkIndexes: group.map((index) => chunkIndexes[index] as number),
      }),
    );
  });
  return interleaveRoundRobin(
    lists.sort((a, b) => a.relativeFrequency - b.relativeFrequency).map(({ chunkIndexes }) => chunkIndexes),
    CHUNKS_PER_RARE_VALUE,
  );
}

/**
 * Finds all chunks with a rare value in a column of levels or statuses, in any language. Returns none if they exceed
 * `maxChars` characters.
 */
export function findRareStatusChunks(profiles: ColumnProfile[], chunks: Chunk[], maxChars: number): number[] {
  const indexes = profiles.flatMap(({ categories, readings, chunkIndexes, values }) =>
    !categories || categories.size > MAX_STATUSES || readings.length > 0
      ? []
      : [...categories]
          .filter(([value, { length }]) => STATUS.test(value) && length <= values.length * MAX_RARE_STATUS_RATIO)
          .flatMap(([, positions]) => positions.map((position) => chunkIndexes[position] as number)),
  );
  return indexes.reduce((sum, index) => sum + (chunks[index] as Chunk).text.length, 0) <= maxChars ? indexes : [];
}
