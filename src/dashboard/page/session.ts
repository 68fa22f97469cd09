import { formatGroupName } from '../../reports/stats/columns.ts';
import { formatCount } from '../../util/format-count.ts';
import { fetchApi } from './api-client.ts';
import { renderCards } from './cards.ts';
import { renderContextChart } from './context-chart.ts';
import { type Child, createElement, formatDateTime } from './dom.ts';
import { renderResultBrowser } from './result-browser.ts';
import type { Query } from './route.ts';

export async function renderSessionPage(query: Query): Promise<Child[]> {
  const { id = '' } = query;
  const { totals, series, project, task, agents, firstAt } = await fetchApi('session', { id });
  const details = [project, ...agents, firstAt && formatDateTime(firstAt), formatGroupName({ name: id })];
  const shortCount = totals.reasons.short ?? 0;
  return [
    createElement(
      'div',
      {},
      createElement('h1', {}, task ?? 'Session'),
      createElement('p', { class: 'hint' }, details.filter(Boolean).join(' · ')),
    ),
    renderCards(totals),
    series.points.length > 1 && renderContextChart(series.model, series.points),
    ...(await renderResultBrowser(query, id)),
    shortCount > 0 &&
      createElement(
        'p',
        { class: 'hint' },
        `Not listed: ${formatCount(shortCount, 'short result')}, which the model saw unchanged.`,
      ),
  ];
}
