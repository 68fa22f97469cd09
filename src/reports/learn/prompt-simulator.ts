// Converts each request's recorded usage to the usage that it would have had after the policy's changes. The recorded
// cache misses stay misses.
import { countSavedOldTokens, getPromptTokens, resizeUsage, type Savings } from '../../pricing/cost.ts';
import type { Usage } from '../../types/usage.ts';
import type { WindowSize } from './turn-sizes.ts';

/**
 * Assumed for a compaction, in the provider's tokens: the summary that it generates, and the recent messages or files
 * that the agent keeps beside it.
 */
const SUMMARY_TOKENS = 5000;
const KEPT_TOKENS = 20_000;
/** A request that reads less than this fraction of the previous prompt from the cache has missed it. */
const MIN_HIT_RATIO = 0.5;

export class PromptSimulator {
  /** The size of the last simulated prompt. */
  promptTokens = 0;
  readonly #size: WindowSize;
  #recordedUsage: Usage = {};
  /** The recorded tokens that compactions have removed, less the saved tokens that the agent has removed itself. */
  #offsetTokens = 0;
  #isCompacted = false;

  constructor(size: WindowSize) {
    this.#size = size;
  }

  /** `unchangedTokens` is the part of the history that stays cached, if the request has a checkpoint. */
  simulateRequest(usage: Usage, savings: Savings, unchangedTokens = Infinity): Usage {
    const previousTokens = getPromptTokens(this.#recordedUsage);
    // A smaller prompt means that the agent rewound or cleared its history. Assume that it removed saved tokens first.
    const removedTokens = Math.max(0, previousTokens - getPromptTokens(usage));
    this.#offsetTokens -= Math.min(removedTokens, Math.max(0, this.#countSavedOldTokens(savings)));
    this.#recordedUsage = usage;
    const { cacheReadTokens = 0, outputTokens } = usage;
    const isHit = cacheReadTokens > MIN_HIT_RATIO * previousTokens;
    return this.#createUsage(savings, { cacheReadTokens, outputTokens, isHit, unchangedTokens });
  }

  /** Simulates a request that follows the last one at once, and answers only retrieve calls. */
  simulateRetrieve(savings: Savings, unchangedTokens = Infinity): Usage {
    const cacheReadTokens = this.#usesCache() ? getPromptTokens(this.#recordedUsage) : 0;
    const outputTokens = savings.retrieveCallTokens * this.#size.tokenScale;
    return this.#createUsage(savings, { cacheReadTokens, outputTokens, isHit: cacheReadTokens > 0, unchangedTokens });
  }

  /** Replaces the history by a summary, and returns the usage of the request that generates it. */
  simulateCompaction(): Usage {
    const usage = resizeUsage(this.#recordedUsage, this.promptTokens, this.#usesCache() ? this.promptTokens : 0);
    this.#offsetTokens = getPromptTokens(this.#recordedUsage) - this.#size.prefixTokens - SUMMARY_TOKENS - KEPT_TOKENS;
    this.#isCompacted = true;
    return { ...usage, outputTokens: SUMMARY_TOKENS };
  }

  #usesCache(): boolean {
    return Boolean(this.#recordedUsage.cacheReadTokens || this.#recordedUsage.cacheWriteTokens);
  }

  #countSavedOldTokens(savings: Savings): number {
    return countSavedOldTokens(savings, this.#size.tokenScale) + this.#offsetTokens;
  }

  #createUsage(
    savings: Savings,
    request: { cacheReadTokens: number; outputTokens?: number; isHit: boolean; unchangedTokens: number },
  ): Usage {
    const { prefixTokens, tokenScale } = this.#size;
    const [recordedTokens, savedOldTokens] = [getPromptTokens(this.#recordedUsage), this.#countSavedOldTokens(savings)];
    this.promptTokens = Math.max(
      Math.min(recordedTokens, prefixTokens),
      recordedTokens - savedOldTokens - savings.savedNewTokens * tokenScale,
    );
    const readTokens = Math.max(
      Math.min(request.cacheReadTokens, prefixTokens),
      request.cacheReadTokens - (request.isHit ? savedOldTokens : Math.max(0, savedOldTokens)),
    );
    const cachedTokens = prefixTokens + (this.#isCompacted ? 0 : request.unchangedTokens);
    this.#isCompacted = false;
    const usage = resizeUsage(
      this.#recordedUsage,
      this.promptTokens,
      Math.min(readTokens, cachedTokens, this.promptTokens),
    );
    return { ...usage, outputTokens: request.outputTokens };
  }
}
