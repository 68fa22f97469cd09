import { REASON_DESCRIPTIONS } from '../policy/reasons.ts';
import { PRICE_CATALOG } from '../pricing/prices.ts';
import { RECENT_PRICES_DATE } from '../pricing/recent-prices.ts';
import { STORE_FULL_MESSAGE } from '../store/describe-failure.ts';
import { formatCount } from '../util/format-count.ts';
import { explainReason, sortByCount } from './format-numbers.ts';
import { describeCheckpoints, describeSaving, isLoss } from './format-savings.ts';
import { replaceControlCharacters } from './text-table.ts';
import type { Totals } from './totals.ts';

/** Summarizes the savings and the checkpoints. */
export function describeTotals({ requests, failedRequests, estimated, checkpoints }: Totals): string {
  const { saved, wouldSave } = estimated;
  if (requests === 0) {
    return failedRequests
      ? `${formatCount(failedRequests, 'request')} failed, and none succeeded.`
      : 'No request to a model went through the proxy.';
  }
  const parts = [
    saved &&
      `${formatCount(saved.requests, 'request')} ${isLoss(saved) ? 'cost more than was saved:' : 'saved'} ${describeSaving(saved)}`,
    wouldSave && `${formatCount(wouldSave.requests, 'request')} in record mode would save ${describeSaving(wouldSave)}`,
  ];
  const checkpointText = checkpoints.made > 0 ? ` ${describeCheckpoints(checkpoints)}.` : '';
  return `${parts.filter(Boolean).join('; ')}, estimated.${checkpointText}`;
}

/** Returns a warning for each store failure, with its remediation. */
export function describeStoreWarnings({ reasons }: Totals): string[] {
  const { store_full: storeFullCount, store_down: storeDownCount, unknown_history: unknownHistoryCount } = reasons;
  return [
    storeFullCount ? [STORE_FULL_MESSAGE] : [],
    storeDownCount
      ? [`${formatCount(storeDownCount, 'result')} passed through uncompressed because the store was unavailable.`]
      : [],
    unknownHistoryCount
      ? [
          'Earlier results were sent as their originals because the store was unreadable, which invalidates the prompt cache.',
        ]
      : [],
    storeDownCount || unknownHistoryCount ? ['Run `caveman doctor`.'] : [],
  ].flat();
}

/**
 * Describes the most frequent reason why results were not compressed. `short` is always frequent, so it is reported
 * only if it is the only reason.
 */
function describeMainReason({ reasons }: Totals): string {
  const [reason] = sortByCount(reasons).find(([name]) => name !== 'short') ?? [];
  if (reason) return explainReason(reason);
  return reasons.short ? `every result was ${REASON_DESCRIPTIONS.short}` : 'there was no new tool result';
}

/** Returns a warning if requests were sent outside record mode and no result was compressed. */
export function describeMissingCompression(totals: Totals): string[] {
  const { shortened, compacted } = totals.reasons;
  if (!totals.estimated.saved || shortened || compacted || totals.checkpoints.made > 0) return [];
  return [`Nothing was shortened: ${describeMainReason(totals)}.`];
}

const describeWithdrawnCheckpoints = ({ checkpoints: { withdrawn } }: Totals): string[] =>
  withdrawn > 0
    ? [`The provider rejected ${formatCount(withdrawn, 'checkpoint')}, and each request was sent again without it.`]
    : [];

/** Returns warnings for a proxy that compressed nothing, for rejected checkpoints and for store failures. */
export const describeWarnings = (totals: Totals): string[] => [
  ...describeMissingCompression(totals),
  ...describeWithdrawnCheckpoints(totals),
  ...describeStoreWarnings(totals),
];

/** Names the price catalog and lists `unpricedModels`. */
export function formatPriceNote(unpricedModels: string[]): string {
  const source = `List prices from ${PRICE_CATALOG.name} of ${PRICE_CATALOG.date}, and of ${RECENT_PRICES_DATE} for newer models. A subscription is not billed by the token.`;
  if (unpricedModels.length === 0) return source;
  const names = replaceControlCharacters(unpricedModels.map((model) => model || '(unnamed)').join(', '));
  return `${source}\nUnpriced, and so in no sum of money: ${names}. Add them to the \`prices\` setting.`;
}
