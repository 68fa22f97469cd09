// Tracks the newest tab, handles its dialogs, and detects when it is idle.
import { setTimeout as delay } from 'node:timers/promises';
import type { BrowserContext, CDPSession, Dialog, Page, Request } from 'playwright-core';
import { getErrorMessage } from '../util/user-error.ts';
import { isHttpUrl } from './http-url.ts';
import { hasPendingInputTimer, INPUT_TIMER_OPTIONS } from './track-input-timers.ts';

const DOM_IDLE_MS = 100;
/** The DOM of a page with a clock or an animation never becomes idle. */
const DOM_IDLE_TIMEOUT_MS = 1000;
const PAGE_IDLE_TIMEOUT_MS = 5000;
const MAX_NOTES = 5;
const MAX_NOTE_CHARACTERS = 1000;
const CONTENT_REQUEST = /^(document|fetch|xhr|script|stylesheet)$/;

/** Runs in the page. Resolves after `idleMs` without a DOM mutation, or after `timeoutMs`. */
function waitForDomIdle([idleMs, timeoutMs]: [number, number]): Promise<void> {
  return new Promise((resolve) => {
    const startMs = performance.now();
    let lastMutationMs = startMs;
    const observer = new MutationObserver(() => {
      lastMutationMs = performance.now();
    });
    observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
    const timer = setInterval(() => {
      if (performance.now() - lastMutationMs < idleMs && performance.now() - startMs < timeoutMs) return;
      observer.disconnect();
      clearInterval(timer);
      resolve();
    }, 10);
  });
}

export function watchTabs(context: BrowserContext) {
  const pendingRequests = new Set<Request>();
  const notes = new Set<string>();
  let devtools: CDPSession | undefined;
  let activityCount = 0;
  let errorPageCount = 0;
  let acceptsDialogs = false;

  const addNote = (text: string) => notes.size < MAX_NOTES && notes.add(text);
  const getActiveTab = (): Page | undefined => context.pages().at(-1);

  function handleDialog(dialog: Dialog): Promise<void> {
    const kind = dialog.type();
    const shouldAccept = acceptsDialogs || kind === 'alert' || kind === 'beforeunload';
    const outcome =
      kind === 'alert' ? '' : shouldAccept ? ' Accepted.' : ' Dismissed; repeat with the accept option to agree.';
    if (kind !== 'beforeunload') addNote(`Dialog: "${dialog.message().slice(0, MAX_NOTE_CHARACTERS)}"${outcome}`);
    return shouldAccept ? dialog.accept(dialog.defaultValue()) : dialog.dismiss();
  }

  const finishRequest = (request: Request) => {
    if (pendingRequests.delete(request)) activityCount++;
  };
  const watchPage = (page: Page) => {
    activityCount++;
    page.on('framenavigated', (frame) => frame.url().startsWith('chrome-error:') && errorPageCount++);
    page.on('close', () => pendingRequests.clear());
    page.on('download', (download) => addNote(`Blocked the download of ${download.suggestedFilename()}.`));
  };
  context.pages().forEach(watchPage);
  context.on('page', watchPage);
  // The page may have closed the dialog by navigating.
  context.on('dialog', (dialog) => handleDialog(dialog).catch(() => {}));
  context.on('request', (request) => CONTENT_REQUEST.test(request.resourceType()) && pendingRequests.add(request));
  context.on('requestfinished', finishRequest);
  context.on('requestfailed', finishRequest);
  context.on('response', (response) => {
    const request = response.request();
    if (!request.isNavigationRequest()) return;
    if (response.status() >= 400) addNote(`HTTP ${response.status()} from ${response.url()}`);
    else notes.delete(`HTTP 401 from ${response.url()}`);
    // The previous page's requests may never be reported as finished.
    for (const other of pendingRequests) if (other.resourceType() !== 'document') pendingRequests.delete(other);
  });

  /** Counts the tabs that Playwright does not list yet. It lists a new tab only once its page has started to load. */
  async function countUnlistedTabs(): Promise<number> {
    devtools ??= await context.browser()?.newBrowserCDPSession();
    const targets = await devtools?.send('Target.getTargets', { filter: [{ type: 'page' }] });
    return (targets?.targetInfos.length ?? 0) - context.pages().length;
  }

  async function countFramesWithInputTimers(): Promise<number> {
    // A lazy frame that has not loaded has no URL, and never answers.
    const frames =
      getActiveTab()
        ?.frames()
        .filter((frame) => isHttpUrl(frame.url()) || frame.url() === 'about:srcdoc') ?? [];
    const results = frames.map((frame) =>
      Promise.race([
        frame.evaluate(hasPendingInputTimer, INPUT_TIMER_OPTIONS).catch(() => false),
        delay(DOM_IDLE_TIMEOUT_MS, false, { ref: false }),
      ]),
    );
    return (await Promise.all(results)).filter(Boolean).length;
  }

  /** Waits for the timers and requests that an action started, and for the resulting DOM mutations. */
  async function waitForPageIdle(initialUnlistedCount: number): Promise<void> {
    const deadline = Date.now() + PAGE_IDLE_TIMEOUT_MS;
    for (
      let lastActivityCount = -1;
      (await countUnlistedTabs()) > initialUnlistedCount ||
      lastActivityCount !== activityCount ||
      pendingRequests.size > 0;
    ) {
      if (Date.now() > deadline) return void addNote('The page is still loading.');
      lastActivityCount = activityCount;
      if ((await countFramesWithInputTimers()) > 0) activityCount++;
      const domIdle = getActiveTab()?.evaluate(waitForDomIdle, [DOM_IDLE_MS, DOM_IDLE_TIMEOUT_MS] as [number, number]);
      // A navigation rejects the evaluation, which counts as activity.
      await Promise.race([
        domIdle?.catch(() => activityCount++),
        delay(PAGE_IDLE_TIMEOUT_MS, undefined, { ref: false }),
      ]);
      if (!getActiveTab()) return;
      if (lastActivityCount === activityCount && (await countFramesWithInputTimers()) > 0) activityCount++;
    }
  }

  return {
    getActiveTab,
    async runAndWaitForIdle<Result>(action: () => Promise<Result>, accept = false): Promise<Result> {
      const unlistedCount = await countUnlistedTabs();
      const initialErrorPageCount = errorPageCount;
      pendingRequests.clear();
      acceptsDialogs = accept;
      try {
        const result = await action();
        await waitForPageIdle(unlistedCount);
        return result;
      } catch (error) {
        // Chrome's error page arrives after the failure, and would interrupt the next navigation.
        const deadline = Date.now() + PAGE_IDLE_TIMEOUT_MS;
        const hasErrorPage = /net::ERR_(?!ABORTED)/.test(getErrorMessage(error));
        while (hasErrorPage && errorPageCount === initialErrorPageCount && Date.now() < deadline) await delay(10);
        throw error;
      } finally {
        acceptsDialogs = false;
      }
    },
    /** Returns and clears the notes on events that the snapshot does not show, such as dialogs and HTTP errors. */
    drainNotes(): string[] {
      const drained = [...notes];
      notes.clear();
      return drained;
    },
  };
}
