import { getPromptTokens } from '../../pricing/cost.ts';
import { formatCompactNumber, formatPercent, formatUsd } from '../../reports/format-numbers.ts';
import { isLoss, isSubscriptionOnly } from '../../reports/format-savings.ts';
import type { CheckpointTotals, Saving, Totals } from '../../reports/totals.ts';
import { formatCount } from '../../util/format-count.ts';
import { createElement } from './dom.ts';

const renderCard = (label: string, source: string, value: string, detail: string, className = '') =>
  createElement(
    'div',
    { class: `card ${className}` },
    createElement('dt', {}, label, createElement('span', { class: 'tag' }, source)),
    createElement('dd', { class: 'value' }, value),
    createElement('dd', { class: 'hint' }, detail),
  );

function renderSavingCard(label: string, saving: Saving, className: string) {
  const { usd, billPct, tokens, unpricedRequests } = saving;
  const tokenText = `${formatCompactNumber(tokens)} tokens`;
  const isBilled = !isSubscriptionOnly(saving);
  const billText =
    billPct === null
      ? 'The provider reported no usage'
      : `${formatPercent(billPct)} of the input ${isBilled ? 'bill' : 'usage'}`;
  const [value, detail] =
    usd === null || !isBilled
      ? [tokenText, billText]
      : [formatUsd(usd), `${billText} · ${tokenText}${unpricedRequests ? ' · dollars of the priced models' : ''}`];
  return renderCard(label, 'estimated', value, detail, isLoss(saving) ? 'loss' : className);
}

function renderCheckpointCard({ made, withdrawn, evictedResults, rewrittenTokens }: CheckpointTotals) {
  const details = [
    `${formatCount(evictedResults, 'result')} evicted`,
    `${formatCompactNumber(rewrittenTokens)} tokens rewritten`,
    withdrawn > 0 && `${formatCompactNumber(withdrawn)} rejected`,
  ];
  return renderCard('Checkpoints', 'counted', formatCompactNumber(made), details.filter(Boolean).join(' · '));
}

export function renderCards({
  estimated,
  reported,
  requests,
  failedRequests,
  retrieves,
  retrievePct,
  reasons,
  checkpoints,
  subscriptionRequests,
}: Totals) {
  const { saved, wouldSave, spentUsd, unpricedRequests } = estimated;
  const requestDetails = [
    formatCount(requests, 'request'),
    unpricedRequests > 0 && `${formatCompactNumber(unpricedRequests)} unpriced`,
    failedRequests > 0 && `${formatCompactNumber(failedRequests)} failed`,
  ];
  return createElement(
    'dl',
    { class: 'cards' },
    saved && renderSavingCard('Saved, net', saved, 'gain'),
    wouldSave && renderSavingCard('Record mode would save', wouldSave, ''),
    renderCard(
      isSubscriptionOnly({ requests, subscriptionRequests }) ? 'Covered by a subscription' : 'Spent',
      'list prices',
      requests ? formatUsd(spentUsd) : '–',
      requestDetails.filter(Boolean).join(' · '),
    ),
    renderCard(
      'Cache hits',
      'reported',
      formatPercent(reported.cacheHitPct),
      `of ${formatCompactNumber(getPromptTokens(reported))} input tokens`,
    ),
    renderCard(
      'Retrieve rate',
      'counted',
      formatPercent(retrievePct),
      `${formatCompactNumber(retrieves)} of ${formatCount((reasons.shortened ?? 0) + checkpoints.evictedResults, 'shortened result')}`,
    ),
    checkpoints.made + checkpoints.withdrawn > 0 && renderCheckpointCard(checkpoints),
  );
}
