// Aggregates replayed context windows. A saving is the bill without caveman, less that of the simulated requests.
import { computeUsageCost, getPromptTokens } from '../../pricing/cost.ts';
import { PRICE_CATALOG, type PriceLookup } from '../../pricing/prices.ts';
import type { Usage } from '../../types/usage.ts';
import { computePercent, roundNumber } from '../format-numbers.ts';
import { addCounts, addUsage, createEmptyUsage } from '../totals.ts';
import { CostBreakdown, type CostCategory, type PromptPrefix } from './cost-breakdown.ts';
import type { Lever } from './levers.ts';
import type { ReplayedWindow } from './replay.ts';
import { type BilledRequest, getWeights, type WindowBill } from './window-biller.ts';

export interface WindowContext extends PromptPrefix {
  /** Any value that is identical for all context windows of one session. */
  session: unknown;
  isSubscription: boolean;
  bill: WindowBill;
}

/** Net estimates. */
interface Saving {
  /** The reduction of the input bill, of the total bill including output, and of the input tokens. */
  billSavedPct: number | null;
  wholeBillSavedPct: number | null;
  contextSavedPct: number | null;
  savedTokens: number;
  /** For the priced requests. */
  savedUsd: number | null;
  /** The number of results that the agent would have had to retrieve or, after a compaction, to fetch again. */
  retrieves: number;
  checkpoints: number;
  compactions: number;
}

/** Its saving is that of compression and of the configured checkpoints. */
export interface SavingsEstimate extends Saving {
  sessions: number;
  requests: number;
  /** The requests of agents that are signed in with a subscription. Their amounts of money were not billed. */
  subscriptionRequests: number;
  /** As the provider reported it. */
  usage: Required<Usage>;
  cacheHitPct: number | null;
  /** The bill of the priced requests without caveman. */
  billUsd: number | null;
}

/** Its saving includes that of the levers that it adds to. */
export interface LeverEstimate extends Saving, Pick<Lever, 'name' | 'command'> {
  /** The percentage points of the input bill that this lever adds. */
  addedPct: number | null;
}

export interface SavingsReport extends SavingsEstimate {
  agents: (SavingsEstimate & { agent: string })[];
  levers: LeverEstimate[];
  /** Requests whose history has no usage, so their usage is estimated too. */
  modelledRequests: number;
  /** Requests that went through the proxy. Their part of the saving is already realized. */
  proxiedRequests: number;
  unpricedModels: string[];
  prices: typeof PRICE_CATALOG;
  reasons: Record<string, number>;
  sinks: CostCategory[];
}

/** `input` and `output` are weighted costs, which cover unpriced models too. */
const createEmptyBill = () => ({
  input: 0,
  output: 0,
  usd: 0,
  promptTokens: 0,
  retrieves: 0,
  checkpoints: 0,
  compactions: 0,
});
type Bill = ReturnType<typeof createEmptyBill>;

const createSubtotal = (levers: Lever[]) => ({
  sessions: new Set<unknown>(),
  counts: { requests: 0, subscriptionRequests: 0 },
  hasPrices: false,
  usage: createEmptyUsage(),
  baseline: createEmptyBill(),
  leverBills: levers.map(createEmptyBill),
});
type Subtotal = ReturnType<typeof createSubtotal>;

function computeSaving({ baseline, leverBills, hasPrices }: Subtotal, leverIndex: number): Saving {
  const { input, output, usd, promptTokens, ...counts } = leverBills[leverIndex] ?? createEmptyBill();
  const [savedCost, savedTokens] = [
    baseline.input + baseline.output - input - output,
    baseline.promptTokens - promptTokens,
  ];
  return {
    billSavedPct: computePercent(savedCost, baseline.input),
    wholeBillSavedPct: computePercent(savedCost, baseline.input + baseline.output),
    contextSavedPct: computePercent(savedTokens, baseline.promptTokens),
    savedTokens: Math.round(savedTokens),
    savedUsd: hasPrices ? roundNumber(baseline.usd - usd, 6) : null,
    ...counts,
  };
}

export class SavingsAccumulator {
  readonly #byAgent = new Map<string, Subtotal>();
  readonly #costBreakdown = new CostBreakdown();
  readonly #counts = { modelledRequests: 0, proxiedRequests: 0 };
  readonly #unpricedModels = new Set<string>();
  readonly #reasons: Record<string, number> = {};
  readonly #overall: Subtotal;
  readonly #prices: PriceLookup;
  readonly #levers: Lever[];
  readonly #activeIndex: number;

  constructor(prices: PriceLookup, { levers, activeIndex }: { levers: Lever[]; activeIndex: number }) {
    [this.#prices, this.#levers, this.#activeIndex] = [prices, levers, activeIndex];
    this.#overall = createSubtotal(levers);
  }

  /** `replayed` has one scenario for each lever. */
  addWindow(windowContext: WindowContext, replayed: ReplayedWindow): void {
    const { agent, session, isSubscription, bill } = windowContext;
    const subtotals = [this.#overall, this.#byAgent.getOrInsertComputed(agent, () => createSubtotal(this.#levers))];
    // A request that only answered retrieves would not exist without caveman.
    const baselineRequests = bill.billedRequests.map((request, index) =>
      replayed.scenarioTurns[0]?.[index]?.savings.onlyRetrieves ? undefined : request,
    );

    for (const [index, request] of bill.billedRequests.entries()) {
      if (!request) continue;
      const isPriced = this.#prices(request, 0) !== undefined;
      const baseline = this.#priceUsages(request, baselineRequests[index] ? [request.usage] : []);
      const leverBills = replayed.scenarioTurns.map((turns) => {
        const { usages = [], retrieves = 0, checkpoints = 0, compactions = 0 } = turns[index] ?? {};
        return { ...this.#priceUsages(request, usages), retrieves, checkpoints, compactions };
      });
      for (const subtotal of subtotals) {
        subtotal.sessions.add(session);
        subtotal.hasPrices ||= isPriced;
        addCounts(subtotal.counts, { requests: 1, subscriptionRequests: Number(isSubscription) });
        if (!bill.isModelled) addUsage(subtotal.usage, request.reportedUsage);
        addCounts(subtotal.baseline, baseline);
        for (const [leverIndex, sum] of subtotal.leverBills.entries()) addCounts(sum, leverBills[leverIndex] ?? {});
      }
      if (!isPriced) this.#unpricedModels.add(request.model);
      addCounts(this.#reasons, replayed.scenarioTurns[this.#activeIndex]?.[index]?.savings.reasons ?? {});
      addCounts(this.#counts, {
        modelledRequests: Number(bill.isModelled),
        proxiedRequests: Number(bill.proxied[index]),
      });
    }
    this.#costBreakdown.addWindow(windowContext, { ...bill, billedRequests: baselineRequests }, replayed);
  }

  #priceUsages(request: BilledRequest, usages: Usage[]): Bill {
    const bill = createEmptyBill();
    for (const usage of usages) {
      const rates = this.#prices(request, getPromptTokens(usage));
      const { input, output } = computeUsageCost(usage, getWeights(request.model, rates));
      const usd = rates ? computeUsageCost(usage, rates) : { input: 0, output: 0 };
      addCounts(bill, { input, output, usd: usd.input + usd.output, promptTokens: getPromptTokens(usage) });
    }
    return bill;
  }

  #computeEstimate(subtotal: Subtotal): SavingsEstimate {
    const { sessions, counts, usage, baseline, hasPrices } = subtotal;
    return {
      sessions: sessions.size,
      ...counts,
      usage,
      cacheHitPct: computePercent(usage.cacheReadTokens, getPromptTokens(usage)),
      billUsd: hasPrices ? roundNumber(baseline.usd, 6) : null,
      ...computeSaving(subtotal, this.#activeIndex),
    };
  }

  #computeLeverEstimate({ name, command, baseIndex }: Lever, index: number): LeverEstimate {
    const saving = computeSaving(this.#overall, index);
    const basePct = baseIndex === undefined ? 0 : (computeSaving(this.#overall, baseIndex).billSavedPct ?? 0);
    return {
      name,
      command,
      addedPct: saving.billSavedPct === null ? null : roundNumber(saving.billSavedPct - basePct),
      ...saving,
    };
  }

  get report(): SavingsReport {
    return {
      ...this.#computeEstimate(this.#overall),
      agents: [...this.#byAgent]
        .map(([agent, subtotal]) => ({ agent, ...this.#computeEstimate(subtotal) }))
        .sort((a, b) => a.agent.localeCompare(b.agent)),
      levers: this.#levers.map((lever, index) => this.#computeLeverEstimate(lever, index)),
      ...this.#counts,
      unpricedModels: [...this.#unpricedModels].sort(),
      prices: PRICE_CATALOG,
      reasons: this.#reasons,
      sinks: this.#costBreakdown.rankedCategories,
    };
  }
}
