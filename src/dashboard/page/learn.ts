// The report of `caveman learn`. The server computes it in the background, so the page polls until it is ready.
import { formatPercent } from '../../reports/format-numbers.ts';
import type { CostCategory } from '../../reports/learn/cost-breakdown.ts';
import type { LearnReport } from '../../reports/learn/learn.ts';
import {
  createAgentColumns,
  createCostCategoryColumns,
  createLeverColumns,
  getCostNoun,
  LEVER_NOTE,
  MAX_CATEGORY_ROWS,
  summarizeLearnReport,
} from '../../reports/learn/report-content.ts';
import { type ApiResponse, fetchApi } from './api-client.ts';
import {
  type Child,
  createElement,
  filterChildren,
  renderEmptyState,
  renderError,
  renderMeter,
  renderPanel,
  renderTable,
} from './dom.ts';
import { type Query, renderTitleWithPeriods, resolvePeriod } from './route.ts';

function renderCostCategory({ title, wholeBillPct, fix, top, parts = [] }: CostCategory): HTMLElement {
  return createElement(
    'details',
    {},
    createElement('summary', {}, title, renderMeter(wholeBillPct, formatPercent(wholeBillPct))),
    createElement('p', { class: 'hint' }, fix),
    renderTable(createCostCategoryColumns(top), top.slice(0, MAX_CATEGORY_ROWS)),
    ...parts.map(renderCostCategory),
  );
}

function renderReport(report: LearnReport): Child[] {
  const [headline, ...details] = summarizeLearnReport(report);
  return [
    createElement(
      'section',
      { class: 'panel summary' },
      createElement('h2', {}, headline),
      createElement('p', { class: 'hint' }, details.join(' ')),
    ),
    renderPanel('By setting', LEVER_NOTE, renderTable(createLeverColumns(report), report.levers)),
    renderPanel('By agent', '', renderTable(createAgentColumns(report), report.agents)),
    renderPanel(
      `Where the ${getCostNoun(report)} went`,
      'Output included',
      createElement('div', { class: 'plain' }, ...report.sinks.map(renderCostCategory)),
    ),
  ];
}

function renderResponse({ report, progressPct, notes }: ApiResponse<'learn'>): Child[] {
  if (!report)
    return [renderEmptyState(`Replaying your past sessions: ${progressPct}%`, 'Nothing leaves this machine.')];
  const content =
    report.requests > 0
      ? renderReport(report)
      : [
          renderEmptyState(
            'No past sessions in this period',
            'Choose a longer one. For an agent whose history is not read, use `caveman trial -- COMMAND`.',
          ),
        ];
  return [...content, createElement('p', { class: 'hint footnote' }, notes.join('\n'))];
}

/** Polling stops when the returned element leaves the document. */
export async function renderLearnReport(period: string): Promise<HTMLElement> {
  const container = createElement('div', { class: 'learn' });
  function showResponse(response: ApiResponse<'learn'>): void {
    container.replaceChildren(...filterChildren(renderResponse(response)));
    if (response.report) return;
    fetchApi('learn', { period }).then(
      (next) => container.isConnected && showResponse(next),
      (error) => container.replaceChildren(renderError(error)),
    );
  }
  showResponse(await fetchApi('learn', { period }));
  return container;
}

export async function renderLearnPage(query: Query): Promise<Child[]> {
  const period = resolvePeriod(query);
  return [renderTitleWithPeriods('What your past sessions would have saved', period), await renderLearnReport(period)];
}
