/**
 * Returns a 52-bit hash of `text`, built from two FNV-1a-style halves. Loading node:crypto would take a tenth of a
 * hook's run time.
 */
export function computeDigest(text: string): number {
  let low = 0x811c9dc5;
  let high = text.length;
  for (let index = 0; index < text.length; index++) {
    low = Math.imul(low ^ text.charCodeAt(index), 0x01000193);
    high = Math.imul(high ^ (high >>> 15) ^ low, 0x2c1b3c6d);
  }
  return (high >>> 12) * 2 ** 32 + (low >>> 0);
}
