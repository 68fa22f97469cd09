import papaparse from 'papaparse';
import { formatLocalDate } from '../../util/format-local-date.ts';
import { NAMESPACE_CSV_COLUMNS } from './middleware-stats.ts';
import type { Group, SessionGroup, Stats } from './read-stats.ts';

const FORMAT_COLUMNS = ['format', 'results', 'tokensBefore', 'tokensAfter', 'shortened', 'retrieves', 'backedOff'];

/** An unknown value is an empty cell, never 0. */
const GROUP_COLUMNS: Record<string, (group: Group) => number | null | undefined> = {
  requests: (group) => group.requests,
  failedRequests: (group) => group.failedRequests,
  reportedInputTokens: ({ reported }) => reported.inputTokens,
  reportedCacheReadTokens: ({ reported }) => reported.cacheReadTokens,
  reportedCacheWriteTokens: ({ reported }) => reported.cacheWriteTokens,
  reportedOutputTokens: ({ reported }) => reported.outputTokens,
  cacheHitPct: ({ reported }) => reported.cacheHitPct,
  unpricedRequests: ({ estimated }) => estimated.unpricedRequests,
  estimatedSpentUsd: ({ estimated }) => estimated.spentUsd,
  estimatedSavedTokens: ({ estimated }) => estimated.saved?.tokens,
  estimatedSavedUsd: ({ estimated }) => estimated.saved?.usd,
  estimatedBillSavedPct: ({ estimated }) => estimated.saved?.billPct,
  wouldSaveTokens: ({ estimated }) => estimated.wouldSave?.tokens,
  wouldSaveUsd: ({ estimated }) => estimated.wouldSave?.usd,
  retrieves: (group) => group.retrieves,
  checkpoints: ({ checkpoints }) => checkpoints.made,
  rewrittenTokens: ({ checkpoints }) => checkpoints.rewrittenTokens,
  subscriptionRequests: (group) => group.subscriptionRequests,
};

const SESSION_COLUMNS: Record<string, (session: SessionGroup) => string | undefined> = {
  date: ({ lastAt }) => formatLocalDate(lastAt),
  project: ({ project }) => project,
  agent: ({ agents }) => agents.join(' '),
};

const toRows = (columns: string[], records: object[]) => [
  columns,
  ...records.map((record) => columns.map((name) => Reflect.get(record, name))),
];

/** Text that a spreadsheet would evaluate as a formula is prefixed with a quote. Negative numbers are not escaped. */
export function formatStatsCsv({ by }: Stats, grouping: keyof Stats['by']): string {
  const columns = grouping === 'session' ? { ...GROUP_COLUMNS, ...SESSION_COLUMNS } : GROUP_COLUMNS;
  const rows =
    grouping === 'format' || grouping === 'namespace'
      ? toRows(grouping === 'format' ? FORMAT_COLUMNS : NAMESPACE_CSV_COLUMNS, by[grouping])
      : [
          [grouping, ...Object.keys(columns)],
          ...by[grouping].map((group) => [group.name, ...Object.values(columns).map((getValue) => getValue(group))]),
        ];
  return `${papaparse.unparse(rows, { escapeFormulae: /^\s*[=+\-@\t\r]/ })}\r\n`;
}
