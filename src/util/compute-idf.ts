/**
 * Returns the BM25 inverse document frequency of a term that occurs in `documentFrequency` of `documentCount`
 * documents. It is close to 0 for a term that occurs in all of them.
 */
export const computeIdf = (documentFrequency: number, documentCount: number): number =>
  Math.log(1 + (documentCount - documentFrequency + 0.5) / (documentFrequency + 0.5));
