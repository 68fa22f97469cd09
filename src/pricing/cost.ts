// The cost model behind the "Savings are net" invariant: what a request cost, and what it would have cost without
// caveman.
import type { RequestSavings } from '../store/requests.ts';
import type { Usage } from '../types/usage.ts';

/** The price of one token of each kind. */
export interface Rates {
  input: number;
  cacheRead: number;
  /** For the provider's default cache lifetime. */
  cacheWrite: number;
  cacheWrite1h: number;
  output: number;
}

/**
 * Rates relative to one uncached input token. They weight the usage of a model without prices, and never yield an
 * amount of money.
 */
export const DEFAULT_RATES: Rates = { input: 1, cacheRead: 0.1, cacheWrite: 1.25, cacheWrite1h: 2, output: 5 };

export const scaleRates = (rates: Rates, factor: number): Rates => ({
  input: rates.input * factor,
  cacheRead: rates.cacheRead * factor,
  cacheWrite: rates.cacheWrite * factor,
  cacheWrite1h: rates.cacheWrite1h * factor,
  output: rates.output * factor,
});

export type Savings = Pick<
  RequestSavings,
  'savedNewTokens' | 'savedOldTokens' | 'retrieveCallTokens' | 'onlyRetrieves' | 'checkpoint'
>;

export interface Cost {
  input: number;
  output: number;
  /** What the input would have cost without caveman. */
  baselineInput: number;
  /** Net of markers, retrieved text, retrieve calls, the tool's definition and `rewrite`. It may be negative. */
  saved: number;
  /** What a checkpoint added to `input`, by turning cache reads into writes. */
  rewrite: number;
}

export interface CostOptions {
  /** True if the usage is that of the modified request. If it is false, the saving is a potential one. */
  isApplied: boolean;
  /** Converts estimated tokens to the provider's tokens. */
  tokenScale: number;
}

export const getPromptTokens = ({ inputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0 }: Usage): number =>
  inputTokens + cacheReadTokens + cacheWriteTokens;

export function computeUsageCost(usage: Usage, rates: Rates): Pick<Cost, 'input' | 'output'> {
  const {
    inputTokens = 0,
    cacheReadTokens = 0,
    cacheWriteTokens = 0,
    cacheWrite1hTokens = 0,
    outputTokens = 0,
  } = usage;
  const writeCost =
    cacheWriteTokens * rates.cacheWrite +
    Math.min(cacheWrite1hTokens, cacheWriteTokens) * (rates.cacheWrite1h - rates.cacheWrite);
  return {
    input: inputTokens * rates.input + cacheReadTokens * rates.cacheRead + writeCost,
    output: outputTokens * rates.output,
  };
}

/**
 * Returns the price of one additional token in this request: `newTokenRate` for text that the model receives for the
 * first time, and `oldTokenRate` for earlier text. The provider's cache discount is never counted as a saving, so any
 * cache hit prices earlier text as a cache read.
 */
export function computeMarginalRates(usage: Usage, rates: Rates): { newTokenRate: number; oldTokenRate: number } {
  const { inputTokens = 0, cacheWriteTokens = 0, cacheWrite1hTokens, cacheReadTokens = 0 } = usage;
  const uncachedTokens = inputTokens + cacheWriteTokens;
  const newTokenRate = uncachedTokens
    ? computeUsageCost({ inputTokens, cacheWriteTokens, cacheWrite1hTokens }, rates).input / uncachedTokens
    : rates.cacheRead;
  return { newTokenRate, oldTokenRate: cacheReadTokens ? rates.cacheRead : newTokenRate };
}

/** Returns `usage` for a prompt of another size. Its uncached tokens keep their proportions of input and cache writes. */
export function resizeUsage(usage: Usage, promptTokens: number, cacheReadTokens: number): Usage {
  const { inputTokens = 0, cacheWriteTokens = 0, cacheWrite1hTokens = 0, outputTokens } = usage;
  const uncachedTokens = Math.max(0, promptTokens - cacheReadTokens);
  const factor = uncachedTokens / (inputTokens + cacheWriteTokens || 1);
  return {
    inputTokens: uncachedTokens - cacheWriteTokens * factor,
    cacheReadTokens,
    cacheWriteTokens: cacheWriteTokens * factor,
    cacheWrite1hTokens: cacheWrite1hTokens * factor,
    outputTokens,
  };
}

type TokenSavings = Pick<Savings, 'savedNewTokens' | 'savedOldTokens' | 'checkpoint'>;

/** Returns the provider's tokens that are missing from the earlier part of the prompt. */
export const countSavedOldTokens = ({ savedOldTokens, checkpoint }: TokenSavings, tokenScale: number): number =>
  (savedOldTokens + (checkpoint?.savedResultTokens ?? 0)) * tokenScale + (checkpoint?.savedThinkingTokens ?? 0);

/** Returns true if the unmodified history would have been read from the cache. At a checkpoint, usage does not show it. */
const isHistoryCached = ({ cacheReadTokens, checkpoint }: Usage & TokenSavings): boolean =>
  Boolean(checkpoint?.rewrittenTokens || (cacheReadTokens && checkpoint?.cause !== 'expired'));

/** Returns the usage that the modified `request` would have had without caveman. */
export function restoreBaselineUsage(request: Usage & TokenSavings, tokenScale: number): Usage {
  const savedOldTokens = countSavedOldTokens(request, tokenScale);
  const promptTokens = Math.max(0, getPromptTokens(request) + savedOldTokens + request.savedNewTokens * tokenScale);
  const missingReadTokens = isHistoryCached(request) ? savedOldTokens + (request.checkpoint?.rewrittenTokens ?? 0) : 0;
  return resizeUsage(
    request,
    promptTokens,
    Math.min(promptTokens, Math.max(0, (request.cacheReadTokens ?? 0) + missingReadTokens)),
  );
}

export function computeRequestCost(
  request: Usage & Savings,
  rates: Rates,
  { isApplied, tokenScale }: CostOptions,
): Cost {
  const { input, output } = computeUsageCost(request, rates);
  const { newTokenRate, oldTokenRate } = computeMarginalRates(request, rates);
  const savedNewTokens = request.savedNewTokens * tokenScale;
  const retrieveCallCost = request.retrieveCallTokens * tokenScale * rates.output;
  const rewrite = (request.checkpoint?.rewrittenTokens ?? 0) * (newTokenRate - rates.cacheRead);
  if (request.onlyRetrieves) {
    // The entire request is overhead, and the retrieved text cannot be a cache read, whatever a gateway reports.
    const minInputCost = getPromptTokens(request) * oldTokenRate - savedNewTokens * (newTokenRate - oldTokenRate);
    return { input, output, baselineInput: 0, saved: -Math.max(input, minInputCost) - retrieveCallCost, rewrite };
  }
  const historyRate = isHistoryCached(request) ? rates.cacheRead : newTokenRate;
  const inputSaving = savedNewTokens * newTokenRate + countSavedOldTokens(request, tokenScale) * historyRate - rewrite;
  return {
    input,
    output,
    baselineInput: isApplied ? input + inputSaving : input,
    saved: inputSaving - retrieveCallCost,
    rewrite,
  };
}

/** Returns the net saving of `request` in the provider's input tokens, unweighted by price. */
export const computeSavedTokens = (request: Usage & Savings, tokenScale: number): number =>
  request.onlyRetrieves && getPromptTokens(request) > 0
    ? -getPromptTokens(request)
    : request.savedNewTokens * tokenScale + countSavedOldTokens(request, tokenScale);
