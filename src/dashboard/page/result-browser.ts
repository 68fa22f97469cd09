// A searchable list of results beside the selected one. Its filters, page and selection are in the URL.
import { REASON_DESCRIPTIONS } from '../../policy/reasons.ts';
import { formatCompactNumber } from '../../reports/format-numbers.ts';
import { computeReductionPct } from '../../reports/stats/columns.ts';
import { formatCount } from '../../util/format-count.ts';
import type { ResultSummary } from '../read-results.ts';
import { fetchApi } from './api-client.ts';
import { type Child, createElement, filterChildren, formatDateTime, renderError, renderPlaceholder } from './dom.ts';
import { formatResultName, renderResultDetail } from './result-detail.ts';
import { type Query, readRoute, replaceQuery } from './route.ts';
import { renderSearchInput } from './search-input.ts';

/** These reasons are counted, but have no stored result. */
const UNLISTED_REASONS = ['short', 'unknown_history'];

const getSavedTokens = (result: ResultSummary) => result.changed * (result.tokensBefore - result.tokensAfter);

const renderOption = (result: ResultSummary, click: () => void) =>
  createElement(
    'div',
    { id: `result-${result.id}`, role: 'option', 'aria-selected': 'false', title: result.subject, click },
    createElement('b', {}, formatResultName(result)),
    result.changed
      ? createElement('span', { class: 'cut' }, `−${Math.floor(computeReductionPct(result) ?? 0)}%`)
      : createElement('span', { class: 'hint' }, 'unchanged'),
    createElement('span', { class: 'hint' }, formatDateTime(result.at), result.wasRetrieved > 0 && ' · retrieved'),
    createElement('span', { class: 'hint' }, result.tokensBefore > 0 && formatCompactNumber(result.tokensBefore)),
  );

function renderFilters(query: Query, onChange: (changes: Query) => void) {
  const outcomeOptions = Object.entries(REASON_DESCRIPTIONS)
    .filter(([reason]) => !UNLISTED_REASONS.includes(reason))
    .map(([value, label]) => createElement('option', { value, selected: value === query.outcome }, label));
  const outcomeSelect = createElement(
    'select',
    {
      id: 'outcome',
      'aria-label': 'Outcome',
      change: (): void => onChange({ outcome: outcomeSelect.value || undefined }),
    },
    new Option('Any outcome', ''),
    ...outcomeOptions,
  );
  const checkbox = createElement('input', {
    id: 'retrieved',
    type: 'checkbox',
    checked: Boolean(query.retrieved),
    change: (): void => onChange({ retrieved: checkbox.checked ? '1' : undefined }),
  });
  return createElement(
    'search',
    {},
    renderSearchInput('Search commands and content', query.search, (search) => onChange({ search })),
    outcomeSelect,
    createElement('label', {}, checkbox, 'Was retrieved'),
  );
}

/** Covers every session if `session` is undefined. */
export async function renderResultBrowser(initialQuery: Query, session?: string): Promise<Child[]> {
  const detail = createElement('section', { class: 'panel compare', 'aria-label': 'The chosen result' });
  const list = createElement('div', {
    id: 'results',
    role: 'listbox',
    tabindex: '0',
    'aria-label': 'Results, newest first',
    keydown,
  });
  const footer = createElement('footer');
  let results: ResultSummary[] = [];
  let [selectedId, latestRequestId] = [0, 0];

  function revealSelection(): void {
    const item = list.querySelector<HTMLElement>('[aria-selected=true]');
    if (item)
      list.scrollTop = Math.max(
        Math.min(list.scrollTop, item.offsetTop),
        item.offsetTop + item.offsetHeight - list.clientHeight,
      );
  }
  async function showResult(id: number): Promise<void> {
    selectedId = id;
    for (const item of list.children) item.ariaSelected = String(item.id === `result-${id}`);
    list.setAttribute('aria-activedescendant', `result-${id}`);
    revealSelection();
    const content = await fetchApi('result', { id: String(id) }).then(renderResultDetail, (error) => [
      renderError(error),
    ]);
    if (selectedId === id) detail.replaceChildren(...filterChildren(content));
  }
  function selectResult(result: ResultSummary | undefined): void {
    if (!result) return;
    replaceQuery({ result: String(result.id) });
    void showResult(result.id);
  }
  function keydown(event: KeyboardEvent): void {
    const index = results.findIndex(({ id }) => id === selectedId);
    const targetIndex = { ArrowUp: index - 1, ArrowDown: index + 1, Home: 0, End: results.length - 1 }[event.key];
    if (targetIndex === undefined) return;
    event.preventDefault();
    selectResult(results[targetIndex]);
  }
  const renderPageButton = (label: string, before?: string) =>
    createElement('button', { type: 'button', click: () => changeQuery({ before }) }, label);

  async function loadResults({ search, outcome, retrieved, before, result }: Query): Promise<void> {
    const requestId = ++latestRequestId;
    const { lastScanned, ...page } = await fetchApi('results', { session, search, outcome, retrieved, before });
    if (requestId !== latestRequestId) return;
    // The URL names a result beyond the first page, so the list starts at that result.
    if (!before && lastScanned && Number(result) < lastScanned.id)
      return loadResults({ search, outcome, retrieved, result, before: String(Number(result) + 1) });
    results = page.results;
    list.replaceChildren(...results.map((item) => renderOption(item, () => selectResult(item))));
    const status = `${formatCount(results.length, 'result')}${lastScanned ? `, back to ${formatDateTime(lastScanned.at)}` : ''}`;
    footer.replaceChildren(
      ...filterChildren([
        createElement('span', { class: 'hint', role: 'status' }, status),
        before && renderPageButton('Newest'),
        lastScanned && renderPageButton('Earlier', String(lastScanned.id)),
      ]),
    );
    const id = Number(result) || results.toSorted((a, b) => getSavedTokens(b) - getSavedTokens(a))[0]?.id;
    selectedId = 0;
    if (id) await showResult(id);
    else
      detail.replaceChildren(
        renderPlaceholder(
          search || outcome || retrieved ? 'No result matches.' : 'No tool result was long enough to compress.',
        ),
      );
  }
  function changeQuery(changes: Query): void {
    replaceQuery({ before: undefined, result: undefined, ...changes });
    loadResults(readRoute().query).catch((error) => detail.replaceChildren(renderError(error)));
  }

  await loadResults(initialQuery);
  // The list has no size until the page is attached.
  new ResizeObserver(revealSelection).observe(list);
  return [
    renderFilters(initialQuery, changeQuery),
    createElement('div', { class: 'browse' }, createElement('div', { class: 'panel results' }, list, footer), detail),
  ];
}

export const renderResultsPage = async (query: Query): Promise<Child[]> => [
  createElement(
    'div',
    { class: 'title' },
    createElement('h1', {}, 'Results'),
    createElement('span', { class: 'hint' }, 'Of every session. Short results are not stored.'),
  ),
  ...(await renderResultBrowser(query)),
];
