// Recognizes totals by arithmetic, so that their label may be in any language.
/** The relative error that rounding may cause between a total and the sum of its rows. */
const TOTAL_TOLERANCE = 0.03;
const MIN_SUMMED_ROWS = 8;
/** A grand total and a mean may follow the last subtotal. */
const MAX_TRAILING_NUMBERS = 2;

/** Returns the positions in `numbers` of subtotals, if nearly every number is in a run that ends with its sum. */
function findSubtotals(numbers: number[], minRunLength: number): number[] {
  const positions: number[] = [];
  let [sum, count] = [0, 0];
  for (let position = 0; position < numbers.length; position++) {
    const number = numbers[position] as number;
    if (count >= minRunLength && sum > 0 && Math.abs(number - sum) < sum * 1e-9) {
      positions.push(position);
      [sum, count] = [0, 0];
    } else {
      sum += number || 0;
      count++;
    }
  }
  return count <= MAX_TRAILING_NUMBERS && positions.length <= numbers.length / 4 ? positions : [];
}

/** Returns the positions in `numbers` of subtotals, and of a first or last number that is the sum of the others. */
export function findSums(numbers: number[]): number[] {
  // Small numbers may equal the sum of the two before them by chance, so longer runs are tried first.
  const subtotals = [3, 2].map((length) => findSubtotals(numbers, length)).find(({ length }) => length > 0) ?? [];
  const sum =
    numbers.reduce((total, number) => total + (number || 0), 0) -
    subtotals.reduce((total, position) => total + (numbers[position] as number), 0);
  const isTotal = (position: number) => {
    const number = numbers[position] as number;
    return Math.abs(sum - 2 * number) < number * TOTAL_TOLERANCE;
  };
  const hasEnoughTerms = numbers
    .values()
    .filter((number) => number > 0)
    .drop(MIN_SUMMED_ROWS)
    .some(Boolean);
  return hasEnoughTerms ? [...subtotals, ...[0, numbers.length - 2, numbers.length - 1].filter(isTotal)] : [];
}
