// Computes column statistics: the range of a numeric column, and the value distribution of a categorical one.

import type { Column } from './chunk.ts';
import { parseQuantities } from './parse-quantities.ts';
import { takeWithinChars } from './take-within-chars.ts';

const MIN_VALUES = 4;
const MAX_COLUMNS = 80;
const MIN_NUMERIC_RATIO = 0.7;
const MAX_CATEGORIES = 24;
const MAX_DESCRIBED_VALUES = 8;
const MAX_DESCRIBED_NON_NUMBERS = 4;
const MAX_DESCRIBED_CHARS = 40;

export interface ColumnProfile extends Column {
  /** The sort keys of `values` under each plausible notation. Empty unless the column is numeric and not constant. */
  readings: number[][];
  /** Maps each value of a numeric column that is not a number to its indexes in `values`. */
  nonNumbers: Map<string, number[]>;
  /** Set if the column has few distinct values. Maps each value to its indexes in `values`. */
  categories?: Map<string, number[]>;
}

function profileNumbers(values: string[]): Pick<ColumnProfile, 'readings' | 'nonNumbers'> {
  const readings = parseQuantities(values);
  const [numbers = []] = readings;
  const nonNumbers = new Map<string, number[]>();
  let [numberCount, firstNumber, isConstant] = [0, 0, true];
  numbers.forEach((number, index) => {
    if (Number.isNaN(number)) nonNumbers.getOrInsert(values[index] as string, []).push(index);
    else if (numberCount++ === 0) firstNumber = number;
    else isConstant &&= number === firstNumber;
  });
  const isNumeric = numberCount >= values.length * MIN_NUMERIC_RATIO || nonNumbers.size <= MAX_DESCRIBED_NON_NUMBERS;
  return isNumeric && !isConstant ? { readings, nonNumbers } : { readings: [], nonNumbers: new Map() };
}

function groupByCategory(values: string[]): Map<string, number[]> | undefined {
  const maxCategories = Math.min(MAX_CATEGORIES, Math.max(2, values.length / 4));
  const categories = new Map<string, number[]>();
  for (let index = 0; index < values.length; index++) {
    const value = values[index] as string;
    if (!categories.get(value)?.push(index) && categories.set(value, [index]).size > maxCategories) return undefined;
  }
  return categories;
}

export function profileColumns(columns: Iterable<Column>): ColumnProfile[] {
  return [...columns]
    .filter(({ values }) => values.length >= MIN_VALUES)
    .sort((a, b) => b.values.length - a.values.length)
    .slice(0, MAX_COLUMNS)
    .map((column) => ({
      ...column,
      ...profileNumbers(column.values),
      categories: groupByCategory(column.values),
    }));
}

/**
 * Returns the indexes of the `count` largest (`sign` 1) or smallest (`sign` -1) of `numbers`, among those that pass
 * `isEligible`.
 */
export function findExtremeIndexes(
  numbers: number[],
  sign: number,
  count: number,
  isEligible?: (index: number) => unknown,
): number[] {
  const best: number[] = [];
  const getSignedValue = (index: number) => (numbers[index] as number) * sign;
  for (let index = 0; index < numbers.length; index++) {
    const value = getSignedValue(index);
    if (Number.isNaN(value) || (best.length === count && value <= getSignedValue(best[count - 1] as number))) continue;
    if (isEligible && !isEligible(index)) continue;
    best.splice(best.findLastIndex((other) => getSignedValue(other) >= value) + 1, 0, index);
    if (best.length > count) best.pop();
  }
  return best;
}

function describeValueCounts(groups: Map<string, number[]>, maxValues: number): string | undefined {
  if (groups.size > maxValues || groups.keys().some((value) => value.length > MAX_DESCRIBED_CHARS)) return undefined;
  const formatValue = (value: string) => (/[,;] |^\s|\s$/.test(value) ? `"${value}"` : value || '(empty)');
  return Array.from(groups, ([value, indexes]) => `${formatValue(value)} ×${indexes.length}`).join(', ');
}

/** Returns undefined unless all `readings` have the same minimum and maximum, and compare them exactly. */
function describeRange(values: string[], readings: number[][]): string | undefined {
  const ranges = new Set(
    readings.map((numbers) => {
      const indexes = [-1, 1].map((sign) => findExtremeIndexes(numbers, sign, 1)[0] as number);
      const isExact = indexes.every((index) => Math.abs(numbers[index] as number) <= Number.MAX_SAFE_INTEGER);
      return isExact ? indexes.map((index) => values[index]).join(' to ') : undefined;
    }),
  );
  return ranges.size === 1 ? [...ranges][0] : undefined;
}

/** Describes a column whose units are ambiguous together, such as `900m` and `8`, by one range per unit. */
function describeRangesByUnit(values: string[]): string | undefined {
  const groups = [...Map.groupBy(values, (value) => value.replace(/[\d.]+/, '')).values()];
  if (groups.length < 2 || groups.length > MAX_DESCRIBED_NON_NUMBERS) return undefined;
  const descriptions = groups.map((group) => {
    if (new Set(group).size === 1) return `${group[0] || '(empty)'} ×${group.length}`;
    const readings = parseQuantities(group);
    const range = !readings[0]?.some(Number.isNaN) && describeRange(group, readings);
    return range && `${group.length} values from ${range}`;
  });
  return descriptions.every(Boolean) ? descriptions.join(', and ') : undefined;
}

function describeValues(profile: ColumnProfile): string | undefined {
  const { values, readings, categories, nonNumbers } = profile;
  const range = describeRange(values, readings);
  const isAmbiguous = readings.length > 1 && !range;
  const description =
    (categories && describeValueCounts(categories, isAmbiguous ? MAX_CATEGORIES : MAX_DESCRIBED_VALUES)) ??
    (isAmbiguous ? describeRangesByUnit(values) : undefined);
  if (description) return description;
  if (nonNumbers.size === 0) return range;
  const otherCount = nonNumbers.values().reduce((sum, { length }) => sum + length, 0);
  const others = describeValueCounts(nonNumbers, MAX_DESCRIBED_NON_NUMBERS) ?? `${otherCount} other values`;
  return `${values.length - otherCount} values${range ? ` from ${range}` : ''}, and ${others}`;
}

/**
 * Describes value ranges and counts over all `chunkCount` chunks, including omitted ones, in about `maxChars`
 * characters. Each description accounts for every value of its column.
 */
export function describeColumns(profiles: ColumnProfile[], chunkCount: number, maxChars: number): string {
  const descriptions = profiles.flatMap((profile) => {
    const description = describeValues(profile);
    if (!description) return [];
    const presentCount = profile.chunkIndexes.filter((chunkIndex, index, all) => chunkIndex !== all[index - 1]).length;
    return `${profile.name}${presentCount < chunkCount ? ` (in ${presentCount})` : ''}: ${description}`;
  });
  return takeWithinChars(descriptions, maxChars).join('; ');
}
