import type { BrowserContext } from 'playwright-core';
import type { Settings } from '../config/settings.ts';
import { createPrivateDirectory } from '../util/private-file.ts';
import { tryAcquireLock } from '../util/try-lock.ts';
import { getErrorMessage, UserError } from '../util/user-error.ts';
import { findChrome } from './find-chrome.ts';
import { getSessionPathPrefix } from './session-path.ts';

const LAUNCH_TIMEOUT_MS = 40_000;

/**
 * Locks the first free profile directory. A profile serves one browser at a time, so a second browser in the same
 * session gets the next.
 */
function acquireProfile(path: string): { directory: string; lock: Disposable } {
  for (let profileNumber = 1; ; profileNumber++) {
    const directory = `${path}.profile-${profileNumber}`;
    const lock = tryAcquireLock(`${directory}.lock`);
    if (lock) return { directory, lock };
  }
}

/**
 * Chrome is controlled over a pipe, so it opens no port and exits with this process, even if this process is killed.
 */
export async function launchChrome(settings: Settings, session: string): Promise<BrowserContext> {
  const executablePath = findChrome(settings.browserExecutable, settings.env);
  const { chromium } = await import('playwright-core');
  const { directory, lock } = acquireProfile(getSessionPathPrefix(settings.home, session));
  try {
    createPrivateDirectory(directory);
    const context = await chromium.launchPersistentContext(directory, {
      executablePath,
      headless: settings.browserHeadless,
      viewport: settings.browserHeadless ? undefined : null,
      // Chrome does not start as root with its sandbox enabled.
      chromiumSandbox: process.getuid?.() !== 0,
      // With the first flag, navigating back would resubmit a form. With the second, any page could replace the active
      // tab with a popup.
      ignoreDefaultArgs: ['--disable-prompt-on-repost', '--disable-popup-blocking'],
      acceptDownloads: false,
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
      timeout: LAUNCH_TIMEOUT_MS,
    });
    return context.once('close', () => lock[Symbol.dispose]());
  } catch (error) {
    lock[Symbol.dispose]();
    const log = getErrorMessage(error);
    const reason = /(?:FATAL|ERROR)[^\]]*\] (.*(?:sandbox|display).*)/i.exec(log)?.[1] ?? log.split('\n')[0];
    throw new UserError(`${executablePath} did not start (${reason}). Check browser.executable and browser.headless.`);
  }
}
