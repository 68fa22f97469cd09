/** Position keys in ascending order, with a parallel array of weights. */
export interface Postings {
  positionKeys: number[];
  weights: number[];
}

/** Returns the weight of `positionKey`, or 0 if it is not in the postings. */
export function getPostingWeight({ positionKeys, weights }: Postings, positionKey: number): number {
  let [low, high] = [0, positionKeys.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((positionKeys[middle] as number) < positionKey) low = middle + 1;
    else high = middle;
  }
  return positionKeys[low] === positionKey ? (weights[low] as number) : 0;
}

/** Returns the union of `a` and `b`, summing the weights of keys that are in both. */
export function mergePostings(a: Postings, b: Postings): Postings {
  const merged: Postings = { positionKeys: [], weights: [] };
  for (let i = 0, j = 0; i < a.positionKeys.length || j < b.positionKeys.length;) {
    const keyA = i < a.positionKeys.length ? (a.positionKeys[i] as number) : Number.POSITIVE_INFINITY;
    const keyB = j < b.positionKeys.length ? (b.positionKeys[j] as number) : Number.POSITIVE_INFINITY;
    merged.positionKeys.push(Math.min(keyA, keyB));
    merged.weights.push(
      (keyA <= keyB ? (a.weights[i++] as number) : 0) + (keyB <= keyA ? (b.weights[j++] as number) : 0),
    );
  }
  return merged;
}

/**
 * Returns the indexes of the `count` highest `scores` in descending order, without a full sort. Ties go to the higher
 * index.
 */
export function selectTopIndexes(scores: ArrayLike<number>, count: number): number[] {
  const topIndexes: number[] = [];
  let threshold = Number.NEGATIVE_INFINITY;
  const keepTopIndexes = () =>
    topIndexes.sort((a, b) => (scores[b] as number) - (scores[a] as number) || b - a).splice(count);
  for (let index = scores.length - 1; index >= 0; index--) {
    if ((scores[index] as number) > threshold && topIndexes.push(index) >= 2 * count) {
      keepTopIndexes();
      threshold = scores[topIndexes.at(-1) as number] as number;
    }
  }
  keepTopIndexes();
  return topIndexes;
}
