// Simulates Anthropic's prompt cache and thinking check for the requests of one conversation.
import type { Usage } from '../../src/types/usage.ts';
import { type Block, getBlockText, getPromptBlocks, type ModelRequest, SIGNATURE_CHARS_PER_TOKEN } from './messages.ts';

/** How far before a breakpoint the provider looks for a cached prefix. */
const LOOKBACK_BLOCK_COUNT = 20;
const MAX_BREAKPOINT_COUNT = 4;
const CACHE_TTL_MS = { '5m': 300_000, '1h': 3_600_000 };
/** The tokens that the provider adds around a block, by block type. */
const FRAMING_TOKENS: Record<string, number> = { tool_use: 40, tool_result: 15 };
const DEFAULT_FRAMING_TOKENS = 3;

/** A prefix of the previous request, which ends with the block that has `text`. */
interface Prefix {
  text: string;
  tokenCount: number;
  expiresAtMs: number;
}

/** What a thinking block followed when it was generated. */
interface ThinkingBinding {
  /** The number of earlier blocks that are not thinking. */
  offset: number;
  previousSignature: string | undefined;
}

export interface SimulatedResponse {
  usage: Usage;
  hasChangedHistory: boolean;
  /** Whether the provider would answer with HTTP 400. */
  isRejected: boolean;
}

const isThinking = ({ type }: Block) => type === 'thinking';

function countCommonItems(previousTexts: string[], texts: string[]): number {
  const changedIndex = previousTexts.findIndex((text, index) => text !== texts[index]);
  return changedIndex < 0 ? previousTexts.length : changedIndex;
}

export class ProviderSimulator {
  readonly #countTokens: (text: string) => number;
  readonly #prefixes: Prefix[] = [];
  readonly #bindings = new Map<string | undefined, ThinkingBinding>();
  #textsWithoutThinking: string[] = [];
  #lastSignature: string | undefined;

  /** `countTokens` returns the model's token count. */
  constructor(countTokens: (text: string) => number) {
    this.#countTokens = countTokens;
  }

  simulateRequest(request: ModelRequest, nowMs: number): SimulatedResponse {
    const blocks = getPromptBlocks(request);
    const texts = blocks.map(getBlockText);
    const hasChangedHistory = this.#updatePrefixes(blocks, texts);
    const breakpoints = this.#prefixes.flatMap((prefix, index) => {
      const cacheControl = blocks[index]?.cache_control;
      return cacheControl ? { index, prefix, ttl: cacheControl.ttl ?? '5m' } : [];
    });
    const hit = this.#prefixes.findLast(
      ({ expiresAtMs }, index) =>
        expiresAtMs > nowMs &&
        breakpoints.some((breakpoint) => index <= breakpoint.index && breakpoint.index - index < LOOKBACK_BLOCK_COUNT),
    );
    for (const { prefix, ttl } of breakpoints) prefix.expiresAtMs = nowMs + CACHE_TTL_MS[ttl];

    const cacheReadTokens = hit?.tokenCount ?? 0;
    const countWrittenTokens = (end?: { prefix: Prefix }) =>
      Math.max(0, (end?.prefix.tokenCount ?? 0) - cacheReadTokens);
    const cacheWriteTokens = countWrittenTokens(breakpoints.at(-1));
    const hasValidBreakpoints =
      breakpoints.length <= MAX_BREAKPOINT_COUNT &&
      !breakpoints.some(({ ttl }, index) => ttl === '1h' && breakpoints[index - 1]?.ttl === '5m');
    return {
      usage: {
        inputTokens: (this.#prefixes.at(-1)?.tokenCount ?? 0) - cacheReadTokens - cacheWriteTokens,
        cacheReadTokens,
        cacheWriteTokens,
        cacheWrite1hTokens: countWrittenTokens(breakpoints.findLast(({ ttl }) => ttl === '1h')),
      },
      hasChangedHistory,
      isRejected: !this.#verifyThinking(blocks, texts) || !hasValidBreakpoints,
    };
  }

  /** Binds the thinking in `reply` to the latest request. */
  bindReply(reply: Block[]): void {
    let offset = this.#textsWithoutThinking.length;
    for (const block of reply) {
      if (isThinking(block)) {
        this.#bindings.set(block.signature, { offset, previousSignature: this.#lastSignature });
        this.#lastSignature = block.signature;
      } else offset++;
    }
  }

  /** Returns true if `texts` do not start with those of the previous request. */
  #updatePrefixes(blocks: Block[], texts: string[]): boolean {
    const commonCount = countCommonItems(
      this.#prefixes.map(({ text }) => text),
      texts,
    );
    const hasChanged = this.#prefixes.splice(commonCount).length > 0;
    for (const [offset, text] of texts.slice(commonCount).entries()) {
      const type = blocks[commonCount + offset]?.type ?? '';
      const blockTokens =
        type === 'thinking'
          ? Math.round(text.length / SIGNATURE_CHARS_PER_TOKEN)
          : this.#countTokens(text) + (FRAMING_TOKENS[type] ?? DEFAULT_FRAMING_TOKENS);
      this.#prefixes.push({ text, tokenCount: (this.#prefixes.at(-1)?.tokenCount ?? 0) + blockTokens, expiresAtMs: 0 });
    }
    return hasChanged;
  }

  /** Returns true if each thinking block follows unchanged content, with no thinking removed after the first one kept. */
  #verifyThinking(blocks: Block[], texts: string[]): boolean {
    const textsWithoutThinking = texts.filter((_, index) => blocks[index]?.type !== 'thinking');
    const commonCount = countCommonItems(this.#textsWithoutThinking, textsWithoutThinking);
    if (commonCount < this.#textsWithoutThinking.length)
      for (const [signature, { offset }] of this.#bindings) if (offset > commonCount) this.#bindings.delete(signature);
    [this.#textsWithoutThinking, this.#lastSignature] = [textsWithoutThinking, undefined];

    let isValid = true;
    for (const { signature } of blocks.filter(isThinking)) {
      const binding = this.#bindings.get(signature);
      isValid &&= binding !== undefined && [undefined, binding.previousSignature].includes(this.#lastSignature);
      this.#lastSignature = signature;
    }
    return isValid;
  }
}
