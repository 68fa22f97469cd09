import { exchangeUrlToken } from './api-client.ts';
import { type Child, filterChildren, renderError } from './dom.ts';
import { renderLearnPage } from './learn.ts';
import { renderMemoryPage } from './memory.ts';
import { renderOverviewPage } from './overview.ts';
import { renderResultsPage } from './result-browser.ts';
import { type Query, readRoute } from './route.ts';
import { renderSessionPage } from './session.ts';
import { renderSessionsPage } from './sessions.ts';

const PAGES = new Map<string, (query: Query) => Promise<Child[]>>(
  Object.entries({
    overview: renderOverviewPage,
    sessions: renderSessionsPage,
    session: renderSessionPage,
    results: renderResultsPage,
    learn: renderLearnPage,
    memory: renderMemoryPage,
  }),
);
const THEMES = ['system', 'light', 'dark'];

const main = document.querySelector('main') as HTMLElement;
const themeButton = document.getElementById('theme') as HTMLElement;
let latestRenderId = 0;

/** Returns the sessionStorage key for the scroll position of the current history entry. */
function getScrollKey(): string {
  if (!history.state) history.replaceState(`scroll-${crypto.randomUUID()}`, '');
  return history.state;
}

async function renderRoute(): Promise<void> {
  const renderId = ++latestRenderId;
  main.ariaBusy = 'true';
  await exchangeUrlToken();
  const { page, query } = readRoute();
  const content = await (PAGES.get(page) ?? renderOverviewPage)(query).catch((error) => [renderError(error)]);
  if (renderId !== latestRenderId) return;

  const focused = main.contains(document.activeElement) ? document.activeElement : undefined;
  main.replaceChildren(...filterChildren(content));
  // A new history entry starts at the top, or at the result that it names.
  const savedScrollY = sessionStorage.getItem(getScrollKey());
  if (savedScrollY === null && query.result) main.querySelector('search')?.scrollIntoView();
  else scrollTo(0, Number(savedScrollY));
  main.ariaBusy = 'false';
  document.title = `${main.querySelector('h1')?.firstChild?.textContent?.trim() ?? 'Dashboard'} · caveman`;
  for (const link of document.querySelectorAll<HTMLAnchorElement>('.top a')) {
    link.ariaCurrent = link.hash.startsWith(`#/${page}`) ? 'page' : null;
  }
  // The focused element was replaced. Focus the new element with the same id, or else `main`.
  if (focused) (document.getElementById(focused.id) ?? main).focus({ preventScroll: true });
}

function setTheme(theme: string): void {
  localStorage.setItem('theme', theme);
  document.documentElement.dataset.theme = theme;
  themeButton.textContent = `Theme: ${theme}`;
}

themeButton.addEventListener('click', () =>
  setTheme(THEMES[THEMES.indexOf(document.documentElement.dataset.theme ?? '') + 1] ?? 'system'),
);
document.getElementById('refresh')?.addEventListener('click', renderRoute);
history.scrollRestoration = 'manual';
addEventListener('hashchange', renderRoute);
addEventListener('scroll', () => main.ariaBusy === 'false' && sessionStorage.setItem(getScrollKey(), String(scrollY)));
addEventListener('keydown', (event) => {
  const search = document.getElementById('search');
  if (event.key !== '/' || !search || event.target === search) return;
  event.preventDefault();
  search.focus();
});
setTheme(localStorage.getItem('theme') ?? 'system');
void renderRoute();
