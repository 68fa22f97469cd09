/** Token counts as the provider reported them. `inputTokens` excludes cache reads and cache writes. */
export interface Usage {
  inputTokens?: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  /** The part of `cacheWriteTokens` that was written with a one-hour lifetime. */
  cacheWrite1hTokens?: number;
  outputTokens?: number;
}
