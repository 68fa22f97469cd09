// Tracks the return on added cache breakpoints. A cache write costs extra, and pays off only if a later request reads
// it. That never happens for an application whose prompt starts with a timestamp, whose history is a sliding window, or
// whose loops end after one call. When the provider's usage shows this, its breakpoints are paused for `PAUSE_MS`.
import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Usage } from '../types/usage.ts';
import type { ParsedRequest } from './parse-request.ts';

/** Fractions of the price of uncached input. */
const [WRITE_SURCHARGE, READ_DISCOUNT] = [0.25, 0.9];
const LOSSES_TO_PAUSE = 3;
const PAUSE_MS = 30 * 60_000;
const MAX_CACHE_ENTRIES = 4096;

/** Consecutive requests with a net loss, by application and by stage of the loop. */
const consecutiveLossCounts = new LRUCache<string, number>({ max: MAX_CACHE_ENTRIES, ttl: PAUSE_MS });

export interface CacheRoiTracker {
  isPaused: boolean;
  /** Records the usage of a request to which breakpoints were added. */
  recordUsage(usage: Usage): void;
}

/** An application is identified by `scope`, its model and its tool names. */
export function trackCacheRoi(
  { toolNames, conversation: { model, entries } }: ParsedRequest,
  scope: string,
): CacheRoiTracker {
  const applicationKey = hash('sha1', `${scope} ${model} ${toolNames}`);
  const [firstTurnKey, laterTurnsKey] = [`${applicationKey} start`, `${applicationKey} later`];
  const firstResultIndex = entries.findIndex(({ kind }) => kind === 'result');
  const hasLoopContinued =
    firstResultIndex >= 0 && firstResultIndex < entries.findLastIndex(({ kind }) => kind === 'assistant');
  // A loop's first cache write counts as a loss only until some loop continues and reads it.
  if (hasLoopContinued) consecutiveLossCounts.delete(firstTurnKey);
  const stageKey = hasLoopContinued ? laterTurnsKey : firstTurnKey;
  return {
    isPaused: [stageKey, laterTurnsKey].some((key) => (consecutiveLossCounts.get(key) ?? 0) >= LOSSES_TO_PAUSE),
    recordUsage({ cacheReadTokens = 0, cacheWriteTokens = 0 }) {
      const gain = cacheReadTokens * READ_DISCOUNT - cacheWriteTokens * WRITE_SURCHARGE;
      if (gain < 0) consecutiveLossCounts.set(stageKey, (consecutiveLossCounts.get(stageKey) ?? 0) + 1);
      else if (gain > 0) consecutiveLossCounts.delete(stageKey);
    },
  };
}
