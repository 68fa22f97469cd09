// Runs requests against one browser, and tracks the page state that the agent last received.
import { setTimeout as delay } from 'node:timers/promises';
import type { BrowserContext, Page } from 'playwright-core';
import { UserError } from '../util/user-error.ts';
import { explainFailure } from './explain-failure.ts';
import { filterLinesByQuery } from './filter-lines.ts';
import { isHttpUrl, parseHttpUrl } from './http-url.ts';
import type { PasswordMasker } from './password-masker.ts';
import { performAction } from './perform-action.ts';
import { type PageState, readPage } from './read-page.ts';
import { createEmptyReferences, findReference, type References } from './references.ts';
import { renderChanges, renderPage, renderValue, type SaveOriginal } from './render-response.ts';
import { type Action, type BrowserRequest, createNoPageError, type PageFilter } from './request.ts';
import { isPageResponsive } from './take-snapshot.ts';
import { watchTabs } from './watch-tabs.ts';

const ACTION_TIMEOUT_MS = 5000;
const NAVIGATION_TIMEOUT_MS = 30_000;
const POLL_INTERVAL_MS = 250;

const stripFragment = (url: string) => url.split('#', 1)[0];

export function createBrowserDriver(
  context: BrowserContext,
  passwordMasker: PasswordMasker,
  saveOriginal: SaveOriginal,
) {
  context.setDefaultTimeout(ACTION_TIMEOUT_MS);
  context.setDefaultNavigationTimeout(NAVIGATION_TIMEOUT_MS);
  const tabs = watchTabs(context);
  let lastState: PageState = { url: '', lines: [], references: createEmptyReferences() };

  /** A tab keeps its references while another tab, such as a sign-in popup, is active. */
  const lastStateByTab = new WeakMap<Page, PageState>();

  function getActivePage(): Page {
    const current = tabs.getActiveTab();
    if (!current) throw createNoPageError();
    return current;
  }

  /** Returns the references of the active tab, which may be a different tab than at the last request. */
  const getReferences = (): References => ({
    ...lastState.references,
    targets: lastStateByTab.get(getActivePage())?.references.targets ?? new Map(),
  });

  async function refreshState(): Promise<PageState> {
    const tab = getActivePage();
    lastState = await readPage(tab, lastStateByTab.has(tab) ? getReferences() : lastState.references, passwordMasker);
    lastStateByTab.set(tab, lastState);
    return lastState;
  }

  /** Playwright resolves references against its latest snapshot, which after a failed action is of one element. */
  async function restoreReferences(): Promise<void> {
    const { url, lines } = lastState;
    if (await isPageResponsive(getActivePage())) Object.assign(await refreshState(), { url, lines });
  }

  const describeUrlChange = (expected: string) =>
    lastState.url === expected ? undefined : `Now at ${passwordMasker.maskText(lastState.url)}`;

  async function reportChanges(): Promise<(string | undefined)[]> {
    const previousUrl = lastState.url;
    const before = lastStateByTab.get(getActivePage()) ?? lastState;
    const { url, lines } = await refreshState();
    const isNewPage = stripFragment(url) !== stripFragment(before.url);
    return [describeUrlChange(previousUrl), await renderChanges(before.lines, lines, isNewPage, saveOriginal)];
  }

  async function openUrl(urlOrReference: string, filter: PageFilter) {
    const url = parseHttpUrl(findReference(lastState.references, urlOrReference)?.href ?? urlOrReference);
    if (url.password) passwordMasker.addPassword(url.password);
    if (!tabs.getActiveTab() || !(await isPageResponsive(getActivePage()))) await context.newPage();
    for (const tab of context.pages().slice(0, -1)) await tab.close();
    await tabs.runAndWaitForIdle(() => getActivePage().goto(url.href, { waitUntil: 'domcontentloaded' }));
    const { lines } = await refreshState();
    return [describeUrlChange(url.href), await renderPage(lines, filter, saveOriginal)];
  }

  async function readSnapshot({ wait = 0, ...filter }: PageFilter & { wait?: number }) {
    const { url } = lastState;
    const deadline = Date.now() + wait * 1000;
    const hasQueryMatch = ({ lines }: PageState) => filter.query && filterLinesByQuery(lines, filter.query).length > 0;
    while (!hasQueryMatch(await refreshState()) && Date.now() < deadline) await delay(POLL_INTERVAL_MS);
    return [describeUrlChange(url), await renderPage(lastState.lines, filter, saveOriginal)];
  }

  async function navigateBack() {
    const devtools = await context.newCDPSession(getActivePage());
    const { currentIndex, entries } = await devtools.send('Page.getNavigationHistory');
    await devtools.detach();
    if (isHttpUrl(entries[currentIndex - 1]?.url ?? '')) {
      await tabs.runAndWaitForIdle(() => getActivePage().goBack({ waitUntil: 'domcontentloaded' }));
    } else if (context.pages().length > 1) await getActivePage().close();
    else throw new UserError('There is no earlier page.');
    return reportChanges();
  }

  async function runAction(action: Action) {
    await passwordMasker.collectPasswords(getActivePage());
    const statusMessage = await tabs
      .runAndWaitForIdle(
        () => performAction(getActivePage(), getReferences(), action, passwordMasker.addPassword),
        action.accept,
      )
      .catch(async (error) => {
        await restoreReferences().catch(() => {});
        throw error;
      });
    return [statusMessage, ...(await reportChanges())];
  }

  async function evaluateScript(script: string) {
    if (!isHttpUrl(getActivePage().url())) throw createNoPageError();
    await passwordMasker.collectPasswords(getActivePage());
    const value = await getActivePage().evaluate(script);
    await passwordMasker.collectPasswords(getActivePage());
    const replaceBigInt = (_: string, part: unknown) => (typeof part === 'bigint' ? String(part) : part);
    const text = typeof value === 'string' ? value : String(JSON.stringify(value, replaceBigInt));
    return [await renderValue(passwordMasker.maskText(text), saveOriginal)];
  }

  function dispatchRequest(request: Exclude<BrowserRequest, { op: 'close' }>) {
    if (request.op === 'open') return openUrl(request.url, request);
    if (request.op === 'snapshot') return readSnapshot(request);
    if (request.op === 'back') return navigateBack();
    return request.op === 'eval' ? evaluateScript(request.script) : runAction(request);
  }

  const prependNotes = (parts: (string | undefined)[]) =>
    [...tabs.drainNotes().map(passwordMasker.maskText), ...parts].filter((part) => part !== undefined).join('\n');

  return (request: Parameters<typeof dispatchRequest>[0]): Promise<string> =>
    dispatchRequest(request).then(prependNotes, (error) => {
      throw new UserError(prependNotes([passwordMasker.maskText(explainFailure(error))]));
    });
}
