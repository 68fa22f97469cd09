import { sumNumbers } from '../format-numbers.ts';

/** Returns each value's percentage of the sum, to one decimal. They add up to 100, by the largest remainder method. */
export function distributePercentages(values: number[]): number[] {
  const total = sumNumbers(values);
  if (total <= 0) return [];
  const shares = values
    .map((value) => (1000 * value) / total)
    .map((tenths) => ({ tenths: Math.floor(tenths), remainder: tenths % 1 }));
  const missingTenths = 1000 - sumNumbers(shares.map(({ tenths }) => tenths));
  for (const share of shares.toSorted((a, b) => b.remainder - a.remainder).slice(0, missingTenths)) share.tenths++;
  return shares.map(({ tenths }) => tenths / 10);
}
