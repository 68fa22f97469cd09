/** Providers cache in blocks, so a smaller shortfall in cache reads does not count as a miss. */
const CACHE_MISS_THRESHOLD = { tokens: 2048, ratio: 0.2 };

/** Returns how much of the previous prompt a request did not read from the cache, or 0 if it had no cache miss. */
export function countMissedTokens(previousPromptTokens: number, promptTokens: number, cacheReadTokens: number): number {
  const cacheableTokens = Math.min(previousPromptTokens, promptTokens);
  const tokens = cacheableTokens - cacheReadTokens;
  return tokens < Math.max(CACHE_MISS_THRESHOLD.tokens, CACHE_MISS_THRESHOLD.ratio * cacheableTokens) ? 0 : tokens;
}
