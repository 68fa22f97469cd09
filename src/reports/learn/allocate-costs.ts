// Splits each request's input cost exactly between the prompt prefix, the history and cache misses. A token of the history
// is charged for the request that introduced it, and for every later request that contained it.
import { computeMarginalRates, computeUsageCost, getPromptTokens } from '../../pricing/cost.ts';
import { countMissedTokens } from '../../pricing/count-missed-tokens.ts';
import type { CACHE_MISS_FIXES } from './cost-categories.ts';
import { inferCacheTtlMs, sumInputTokens, sumOutputTokens, usesOneHourCache, type WindowSize } from './turn-sizes.ts';
import type { BilledRequest, WindowBill } from './window-biller.ts';

export interface CacheMiss {
  cause: keyof typeof CACHE_MISS_FIXES;
  tokens: number;
  cost: number;
}

export interface CostAllocation {
  prefixCost: number;
  /** By turn: the cost of one token of its inputs, and of the previous turn's outputs, over the rest of the window. */
  tokenCosts: number[];
  /** The cost of history that no turn explains. */
  unexplainedCost: number;
  cacheMisses: CacheMiss[];
}

function findCacheMiss(request: BilledRequest, previous: BilledRequest, isLongTtl: boolean): CacheMiss | undefined {
  const { usage, weights } = request;
  const tokens = countMissedTokens(getPromptTokens(previous.usage), getPromptTokens(usage), usage.cacheReadTokens ?? 0);
  if (tokens === 0) return undefined;
  const cost = tokens * (computeMarginalRates(usage, weights).newTokenRate - weights.cacheRead);
  if (request.model !== previous.model) return { cause: 'another model', tokens, cost };
  const isExpired = request.at - previous.at > inferCacheTtlMs(request.model, isLongTtl);
  return { cause: isExpired ? 'a pause longer than the cache lifetime' : 'a changed or uncached prompt', tokens, cost };
}

export function allocateCosts({ usages, billedRequests }: WindowBill, size: WindowSize): CostAllocation {
  const isLongTtl = usesOneHourCache(usages);
  const allocation: CostAllocation = { prefixCost: 0, tokenCosts: [], unexplainedCost: 0, cacheMisses: [] };
  let [previousHistoryTokens, pendingTokens] = [0, 0];
  let previousRequest: BilledRequest | undefined;

  const steps = size.turnSizes.map((turnSize, index) => {
    const [usage, request, previousSize] = [usages[index], billedRequests[index], size.turnSizes[index - 1]];
    pendingTokens += sumInputTokens(turnSize) + (previousSize ? sumOutputTokens(previousSize) : 0);
    if (!usage) return undefined;
    const prefixTokens = Math.min(size.prefixTokens, getPromptTokens(usage));
    const historyTokens = getPromptTokens(usage) - prefixTokens;
    // The reported growth overrides the estimate. If the prompt shrank, all earlier history is taken to have shrunk alike.
    const growth = historyTokens - previousHistoryTokens;
    const newTokens = growth > 0 ? growth : Math.min(pendingTokens, historyTokens);
    const oldTokens = historyTokens - newTokens;

    const miss = request && previousRequest && findCacheMiss(request, previousRequest, isLongTtl);
    if (miss) allocation.cacheMisses.push(miss);
    const cost = request ? computeUsageCost(usage, request.weights).input - (miss?.cost ?? 0) : 0;
    // The first request has nothing old, so all of its tokens have the same rate.
    const hasOldRate = request && previousRequest && newTokens > 0;
    const oldRate = hasOldRate ? request.weights.cacheRead : cost / (getPromptTokens(usage) || 1);
    const newCost = cost - oldRate * (prefixTokens + oldTokens);
    allocation.prefixCost += oldRate * prefixTokens;
    const step = {
      newTokens,
      newCost,
      oldRate,
      pendingTokens,
      retainedRatio: oldTokens / (previousHistoryTokens || 1),
    };
    [previousHistoryTokens, pendingTokens, previousRequest] = [historyTokens, 0, request ?? previousRequest];
    return step;
  });

  // A turn without usage is introduced by the next request, so it keeps that request's `tokenCost`.
  let [carryRate, tokenCost] = [0, 0];
  for (const step of steps.toReversed()) {
    if (step) {
      const cost = step.newCost + step.newTokens * carryRate;
      tokenCost = step.pendingTokens > 0 ? cost / step.pendingTokens : 0;
      if (step.pendingTokens === 0) allocation.unexplainedCost += cost;
      carryRate = step.retainedRatio * (step.oldRate + carryRate);
    }
    allocation.tokenCosts.push(tokenCost);
  }
  allocation.tokenCosts.reverse();
  return allocation;
}
