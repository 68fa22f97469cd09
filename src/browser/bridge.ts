// Runs requests sequentially. The browser starts on the first `open`, and closes on `close`, on the idle timeout or on
// a request timeout.
import type { BrowserContext } from 'playwright-core';
import type { Settings } from '../config/settings.ts';
import { ProtectionMatcher } from '../policy/protection/protection-matcher.ts';
import { createMutex } from '../util/mutex.ts';
import { UserError } from '../util/user-error.ts';
import { createBrowserDriver } from './browser-driver.ts';
import { parseHttpUrl } from './http-url.ts';
import { launchChrome } from './launch-chrome.ts';
import { createPasswordMasker } from './password-masker.ts';
import type { SaveOriginal } from './render-response.ts';
import { type BrowserRequest, createNoPageError } from './request.ts';
import { INPUT_TIMER_OPTIONS, trackInputTimers } from './track-input-timers.ts';

const REQUEST_TIMEOUT_MS = 60_000;
const MAX_TIMER_DELAY_MS = 2 ** 31 - 1;

export interface BridgeOptions {
  settings: Settings;
  session: string;
  saveOriginal: SaveOriginal;
  /** Called whenever no browser is running and no request is pending. */
  onIdle?(): void;
}

/**
 * Returns a function that runs a request and resolves with its text, or throws a UserError. The caller must check
 * permissions.
 */
export function createBridge({ settings, session, saveOriginal, onIdle }: BridgeOptions) {
  const passwordMasker = createPasswordMasker();
  let browser: { context: BrowserContext; runRequest: ReturnType<typeof createBrowserDriver> } | undefined;
  const mutex = createMutex();
  let pendingCount = 0;
  let idleTimer: NodeJS.Timeout | undefined;

  let currentRequest: { op?: string; url?: string } = {};

  /** A request is protected if its MCP tool or its command is. It then omits nothing, because nothing is stored. */
  const saveUnprotectedOriginal: SaveOriginal = async (text) => {
    const { op, url = '' } = currentRequest;
    const call = { name: `mcp__browser__browser_${op}`, input: { command: `caveman browse ${op} ${url}` } };
    return new ProtectionMatcher(settings).matchOutput(text, call) ? undefined : saveOriginal(text);
  };

  async function closeBrowser(): Promise<string> {
    await browser?.context.close();
    browser = undefined;
    return 'Closed.';
  }

  async function startBrowser(): Promise<void> {
    const context = await launchChrome(settings, session);
    await context.addInitScript(trackInputTimers, INPUT_TIMER_OPTIONS);
    browser = { context, runRequest: createBrowserDriver(context, passwordMasker, saveUnprotectedOriginal) };
    context.once('close', () => {
      browser = undefined;
      if (pendingCount === 0) onIdle?.();
    });
  }

  async function handleRequest(request: BrowserRequest): Promise<string> {
    if (request.op === 'close') return closeBrowser();
    currentRequest = request;
    const isFirstOpen = !browser && request.op === 'open';
    if (isFirstOpen) {
      // Validate the URL first, so that an invalid one does not launch a browser.
      parseHttpUrl(request.url);
      await startBrowser();
    }
    if (!browser) throw createNoPageError();

    // A script that never returns would block every later request. Closing the browser makes the current request fail.
    let hasTimedOut = false;
    const timeoutMs = REQUEST_TIMEOUT_MS + 1000 * ((request.op === 'snapshot' && request.wait) || 0);
    using _ = setTimeout(() => {
      hasTimedOut = true;
      void closeBrowser();
    }, timeoutMs);
    try {
      return await browser.runRequest(request);
    } catch (error) {
      if (isFirstOpen) await closeBrowser();
      throw hasTimedOut
        ? new UserError('The page stopped answering, so the browser was closed. Open it again.')
        : error;
    }
  }

  return function runRequest(request: BrowserRequest): Promise<string> {
    clearTimeout(idleTimer);
    pendingCount++;
    const response = mutex.runExclusive(() => handleRequest(request));
    void Promise.allSettled([response]).then(() => {
      if (--pendingCount > 0) return;
      if (!browser) return onIdle?.();
      const idleMs = Math.min(settings.browserIdleSeconds * 1000, MAX_TIMER_DELAY_MS);
      idleTimer = setTimeout(() => runRequest({ op: 'close' }), idleMs).unref();
    });
    return response;
  };
}
