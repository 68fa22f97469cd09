import { createGroupColumns, formatGroupName, SESSION_COLUMNS } from '../../reports/stats/columns.ts';
import type { SessionGroup } from '../../reports/stats/read-stats.ts';
import { formatCount } from '../../util/format-count.ts';
import { fetchApi } from './api-client.ts';
import { type Child, createElement, formatDateTime, renderEmptyState, renderPanel, renderTable } from './dom.ts';
import { formatChangedRoute, formatRoute, type Query, renderTitleWithPeriods, resolvePeriod } from './route.ts';

const TEXT_COLUMNS = ['Session', 'Project', 'Agent'];
const AMOUNT_COLUMNS = ['Spent', 'Saved', 'Would save', 'Of input bill', 'Of input usage'];

const renderSessionLink = (session: SessionGroup) =>
  createElement(
    'a',
    { class: 'session', href: formatRoute('session', { id: session.name }), title: session.task },
    session.task ?? formatGroupName(session),
  );

export async function renderSessionsPage(query: Query): Promise<Child[]> {
  const period = resolvePeriod(query);
  const { sort = 'Date', order = 'descending', skip } = query;
  const { totals, count, from, pageSize, sessions } = await fetchApi('sessions', { period, skip, sort, order });
  const title = renderTitleWithPeriods('Sessions', period);
  if (count === 0) {
    return [
      title,
      renderEmptyState('No sessions in this period', 'Choose a longer one, or start one with `caveman claude`.'),
    ];
  }
  function renderHeader(name: string) {
    const isNextAscending = name === sort ? order === 'descending' : TEXT_COLUMNS.includes(name);
    const href = formatChangedRoute({
      sort: name,
      order: isNextAscending ? 'ascending' : 'descending',
      skip: undefined,
    });
    return createElement(
      'th',
      { scope: 'col', 'aria-sort': name === sort && order },
      createElement('a', { id: `sort-${name.replaceAll(' ', '-')}`, href }, name),
    );
  }
  const { Session, ...figureColumns } = createGroupColumns('session', totals);
  // The amounts follow the name, so that a narrow screen shows them together.
  const columns = {
    Session: renderSessionLink,
    ...Object.fromEntries(Object.entries(figureColumns).filter(([name]) => AMOUNT_COLUMNS.includes(name))),
    ...SESSION_COLUMNS,
    Date: ({ lastAt }: SessionGroup) => formatDateTime(lastAt),
    ...figureColumns,
  };
  const renderPageLink = (skip: number, label: string) =>
    createElement('a', { id: label, href: formatChangedRoute({ skip: String(Math.max(0, skip)) }) }, label);
  return [
    title,
    renderPanel(
      formatCount(count, 'session'),
      'Open one to see what the model saw',
      createElement('div', { class: 'sessions' }, renderTable(columns, sessions, renderHeader)),
    ),
    createElement(
      'nav',
      { class: 'pages', 'aria-label': 'More sessions' },
      from > 0 && renderPageLink(from - pageSize, 'Previous'),
      from + pageSize < count && renderPageLink(from + pageSize, 'Next'),
    ),
  ];
}
