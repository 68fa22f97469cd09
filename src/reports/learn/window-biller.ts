// Determines which requests of a context window are billed, and with what usage.
import type { HistoryRequest } from '../../agents/history/history.ts';
import type { ContextWindow } from '../../agents/history/read-context-windows.ts';
import { getPromptTokens, type Rates, scaleRates } from '../../pricing/cost.ts';
import { getModelProfile } from '../../pricing/model-profile.ts';
import type { PriceLookup } from '../../pricing/prices.ts';
import type { Usage } from '../../types/usage.ts';
import type { BaselineLookup } from './proxied-requests.ts';
import { computeTurnUsage } from './turn-usage.ts';

/** A shorter id is a server's counter, which other sessions may repeat. */
const MIN_UNIQUE_ID_CHARS = 16;
/** The weight of an unpriced or free model's input in a percentage, in US dollars per token. */
const NOMINAL_INPUT_RATE = 3e-6;

export interface BilledRequest extends HistoryRequest {
  /** `usage` is without caveman. This differs from it if the request went through the proxy. */
  reportedUsage: Usage;
  /** The result of `getWeights`. */
  weights: Rates;
}

/** The arrays are indexed by turn. */
export interface WindowBill {
  /** Without caveman. */
  usages: (Usage | undefined)[];
  proxied: boolean[];
  billedRequests: (BilledRequest | undefined)[];
  isModelled: boolean;
}

/** Returns the rates by which a request counts in a percentage: `rates`, unless `model` is unpriced or free. */
export const getWeights = (model: string, rates: Rates | undefined): Rates =>
  rates?.input ? rates : scaleRates(getModelProfile(model).rates, NOMINAL_INPUT_RATE);

/** A request is billed once, however many sessions repeat it. Requests before `since` are not billed. */
export function createWindowBiller(prices: PriceLookup, since: number, findBaselineUsage?: BaselineLookup) {
  const countedIds = new Set<string>();
  return ({ turns }: ContextWindow): WindowBill | undefined => {
    const { usages: reportedUsages, isModelled } = computeTurnUsage(turns);
    const baselineUsages = turns.map(({ request }, index) =>
      request && reportedUsages[index] && !isModelled ? findBaselineUsage?.(request) : undefined,
    );
    const usages = reportedUsages.map((usage, index) => baselineUsages[index] ?? usage);
    const billedRequests = turns.map(({ request }, index) => {
      const [usage, reportedUsage] = [usages[index], reportedUsages[index]];
      if (!request || !usage || !reportedUsage || request.at < since || countedIds.has(request.id)) return undefined;
      if (request.id.length >= MIN_UNIQUE_ID_CHARS) countedIds.add(request.id);
      const weights = getWeights(request.model, prices(request, getPromptTokens(usage)));
      return { ...request, usage, reportedUsage, weights };
    });
    if (!billedRequests.some(Boolean)) return undefined;
    return { usages, proxied: baselineUsages.map(Boolean), billedRequests, isModelled };
  };
}
