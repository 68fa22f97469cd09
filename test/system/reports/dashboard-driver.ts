// Runs `caveman dashboard` and opens its pages in Chromium.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { after } from 'node:test';
import { chromium } from 'playwright-core';
import { findChrome } from '../../../src/browser/find-chrome.ts';
import { createCleanEnv, getBinPath } from '../../support/run-bin.ts';

const browser = await chromium.launch({ executablePath: findChrome() });
after(() => browser.close());

export async function startDashboard(home, env = {}, flags = ['--no-open']) {
  const args = [getBinPath('caveman'), 'dashboard', ...flags];
  const child = spawn(process.execPath, args, { env: createCleanEnv(home, env), stdio: ['ignore', 'pipe', 'inherit'] });
  const [url] = await once(createInterface(child.stdout), 'line');
  const stop = () => child.kill() && once(child, 'close');
  return { url, stop, [Symbol.asyncDispose]: stop };
}

export const waitForRender = (page) => page.locator('main[aria-busy=false]').waitFor();

/** Opens `url`. Disposing of the page fails the test if there was a page error or a cross-origin request. */
export async function openPage(url, options) {
  const page = await (await browser.newContext(options)).newPage();
  const pageErrors = [];
  page.on('pageerror', (error) => pageErrors.push(error.message));
  page.on('dialog', (dialog) => pageErrors.push(dialog.message()) && dialog.dismiss());
  page.on('console', (message) => /Content Security|Trusted/.test(message.text()) && pageErrors.push(message.text()));
  page.on(
    'request',
    (request) => new URL(request.url()).origin === new URL(url).origin || pageErrors.push(request.url()),
  );
  await page.goto(url);
  await waitForRender(page);
  return Object.assign(page, {
    [Symbol.asyncDispose]: () =>
      page
        .context()
        .close()
        .then(() => assert.deepEqual(pageErrors, [])),
  });
}
