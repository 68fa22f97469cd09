import {
  computePercent,
  explainReason,
  formatInteger,
  formatPercent,
  sortByCount,
  sumNumbers,
} from '../../reports/format-numbers.ts';
import { computeReductionPct, createGroupColumns, FORMAT_STATS_COLUMNS } from '../../reports/stats/columns.ts';
import type { Totals } from '../../reports/totals.ts';
import { fetchApi } from './api-client.ts';
import { renderBillChart } from './bill-chart.ts';
import { renderCards } from './cards.ts';
import {
  type Child,
  createElement,
  renderEmptyState,
  renderInlineCode,
  renderMeter,
  renderPanel,
  renderTable,
} from './dom.ts';
import { renderLearnReport } from './learn.ts';
import { type Query, renderTitleWithPeriods, resolvePeriod } from './route.ts';

const renderGettingStarted = () =>
  renderEmptyState(
    'No requests yet',
    'Savings appear here once an agent has run through the proxy. Until then, this page shows what `caveman learn` finds in your past sessions.',
    ['caveman claude', 'Run your agent as usual. Other agents are listed in caveman --help.'],
    ['caveman trial -- claude', 'Record one session unchanged, and compare afterwards.'],
  );

function renderOutcomes({ reasons }: Totals) {
  const resultCount = sumNumbers(Object.values(reasons));
  const columns = {
    Outcome: ([reason]: [string, number]) => createElement('span', { class: 'sentence' }, explainReason(reason)),
    Results: ([, count]: [string, number]) => formatInteger(count),
    Share: ([, count]: [string, number]) =>
      renderMeter(computePercent(count, resultCount), formatPercent(computePercent(count, resultCount))),
  };
  return (
    resultCount > 0 &&
    renderPanel(
      'What happened to each result',
      '',
      createElement('div', { class: 'plain' }, renderTable(columns, sortByCount(reasons))),
    )
  );
}

export async function renderOverviewPage(query: Query): Promise<Child[]> {
  const period = resolvePeriod(query);
  const { totals, by, dates, warnings, hasEarlier, priceNote } = await fetchApi('overview', { period });
  const title = renderTitleWithPeriods('Overview', period);
  const formatPanel =
    by.format.length > 0 &&
    renderPanel(
      'By format',
      'Each result counted once',
      renderTable(
        {
          ...FORMAT_STATS_COLUMNS,
          Cut: (row) => renderMeter(computeReductionPct(row), formatPercent(computeReductionPct(row))),
        },
        by.format,
      ),
    );
  if (totals.requests + totals.failedRequests === 0) {
    return [
      title,
      hasEarlier ? renderEmptyState('Nothing in this period', 'Choose a longer one.') : renderGettingStarted(),
      !hasEarlier && (await renderLearnReport(period)),
      formatPanel,
    ];
  }
  return [
    title,
    ...warnings.map((warning) => createElement('p', { class: 'warning' }, ...renderInlineCode(warning))),
    renderCards(totals),
    renderBillChart(dates, by.day, totals),
    createElement('div', { class: 'pair' }, formatPanel, renderOutcomes(totals)),
    renderPanel('By agent', '', renderTable(createGroupColumns('agent', totals), by.agent)),
    renderPanel('By model', '', renderTable(createGroupColumns('model', totals), by.model)),
    createElement(
      'p',
      { class: 'hint footnote' },
      `Savings are net of markers and retrieves, and priced as the provider's cache would have priced them.\n${priceNote}`,
    ),
  ];
}
