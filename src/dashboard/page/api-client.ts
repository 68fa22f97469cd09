import type { Api } from '../api.ts';
import { formatQuery, type Query } from './route.ts';

export type ApiResponse<Route extends keyof Api> = Awaited<ReturnType<Api[Route]>>;

async function fetchJson(path: string, token: string | null) {
  const response = await fetch(`/api/${path}`, { headers: { authorization: `Bearer ${token}` } }).catch(() => {
    throw new Error('The dashboard has stopped. Run `caveman dashboard` again.');
  });
  const body = await response.json();
  if (!response.ok) throw new Error(body.message);
  return body;
}

/**
 * Removes the token from the URL and exchanges it for the API token, which is kept in localStorage, so that other tabs of
 * this origin have it too. An invalid or used token leaves the stored one unchanged.
 */
export async function exchangeUrlToken(): Promise<void> {
  const [, urlToken] = /^#token=([\w-]+)/.exec(location.hash) ?? [];
  if (!urlToken) return;
  history.replaceState(null, '', '#/overview');
  const response = await fetchJson('token', urlToken).catch(() => undefined);
  if (response) localStorage.setItem('token', response.token);
}

export const fetchApi = <Route extends keyof Api>(route: Route, query: Query = {}): Promise<ApiResponse<Route>> =>
  fetchJson(`${route}?${formatQuery(query)}`, localStorage.getItem('token'));
