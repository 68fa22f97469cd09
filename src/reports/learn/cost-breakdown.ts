// Breaks down the bill without caveman by cost category. The categories do not overlap, and their costs add up to it.
import type { CatalogTool } from '../../agents/history/history.ts';
import { isRetrieveTool } from '../../policy/marker.ts';
import { computePercent, sumNumbers } from '../format-numbers.ts';
import { allocateCosts } from './allocate-costs.ts';
import { CACHE_MISS_FIXES, COST_CATEGORIES, type CostCategoryKind } from './cost-categories.ts';
import { distributePercentages } from './distribute-percentages.ts';
import type { ReplayedWindow } from './replay.ts';
import { sumOutputTokens, type TurnSize } from './turn-sizes.ts';
import type { BilledRequest, WindowBill } from './window-biller.ts';

const MAX_ROWS = 10;
const MCP_SERVER_PREFIX = 'MCP server ';
const UNRECORDED_ROW = 'reminders, attachments and images';
/** Each part of a reply, with the category that is charged for it as history. */
const OUTPUT_PARTS = [
  ['thinking', 'thinking', 'thinking'],
  ['callArguments', 'arguments', 'call arguments'],
  ['replyText', 'messages', 'replies'],
] as const;

/** The content that an agent sends at the start of every request. */
export interface PromptPrefix {
  agent: string;
  catalog: CatalogTool[];
  /** The estimated token count of each instruction file, by path. */
  instructions: Map<string, number>;
}

interface BillShares {
  /** The share of the input bill, which is null for output, and of the total bill. */
  billPct: number | null;
  wholeBillPct: number | null;
}

export interface CostCategoryRow extends BillShares {
  name: string;
  count: number;
  tokens: number;
  /** The percentage of `tokens` that compression removes. */
  cutPct?: number | null;
  fix?: string;
}

export interface CostCategory extends BillShares {
  kind: CostCategoryKind;
  title: string;
  fix: string;
  top: CostCategoryRow[];
  /** Categories that are included in this one. */
  parts?: CostCategory[];
}

interface CostSum {
  count: number;
  tokens: number;
  removedTokens: number;
  cost: number;
}

export class CostBreakdown {
  readonly #sums = new Map<CostCategoryKind, Map<string, CostSum>>();
  readonly #calledServers = new Set<string>();

  #addCost(kind: CostCategoryKind, name: string, tokens: number, cost: number, removedTokens = 0): void {
    if (cost === 0) return;
    const sums = this.#sums.getOrInsertComputed(kind, () => new Map());
    const sum = sums.getOrInsertComputed(name, () => ({ count: 0, tokens: 0, removedTokens: 0, cost: 0 }));
    sum.count++;
    sum.tokens += tokens;
    sum.removedTokens += removedTokens;
    sum.cost += cost;
  }

  addWindow(prefix: PromptPrefix, bill: WindowBill, { size, results }: ReplayedWindow): void {
    const { prefixCost, tokenCosts, unexplainedCost, cacheMisses } = allocateCosts(bill, size);
    for (const [index, turnSize] of size.turnSizes.entries()) {
      const [inputCost = 0, outputCost = 0] = [tokenCosts[index], tokenCosts[index + 1]];
      for (const { tool, command, rereadPath, ...result } of results[index] ?? []) {
        const tokens = result.tokens * size.tokenScale;
        const amounts = [tokens, tokens * inputCost, result.removedTokens * size.tokenScale] as const;
        this.#addCost('tools', tool, ...amounts);
        if (command) this.#addCost('commands', command, ...amounts);
        if (rereadPath) this.#addCost('rereads', rereadPath, ...amounts);
      }
      this.#addCost('messages', 'user messages', turnSize.userText, turnSize.userText * inputCost);
      this.#addCost('messages', UNRECORDED_ROW, turnSize.unrecorded, turnSize.unrecorded * inputCost);
      for (const [part, kind, name] of OUTPUT_PARTS)
        this.#addCost(kind, name, turnSize[part], turnSize[part] * outputCost);
      this.#addOutput(bill.billedRequests[index], turnSize);
    }
    this.#addCost('messages', UNRECORDED_ROW, 0, unexplainedCost);
    for (const { cause, tokens, cost } of cacheMisses) this.#addCost('cacheMisses', cause, tokens, cost);
    this.#addPrefix(prefix, size, prefixCost);
    const calledTools = new Set(results.flat().map(({ tool }) => tool));
    for (const { name, server } of prefix.catalog)
      if (calledTools.has(name) || isRetrieveTool(name)) this.#calledServers.add(MCP_SERVER_PREFIX + server);
  }

  #addOutput(request: BilledRequest | undefined, turnSize: TurnSize): void {
    if (!request) return;
    const partSizes = sumOutputTokens(turnSize) > 0 ? turnSize : { ...turnSize, replyText: 1 };
    for (const [part, , name] of OUTPUT_PARTS) {
      const tokens = ((request.usage.outputTokens ?? 0) * partSizes[part]) / sumOutputTokens(partSizes);
      this.#addCost('output', name, tokens, tokens * request.weights.output);
    }
  }

  #addPrefix(
    { agent, catalog, instructions }: PromptPrefix,
    { prefixTokens, tokenScale }: ReplayedWindow['size'],
    cost: number,
  ): void {
    let remainingTokens = prefixTokens;
    const chargeTokens = (kind: CostCategoryKind, name: string, estimatedTokens: number) => {
      const tokens = Math.min(estimatedTokens * tokenScale, remainingTokens);
      if (tokens > 0) this.#addCost(kind, name, tokens, (cost * tokens) / prefixTokens);
      remainingTokens -= tokens;
    };
    for (const [path, tokens] of instructions) chargeTokens('instructions', path, tokens);
    for (const [server, tools] of Map.groupBy(catalog, ({ server }) => server)) {
      chargeTokens(
        'catalogs',
        server ? MCP_SERVER_PREFIX + server : `${agent}: own tools`,
        sumNumbers(tools.map(({ tokens }) => tokens)),
      );
    }
    chargeTokens('catalogs', `${agent}: system prompt${catalog.length > 0 ? '' : ' and tools'}`, Infinity);
  }

  #getRowFix(kind: CostCategoryKind, name: string): string | undefined {
    if (kind === 'cacheMisses') return CACHE_MISS_FIXES[name as keyof typeof CACHE_MISS_FIXES];
    const isUnused = kind === 'catalogs' && name.startsWith(MCP_SERVER_PREFIX) && !this.#calledServers.has(name);
    return isUnused ? 'Never called: remove it.' : undefined;
  }

  #sumCost(kind: CostCategoryKind): number {
    return sumNumbers(
      this.#sums
        .get(kind)
        ?.values()
        .map(({ cost }) => cost) ?? [],
    );
  }

  /** Returns the categories that are part of `parentKind`, or the top-level ones, in descending order of cost. */
  #listKinds(parentKind?: CostCategoryKind): CostCategoryKind[] {
    return [...this.#sums.keys()]
      .filter((kind) => COST_CATEGORIES[kind].partOf === parentKind)
      .sort((a, b) => this.#sumCost(b) - this.#sumCost(a));
  }

  #describeCategory(kind: CostCategoryKind, wholeCost: number): CostCategory {
    const { title, fix, isCompressible } = COST_CATEGORIES[kind];
    const computeShares = (cost: number) => ({
      billPct: kind === 'output' ? null : computePercent(cost, wholeCost - this.#sumCost('output')),
      wholeBillPct: computePercent(cost, wholeCost),
    });
    const rows = [...(this.#sums.get(kind) ?? [])].sort(([, a], [, b]) => b.cost - a.cost).slice(0, MAX_ROWS);
    const parts = this.#listKinds(kind).map((partKind) => this.#describeCategory(partKind, wholeCost));
    return {
      kind,
      title,
      fix,
      ...computeShares(this.#sumCost(kind)),
      top: rows.map(([name, { count, tokens, removedTokens, cost }]) => ({
        name,
        count,
        tokens: Math.round(tokens),
        ...computeShares(cost),
        cutPct: isCompressible ? computePercent(removedTokens, tokens) : undefined,
        fix: this.#getRowFix(kind, name),
      })),
      parts: parts.length > 0 ? parts : undefined,
    };
  }

  /** The top-level categories in descending order of cost. */
  get rankedCategories(): CostCategory[] {
    const kinds = this.#listKinds();
    const costs = kinds.map((kind) => this.#sumCost(kind));
    const inputShares = distributePercentages(costs.map((cost, index) => (kinds[index] === 'output' ? 0 : cost)));
    const wholeShares = distributePercentages(costs);
    return kinds.map((kind, index) => ({
      ...this.#describeCategory(kind, sumNumbers(costs)),
      billPct: kind === 'output' ? null : (inputShares[index] ?? null),
      wholeBillPct: wholeShares[index] ?? null,
    }));
  }
}
