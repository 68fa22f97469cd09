// The page's state is in the URL fragment, so that history navigation, reloading and new tabs work.
import { DEFAULT_PERIOD, PERIOD_LABELS } from '../periods.ts';
import { createElement } from './dom.ts';

export type Query = Record<string, string | undefined>;

export function readRoute(): { page: string; query: Query } {
  const { pathname, searchParams } = URL.parse(location.hash.slice(1), location.origin) ?? new URL(location.origin);
  return { page: pathname.slice(1) || 'overview', query: Object.fromEntries(searchParams) };
}

/** Undefined values are left out. */
export const formatQuery = (query: Query): string =>
  String(new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined) as string[][]));

export const formatRoute = (page: string, query: Query = {}): string => `#/${page}?${formatQuery(query)}`;

/** Returns the current route with `changes` applied to its query. */
export function formatChangedRoute(changes: Query): string {
  const { page, query } = readRoute();
  return formatRoute(page, { ...query, ...changes });
}

/** Changes the URL without a new history entry, and without rendering. */
export const replaceQuery = (changes: Query): void =>
  history.replaceState(history.state, '', formatChangedRoute(changes));

/** A URL without a period gets the last one that was shown. */
export function resolvePeriod({ period = sessionStorage.getItem('period') ?? '' }: Query): string {
  const selectedPeriod = PERIOD_LABELS.has(period) ? period : DEFAULT_PERIOD;
  sessionStorage.setItem('period', selectedPeriod);
  replaceQuery({ period: selectedPeriod });
  return selectedPeriod;
}

export const renderTitleWithPeriods = (title: string, selectedPeriod: string) =>
  createElement(
    'div',
    { class: 'title' },
    createElement('h1', {}, title),
    createElement(
      'nav',
      { class: 'ranges', 'aria-label': 'Period' },
      ...[...PERIOD_LABELS].map(([period, label]) =>
        createElement(
          'a',
          {
            id: `period-${period}`,
            href: formatChangedRoute({ period, skip: undefined }),
            'aria-current': period === selectedPeriod,
          },
          label,
        ),
      ),
    ),
  );
