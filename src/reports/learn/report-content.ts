// The sentences and table columns shared by `caveman learn` and the dashboard.
import { getPromptTokens } from '../../pricing/cost.ts';
import { formatCount } from '../../util/format-count.ts';
import { formatCompactNumber, formatInteger, formatPercent, formatUsd } from '../format-numbers.ts';
import { isSubscriptionOnly } from '../format-savings.ts';
import type { Columns } from '../stats/columns.ts';
import type { CostCategoryRow } from './cost-breakdown.ts';
import type { LeverEstimate, SavingsEstimate, SavingsReport } from './savings-accumulator.ts';

export const MAX_CATEGORY_ROWS = 5;
export const LEVER_NOTE =
  'A context limit makes the agent replace its conversation with a summary, so it is your choice.';

/** Returns what the percentages of `report` are shares of. */
export const getCostNoun = (report: SavingsReport) => (isSubscriptionOnly(report) ? 'usage' : 'bill');

export function createAgentColumns(report: SavingsReport): Columns<SavingsReport['agents'][number]> {
  const formatBill = (agent: SavingsEstimate, usd: number | null) =>
    isSubscriptionOnly(agent) ? 'subscription' : formatUsd(usd);
  return {
    Agent: ({ agent }) => agent,
    Sessions: ({ sessions }) => formatInteger(sessions),
    Requests: ({ requests }) => formatInteger(requests),
    Input: ({ usage }) => (getPromptTokens(usage) ? formatCompactNumber(getPromptTokens(usage)) : '–'),
    'Cache hits': ({ cacheHitPct }) => formatPercent(cacheHitPct),
    ...(!isSubscriptionOnly(report) && {
      Bill: (agent) => formatBill(agent, agent.billUsd),
      'With caveman': (agent) => formatBill(agent, agent.billUsd && agent.billUsd - (agent.savedUsd ?? 0)),
    }),
    [`Input ${getCostNoun(report)} cut`]: ({ billSavedPct }: SavingsEstimate) => formatPercent(billSavedPct),
  };
}

export const createLeverColumns = (report: SavingsReport): Columns<LeverEstimate> => ({
  Setting: ({ name }) => name,
  Adds: ({ addedPct }) => formatPercent(addedPct),
  [`Input ${getCostNoun(report)} cut`]: ({ billSavedPct }: LeverEstimate) => formatPercent(billSavedPct),
  'Context cut': ({ contextSavedPct }) => formatPercent(contextSavedPct),
  'To turn it on': ({ command }) => command ?? 'on',
});

export const createCostCategoryColumns = (rows: CostCategoryRow[]): Columns<CostCategoryRow> => ({
  Name: ({ name }) => name,
  Times: ({ count }) => formatInteger(count),
  Tokens: ({ tokens }) => formatCompactNumber(tokens),
  Share: ({ wholeBillPct }) => formatPercent(wholeBillPct),
  ...(rows.some(({ cutPct }) => cutPct !== undefined)
    ? { Cut: ({ cutPct = null }) => formatPercent(cutPct) }
    : { '': ({ fix }) => fix ?? '' }),
});

/** Returns a headline, and the sentences that qualify it. */
export function summarizeLearnReport(report: SavingsReport): [string, ...string[]] {
  const { sessions, wholeBillSavedPct, contextSavedPct, savedTokens, savedUsd, retrieves, checkpoints } = report;
  const [pct, noun] = [report.billSavedPct ?? 0, getCostNoun(report)];
  const change = pct < 0 ? `add ${formatPercent(-pct)} to` : `cut ${formatPercent(pct)} of`;
  const priced = report.unpricedModels.length > 0 ? ' on the priced models' : '';
  const usdText = savedUsd === null || report.subscriptionRequests > 0 ? '' : ` and ${formatUsd(savedUsd)}${priced}`;
  return [
    `Over ${formatCount(sessions, 'session')}, caveman would ${change} the input ${noun}.`,
    `It would save ${formatCompactNumber(savedTokens)} input tokens (${formatPercent(contextSavedPct)} of the context)${usdText}, or ${formatPercent(wholeBillSavedPct)} of the ${noun} with output.`,
    `That is an estimate, cache-priced, and net of markers, ${formatCount(retrieves, 'retrieve')} and the rewrites of ${formatCount(checkpoints, 'checkpoint')}.`,
  ];
}
