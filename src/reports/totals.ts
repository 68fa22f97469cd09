// Aggregates requests. Provider-reported usage is kept separate from estimates, and record mode from actual savings.

import {
  type Cost,
  type CostOptions,
  computeRequestCost,
  computeSavedTokens,
  getPromptTokens,
} from '../pricing/cost.ts';
import { getModelProfile } from '../pricing/model-profile.ts';
import { getRelativeRates, loadPrices, type PriceLookup, type PriceSettings } from '../pricing/prices.ts';
import { type RequestRecord, readRequests } from '../store/requests.ts';
import type { Store } from '../store/store.ts';
import type { Usage } from '../types/usage.ts';
import { computePercent, roundNumber, sumNumbers } from './format-numbers.ts';

export interface Saving {
  requests: number;
  unpricedRequests: number;
  /** Requests under a subscription login. Their amounts of money are values at list prices, and were not billed. */
  subscriptionRequests: number;
  /** The provider's input tokens, counted once for every request that would have contained them. */
  tokens: number;
  /** `tokens` as a percentage of the input tokens without caveman. */
  contextPct: number | null;
  /** At list prices, for the priced requests. Null when there is none. */
  usd: number | null;
  /** What the priced requests would have cost without caveman, including output. */
  withoutUsd: number | null;
  /**
   * The saving as a percentage of the input bill, and of the total bill including output. Null if the provider reported
   * no usage.
   */
  billPct: number | null;
  wholeBillPct: number | null;
}

export interface CheckpointTotals {
  made: number;
  /** Checkpoints that the provider rejected. They are not in `made`. */
  withdrawn: number;
  evictedResults: number;
  /** Tokens that were written to the cache again because of a checkpoint. Savings are net of their cost. */
  rewrittenTokens: number;
  rewriteUsd: number | null;
}

export interface Totals {
  requests: number;
  subscriptionRequests: number;
  /** Requests that the provider rejected or never answered. They are excluded from every other figure. */
  failedRequests: number;
  /** Requests in which a new result was compressed, or in record mode would have been. */
  changedRequests: number;
  reported: Required<Usage> & { cacheHitPct: number | null; requestsWithoutUsage: number };
  estimated: {
    spentUsd: number | null;
    unpricedRequests: number;
    unpricedModels: string[];
    saved: Saving | null;
    /** For the requests in record mode. */
    wouldSave: Saving | null;
  };
  checkpoints: CheckpointTotals;
  /** The number of tool results, by reason. */
  reasons: Record<string, number>;
  retrieves: number;
  /** Retrieves per 100 results with omitted text, evicted ones included. */
  retrievePct: number | null;
  /** The number of retrieves, by the format of the retrieved result. */
  retrieved: Record<string, number>;
}

export type BillableRequest = Omit<RequestRecord, 'run' | 'session' | 'agent'>;

/** A request with its cost, computed once for all the totals that include it. */
export interface PricedRequest {
  request: BillableRequest;
  savedTokens: number;
  /** The size of the prompt without caveman. */
  baselineTokens: number;
  /** Absent for an unknown model. */
  usd?: Cost;
  /** In uncached input tokens. Absent when the provider reported no usage. */
  weighted?: Cost;
}

export function priceRequest(
  request: BillableRequest,
  prices: PriceLookup,
  options: CostOptions = {
    isApplied: request.mode !== 'record',
    tokenScale: getModelProfile(request.model).tokenScale,
  },
): PricedRequest {
  const [promptTokenCount, savedTokens] = [getPromptTokens(request), computeSavedTokens(request, options.tokenScale)];
  if (promptTokenCount === 0) return { request, savedTokens, baselineTokens: 0 };
  const rates = prices(request, promptTokenCount);
  return {
    request,
    savedTokens,
    baselineTokens: promptTokenCount + (options.isApplied || request.onlyRetrieves ? savedTokens : 0),
    weighted: computeRequestCost(request, getRelativeRates(request.model, rates), options),
    usd: rates && computeRequestCost(request, rates, options),
  };
}

export const isSuccessful = ({ status }: BillableRequest): boolean => status >= 200 && status < 300;

export const createEmptyUsage = () => ({
  inputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  cacheWrite1hTokens: 0,
  outputTokens: 0,
});

export function addUsage(sum: Required<Usage>, increment: Usage): void {
  sum.inputTokens += increment.inputTokens ?? 0;
  sum.cacheReadTokens += increment.cacheReadTokens ?? 0;
  sum.cacheWriteTokens += increment.cacheWriteTokens ?? 0;
  sum.cacheWrite1hTokens += increment.cacheWrite1hTokens ?? 0;
  sum.outputTokens += increment.outputTokens ?? 0;
}

export function addCounts(sums: Record<string, number>, increment: Record<string, number>): void {
  for (const name in increment) sums[name] = (sums[name] ?? 0) + (increment[name] ?? 0);
}

function addCost(sum: Cost, increment: Cost): void {
  sum.input += increment.input;
  sum.output += increment.output;
  sum.baselineInput += increment.baselineInput;
  sum.saved += increment.saved;
  sum.rewrite += increment.rewrite;
}

const createEmptyCost = (): Cost => ({ input: 0, output: 0, baselineInput: 0, saved: 0, rewrite: 0 });
const createEmptySubtotal = () => ({
  requests: 0,
  priced: 0,
  unpriced: 0,
  subscriptionRequests: 0,
  tokens: 0,
  /** `saved` covers only the requests with usage, as `baseline` does. */
  context: { saved: 0, baseline: 0 },
  usd: createEmptyCost(),
  weighted: createEmptyCost(),
});
type Subtotal = ReturnType<typeof createEmptySubtotal>;

function addSubtotal(sum: Subtotal, increment: Subtotal): void {
  if (increment.requests === 0) return;
  for (const name of ['requests', 'priced', 'unpriced', 'subscriptionRequests', 'tokens'] as const)
    sum[name] += increment[name];
  addCounts(sum.context, increment.context);
  addCost(sum.usd, increment.usd);
  addCost(sum.weighted, increment.weighted);
}

function computeSaving(subtotal: Subtotal): Saving | null {
  const { requests, priced, unpriced, subscriptionRequests, tokens, context, usd, weighted } = subtotal;
  if (requests === 0) return null;
  const { saved, baselineInput, output } = unpriced || usd.baselineInput === 0 ? weighted : usd;
  return {
    requests,
    unpricedRequests: unpriced,
    subscriptionRequests,
    tokens: Math.round(tokens),
    contextPct: computePercent(context.saved, context.baseline),
    usd: priced ? roundNumber(usd.saved, 6) : null,
    withoutUsd: priced ? roundNumber(usd.baselineInput + usd.output, 6) : null,
    billPct: computePercent(saved, baselineInput),
    wholeBillPct: computePercent(saved, baselineInput + output),
  };
}

export class TotalsAccumulator {
  readonly #usage = createEmptyUsage();
  readonly #applied = createEmptySubtotal();
  readonly #recorded = createEmptySubtotal();
  readonly #unpricedModels = new Set<string>();
  readonly #reasons: Record<string, number> = {};
  readonly #retrieved: Record<string, number> = {};
  readonly #checkpoints = { made: 0, withdrawn: 0, evictedResults: 0, rewrittenTokens: 0 };
  #failedCount = 0;
  #changedCount = 0;

  add({ request, savedTokens, baselineTokens, usd, weighted }: PricedRequest): void {
    const { checkpoint } = request;
    if (checkpoint?.isWithdrawn) this.#checkpoints.withdrawn++;
    if (!isSuccessful(request)) {
      this.#failedCount++;
      return;
    }
    const subtotal = request.mode === 'record' ? this.#recorded : this.#applied;
    addUsage(this.#usage, request);
    addCounts(this.#reasons, request.reasons);
    addCounts(this.#retrieved, request.retrieved);
    if (request.savedNewTokens > 0 || request.reasons.shortened) this.#changedCount++;
    subtotal.requests++;
    if (request.isSubscription) subtotal.subscriptionRequests++;
    subtotal.tokens += savedTokens;
    if (checkpoint?.cause && !checkpoint.isWithdrawn) {
      this.#checkpoints.made++;
      this.#checkpoints.evictedResults += checkpoint.evictedResults;
      this.#checkpoints.rewrittenTokens += Math.round(checkpoint.rewrittenTokens);
    }

    if (!weighted) return;
    subtotal.context.saved += savedTokens;
    subtotal.context.baseline += baselineTokens;
    addCost(subtotal.weighted, weighted);
    if (usd) addCost(subtotal.usd, usd);
    else this.#unpricedModels.add(request.model);
    subtotal[usd ? 'priced' : 'unpriced']++;
  }

  /** Adds every request that `other` has accumulated. */
  merge(other: TotalsAccumulator): void {
    addUsage(this.#usage, other.#usage);
    addSubtotal(this.#applied, other.#applied);
    addSubtotal(this.#recorded, other.#recorded);
    for (const model of other.#unpricedModels) this.#unpricedModels.add(model);
    addCounts(this.#reasons, other.#reasons);
    addCounts(this.#retrieved, other.#retrieved);
    addCounts(this.#checkpoints, other.#checkpoints);
    this.#failedCount += other.#failedCount;
    this.#changedCount += other.#changedCount;
  }

  get totals(): Totals {
    const sumSubtotals = (getValue: (subtotal: Subtotal) => number) =>
      getValue(this.#applied) + getValue(this.#recorded);
    const spentUsd = sumSubtotals(({ usd }) => usd.input + usd.output);
    const retrieves = sumNumbers(Object.values(this.#retrieved));
    return {
      requests: sumSubtotals(({ requests }) => requests),
      subscriptionRequests: sumSubtotals(({ subscriptionRequests }) => subscriptionRequests),
      failedRequests: this.#failedCount,
      changedRequests: this.#changedCount,
      reported: {
        ...this.#usage,
        cacheHitPct: computePercent(this.#usage.cacheReadTokens, getPromptTokens(this.#usage)),
        requestsWithoutUsage: sumSubtotals(({ requests, priced, unpriced }) => requests - priced - unpriced),
      },
      estimated: {
        spentUsd: sumSubtotals(({ priced }) => priced) ? roundNumber(spentUsd, 6) : null,
        unpricedRequests: sumSubtotals(({ unpriced }) => unpriced),
        unpricedModels: [...this.#unpricedModels].sort(),
        saved: computeSaving(this.#applied),
        wouldSave: computeSaving(this.#recorded),
      },
      checkpoints: {
        ...this.#checkpoints,
        rewriteUsd: this.#applied.priced ? roundNumber(this.#applied.usd.rewrite, 6) : null,
      },
      reasons: { ...this.#reasons },
      retrieves,
      retrievePct: computePercent(retrieves, (this.#reasons.shortened ?? 0) + this.#checkpoints.evictedResults),
      retrieved: { ...this.#retrieved },
    };
  }
}

/** Returns the totals of the requests from `since` (epoch milliseconds) for which `shouldInclude` is true. */
export async function readTotals(
  store: Store,
  settings: PriceSettings,
  since = 0,
  shouldInclude = (_: RequestRecord) => true,
): Promise<Totals> {
  const [accumulator, prices] = [new TotalsAccumulator(), await loadPrices(settings)];
  await store.writeQueue.flush();
  for await (const request of readRequests(store, since))
    if (shouldInclude(request)) accumulator.add(priceRequest(request, prices));
  return accumulator.totals;
}
