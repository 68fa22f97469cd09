// Formats savings and spend for the terminal reports and the dashboard.
import { formatCount } from '../util/format-count.ts';
import { formatCompactNumber, formatPercent, formatUsd } from './format-numbers.ts';
import type { CheckpointTotals, Saving, Totals } from './totals.ts';

/** Cost takes precedence over the token count, because cached tokens are cheap. */
export const isLoss = ({ billPct, usd, tokens }: Saving): boolean => (billPct || usd || tokens) < 0;

/** Returns true if every request was under a subscription login, so that there is no bill to speak of. */
export const isSubscriptionOnly = ({
  requests,
  subscriptionRequests,
}: Pick<Totals, 'requests' | 'subscriptionRequests'>): boolean => requests > 0 && subscriptionRequests === requests;

/** As in `18.2% of the input bill ($3.10, 1.2M input tokens net)`. A loss keeps its minus sign. */
export function describeSaving(saving: Saving): string {
  const { tokens, usd, billPct, contextPct, unpricedRequests } = saving;
  const tokenText = `${formatCompactNumber(tokens)} input tokens net`;
  if (billPct === null) return tokenText;
  if (isSubscriptionOnly(saving))
    return `${formatPercent(billPct)} of the input usage and ${formatPercent(contextPct)} of the context (${tokenText})`;
  const usdText = formatUsd(usd) + (usd !== null && unpricedRequests ? ' on the priced models' : '');
  return `${formatPercent(billPct)} of the input bill (${usdText}, ${tokenText})`;
}

export function formatSpend({ subscriptionRequests, estimated: { spentUsd, unpricedRequests } }: Totals): string {
  if (spentUsd === null) return 'unpriced';
  return [
    `${formatUsd(spentUsd)} at list prices`,
    subscriptionRequests > 0 && `including ${formatCount(subscriptionRequests, 'request')} that a subscription covers`,
    unpricedRequests > 0 && `and ${formatCount(unpricedRequests, 'unpriced request')}`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** As in `2 checkpoints evicted 140 results and rewrote 61K cached tokens`. */
export const describeCheckpoints = ({ made, evictedResults, rewrittenTokens }: CheckpointTotals): string =>
  `${formatCount(made, 'checkpoint')} evicted ${formatCount(evictedResults, 'result')} and rewrote ${formatCompactNumber(rewrittenTokens)} cached tokens`;
