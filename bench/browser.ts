// Compares the token counts of the bridge's output and Playwright's snapshots, and times the bridge's commands.
// Requires a build and Chrome.
import { execFile } from 'node:child_process';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { countTokens } from 'gpt-tokenizer';
import { chromium } from 'playwright-core';
import { findChrome } from '../src/browser/find-chrome.ts';
import { getDistPath } from '../src/util/package-paths.ts';
import { PAGES, renderOrdersTable, servePages } from './browser-pages.ts';
import { computeMedian } from './proxy-comparison/median.ts';

const RUN_COUNT = 5;

using home = mkdtempDisposableSync(join(tmpdir(), 'caveman-bench-'));
using site = await servePages({ ...PAGES, large: renderOrdersTable(2000) });
await using browser = await chromium.launch({ executablePath: findChrome() });
const page = await browser.newPage();
const env = { ...process.env, CAVEMAN_HOME: home.path, CAVEMAN_BROWSER_PERMISSIONS: 'read,act' };

async function runCaveman(...args: string[]): Promise<string> {
  return (await promisify(execFile)(process.execPath, [getDistPath('caveman.js'), ...args], { env })).stdout.trimEnd();
}
const openPage = (name: string, ...args: string[]) => runCaveman('browse', 'open', `${site.origin}/${name}`, ...args);

async function measureMedianMs(operation: () => Promise<unknown>, runCount = RUN_COUNT): Promise<number> {
  const durations: number[] = [];
  while (durations.length < runCount) {
    const startMs = performance.now();
    await operation();
    durations.push(Math.round(performance.now() - startMs));
  }
  return computeMedian(durations);
}

await using cleanup = new AsyncDisposableStack();
cleanup.defer(async () => void (await runCaveman('browse', 'close')));
console.log(`First open, which starts Chrome: ${await measureMedianMs(() => openPage('button'), 1)} ms`);

const tokensByPage: Record<string, object> = {};
for (const name of Object.keys(PAGES)) {
  await page.goto(`${site.origin}/${name}`);
  const output = await openPage(name);
  const handle = /ccr_\w+/.exec(output)?.[0];
  tokensByPage[name] = {
    playwright: countTokens(await page.ariaSnapshot()),
    'with references': countTokens(await page.ariaSnapshot({ mode: 'ai' })),
    'caveman, whole page': countTokens(handle ? await runCaveman('retrieve', handle) : output),
  };
}
console.table(tokensByPage);
const queryOutput = await openPage('table', '--query', 'ORD-1173 cancel');
const clickOutput = await runCaveman('browse', 'click', /button\d+/.exec(queryOutput)?.[0] ?? '');
console.log(
  `One row and its button: ${countTokens(queryOutput)} tokens. The click on it: ${countTokens(clickOutput)} tokens.`,
);

const latenciesByPage: Record<string, object> = {};
for (const name of ['form', 'table', 'large']) {
  await page.goto(`${site.origin}/${name}`);
  latenciesByPage[name] = {
    "playwright's snapshot alone, ms": await measureMedianMs(() => page.ariaSnapshot({ mode: 'ai' })),
    'browse open, ms': await measureMedianMs(() => openPage(name)),
    'browse snapshot, ms': await measureMedianMs(() => runCaveman('browse', 'snapshot')),
    'browse press, ms': await measureMedianMs(() => runCaveman('browse', 'press', 'Tab')),
  };
}
console.table(latenciesByPage);
