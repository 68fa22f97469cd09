import { formatCount } from '../../util/format-count.ts';
import { describeTotals, describeWarnings, formatPriceNote } from '../describe-totals.ts';
import {
  computePercent,
  explainReason,
  formatCompactNumber,
  formatInteger,
  formatPercent,
  sortByCount,
  sumNumbers,
} from '../format-numbers.ts';
import { describeCheckpoints, describeSaving, formatSpend, isSubscriptionOnly } from '../format-savings.ts';
import { formatHeading, formatTable, replaceControlCharacters } from '../text-table.ts';
import type { Totals } from '../totals.ts';
import { buildTable, createGroupColumns, FORMAT_STATS_COLUMNS, SESSION_COLUMNS } from './columns.ts';
import { describeNamespaceStats } from './middleware-stats.ts';
import type { Grouping, Stats } from './read-stats.ts';

const RECENT_DAYS = 14;

const GETTING_STARTED_HINT =
  'Run an agent with `caveman claude`, or see what your past sessions would have saved: `caveman learn`.';

const formatSection = (title: string, rows: [string, string | null | false][]) =>
  [
    formatHeading(title),
    ...rows.flatMap(([name, value]) => (value ? `  ${name.padEnd(13)}${replaceControlCharacters(value)}` : [])),
  ].join('\n');

function describeOverall(totals: Totals): string[] {
  const { reported, estimated, requests, failedRequests, retrieves, retrievePct, checkpoints } = totals;
  const { saved, wouldSave } = estimated;
  const input = [
    `${formatCompactNumber(reported.cacheReadTokens)} read from the cache`,
    `${formatCompactNumber(reported.cacheWriteTokens)} written to it`,
    `${formatCompactNumber(reported.inputTokens)} uncached`,
  ];
  return [
    formatSection('Estimated', [
      ['Saved', saved && describeSaving(saved)],
      [
        'Would save',
        wouldSave && `${describeSaving(wouldSave)}, over ${formatCount(wouldSave.requests, 'request')} in record mode`,
      ],
      ['Spent', !isSubscriptionOnly(totals) && formatSpend(totals)],
      ['Checkpoints', checkpoints.made > 0 && `${describeCheckpoints(checkpoints)}, which the saving includes`],
      [
        'Retrieves',
        retrievePct !== null &&
          `${formatInteger(retrieves)}, ${formatPercent(retrievePct)} of the results with omitted text`,
      ],
    ]),
    formatSection('Reported by the provider', [
      [
        'Requests',
        formatInteger(requests) + (failedRequests ? `, and ${formatInteger(failedRequests)} that failed` : ''),
      ],
      [
        'No usage',
        reported.requestsWithoutUsage > 0 &&
          `${formatCount(reported.requestsWithoutUsage, 'request')}, not in any bill`,
      ],
      ['Input', input.join(', ')],
      ['Output', formatCompactNumber(reported.outputTokens)],
      ['Cache hits', formatPercent(reported.cacheHitPct)],
    ]),
  ];
}

function describeReasons({ reasons }: Totals): string {
  const resultCount = sumNumbers(Object.values(reasons));
  const rows = sortByCount(reasons).map(([reason, count]) => [
    reason,
    formatInteger(count),
    formatPercent(computePercent(count, resultCount)),
    explainReason(reason),
  ]);
  return rows.length > 0 ? formatTable(['Outcome', 'Results', 'Share', ''], rows, [0, 3]) : '';
}

/** Formats the overview or, if `grouping` is given, only that table with all its rows. */
export function describeStats({ totals, by }: Stats, grouping?: keyof Stats['by']): string {
  const formatGroupTable = (name: Grouping, limit?: number) =>
    name === 'session'
      ? formatTable(
          ...buildTable({ ...SESSION_COLUMNS, ...createGroupColumns(name, totals) }, by.session),
          [0, 1, 2, 3],
        )
      : formatTable(...buildTable(createGroupColumns(name, totals), by[name].slice(0, limit)));
  const formatStatsTable = by.format.length > 0 ? formatTable(...buildTable(FORMAT_STATS_COLUMNS, by.format)) : '';
  const middlewareSection = describeNamespaceStats(by.namespace);
  if (grouping === 'namespace') return middlewareSection || 'No tool result went through the middleware.';
  const sections = [];
  if (totals.requests + totals.failedRequests === 0 && middlewareSection && !grouping) sections.push(middlewareSection);
  else if (totals.requests === 0)
    sections.push(`${describeTotals(totals)}\n${GETTING_STARTED_HINT}`, formatStatsTable, middlewareSection);
  else if (grouping === 'format') sections.push(formatStatsTable || 'No result was long enough to have a format.');
  else if (grouping) sections.push(formatGroupTable(grouping), formatPriceNote(totals.estimated.unpricedModels));
  else {
    sections.push(
      ...describeOverall(totals),
      formatGroupTable('day', RECENT_DAYS),
      formatGroupTable('agent'),
      formatStatsTable,
      middlewareSection,
    );
    sections.push(
      describeReasons(totals),
      describeWarnings(totals).join(' '),
      formatPriceNote(totals.estimated.unpricedModels),
    );
  }
  return sections.filter(Boolean).join('\n\n');
}
