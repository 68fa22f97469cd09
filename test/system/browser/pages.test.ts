import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { countTokens } from 'gpt-tokenizer';
import { chromium } from 'playwright-core';
import { PAGES } from '../../../bench/browser-pages.ts';
import { findChrome } from '../../../src/browser/find-chrome.ts';
import { createCleanEnv, runBin } from '../../support/run-bin.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';
import { origin, paymentRequestMethods } from './site.ts';

const env = createCleanEnv(createTempDirectory('caveman home '), { CAVEMAN_BROWSER_PERMISSIONS: 'read,act,eval' });
async function runCaveman(...args) {
  const { stdout, stderr } = await runBin('caveman', args, { env });
  return (stdout + stderr).trimEnd();
}
const runBrowse = (...args) => runCaveman('browse', ...args);
const openPage = (page, ...args) => runBrowse('open', `${origin}/${page}`, ...args);
const findRef = (text, label) =>
  new RegExp(`(\\w+) "${label}"`).exec(text)?.[1] ?? assert.fail(`no ${label} in ${text}`);
const stripRefNumbers = (text) => text.replace(/(?<=[a-z])\d+ "/g, ' "');
const findHandle = (text) => /ccr_\w+/.exec(text)[0];
after(() => runBrowse('close'));

test("a snapshot is never larger than Playwright's, and at most half on a long table", async () => {
  await using browser = await chromium.launch({ executablePath: findChrome() });
  const page = await browser.newPage();
  for (const name of Object.keys(PAGES)) {
    await page.goto(`${origin}/${name}`);
    const playwrightTokens = Math.min(
      countTokens(await page.ariaSnapshot()),
      countTokens(await page.ariaSnapshot({ mode: 'ai' })),
    );
    const output = await openPage(name);
    const fullSnapshot = name === 'table' ? await runCaveman('retrieve', findHandle(output)) : output;
    assert.ok(
      countTokens(fullSnapshot) <= playwrightTokens / (name === 'table' ? 2 : 1),
      `${name}: ${countTokens(fullSnapshot)} of ${playwrightTokens}`,
    );
    if (name === 'table') assert.equal(fullSnapshot.match(/ORD-/g).length, 200);
  }
});

test('one row and its button take under 100 tokens, and a stale reference fails', async () => {
  const filteredSnapshot = await openPage('table', '--query', 'cancel order ORD-1173');
  assert.ok(countTokens(filteredSnapshot) < 100, filteredSnapshot);
  assert.match(filteredSnapshot, /Order\|Customer\|Status/);
  const ref = findRef(filteredSnapshot, 'Cancel');
  const adjacentRef = findRef(await runBrowse('snapshot', '-q', 'ORD-1174'), 'Cancel');
  assert.equal(await runBrowse('click', ref), `- ORD-1173|Maple Print|Refunded|$199.87|${ref} "Cancel"`);
  assert.match(await runBrowse('click', ref), /no longer on the page/);
  assert.match(await runBrowse('click', adjacentRef), /^- ORD-1174/);
  assert.match(await runBrowse('snapshot', '--from', '201'), /^… lines 1-200\n ORD-1200[^\n]+\n\[caveman/);
  await openPage('table');
  assert.match(await runBrowse('click', adjacentRef), /no longer on the page/);
});

test('fills in and submits a form, printing only the changes and masking the password', async () => {
  const form = await openPage('form');
  const performAction = async (action, label, ...args) =>
    stripRefNumbers(await runBrowse(action, findRef(form, label), ...args));
  assert.equal(await performAction('type', 'Email', 'a@example.test'), '+ textbox "Email" [required] = a@example.test');
  assert.equal(await performAction('type', 'Password', 'tr0ub4dor &3'), '+ textbox "Password" = •••');
  assert.match(await performAction('select', 'Plan', 'Gold'), /has no "Gold". It has: Free \| Pro \| Team/);
  assert.equal(await performAction('select', 'Plan', 'pro'), '+ combobox "Plan" = Pro (or Free | Team)');
  assert.equal(await performAction('click', 'I accept the terms'), '+ checkbox "I accept the terms" [checked]');
  assert.equal(await runBrowse('eval', 'document.forms[0].password.value'), '•••');
  assert.equal(
    await performAction('click', 'Create account'),
    `Now at ${origin}/welcome?email=a%40example.test&password=•••&plan=p&terms=on\n# Welcome`,
  );
  assert.match(await runBrowse('back'), /^Now at \S+\/form\n# Sign up/);
});

test('a password stays hidden when the page reveals and echoes it', async () => {
  const page = await openPage('reveal');
  const output = await runBrowse('click', findRef(page, 'Show'));
  assert.match(output, /Dialog: "•••".*It is •••/s);
  const value = await runBrowse('eval', '({ value: key.value })');
  assert.doesNotMatch(page + output + value + (await runBrowse('snapshot', '--details')), /p@ss|wörd/);
});

test('reads and acts on same-origin frames, cross-origin frames and shadow DOM', async () => {
  const page = await openPage('frames');
  assert.match(stripRefNumbers(page), /textbox "PIN" = •••/);
  assert.match(await runBrowse('click', findRef(page, 'More')), /^\+ status: 1$/m);
  assert.match(await runBrowse('type', findRef(page, 'Password'), 'framed-secret'), /^\+ textbox\d+ "Password" = •••$/);
  assert.match(await runBrowse('click', findRef(page, 'Inside')), /^\+ Pressed$/m);
  await runBrowse('eval', 'document.querySelector("iframe").remove()');
  assert.match(await runBrowse('click', findRef(page, 'More')), /no longer on the page/);
});

test('handles dialogs, delayed responses, new tabs and custom controls', async () => {
  const page = await openPage('widgets');
  const clickByLabel = (label, ...args) => runBrowse('click', findRef(page, label), ...args);
  assert.match(await clickByLabel('Erase'), /^Dialog: "Really\?" Dismissed.*\nNo change\.$/);
  assert.match(await clickByLabel('Erase', '--accept'), /\+ Erased/);
  assert.match(await clickByLabel('Load'), /\+ Loaded late/);
  assert.match(await clickByLabel('A card'), /\+ Card chosen/);
  assert.match(await clickByLabel('Styled'), /"Styled" \[checked\]/);
  assert.match(await clickByLabel('Fine print'), /No refunds/);
  assert.match(await clickByLabel('Locked'), /not enabled/);
  assert.match(await runBrowse('type', findRef(page, 'Notes'), 'a\u2028b'), /"Notes" = a b$/);
  assert.match(await runBrowse('press', 'Escape'), /^- textbox\d+ "Notes"/);
  await runBrowse('eval', 'save.textContent = "Delete all"');
  assert.match(await clickByLabel('Save'), /no longer on the page/);
  assert.equal(await clickByLabel('Help'), `Now at ${origin}/welcome\n# Welcome`);
  assert.equal(
    stripRefNumbers(await runBrowse('back')),
    `Now at ${origin}/widgets\n- button "Save"\n+ button "Delete all"`,
  );
  assert.match(await clickByLabel('Dismiss'), /^- /);
});

test('a reference into a closed tab does not resolve in its opener', async () => {
  const popup = await runBrowse('click', findRef(await openPage('opener'), 'Sign in'));
  await runBrowse('eval', 'void setTimeout(() => close())');
  for (let attempt = 0; attempt < 50 && (await runBrowse('eval', 'location.pathname')) !== '/opener'; attempt++);
  assert.match(await runBrowse('click', findRef(popup, 'OK')), /no longer on the page/);
});

test('scroll and --wait return lazily loaded content', async () => {
  await openPage('feed');
  assert.equal(await runBrowse('scroll', 'bottom'), 'Scrolled to 100%.\n+ Older post');
  await openPage('late');
  assert.match(await runBrowse('snapshot', '-q', 'finished', '--wait', '30'), /Finished/);
});

test('a site menu keeps its references across pages and is not printed again', async () => {
  const shop = await openPage('shop');
  const next = await runBrowse('click', findRef(shop, 'Section 1'));
  assert.match(next, /# First section/);
  assert.doesNotMatch(next, /Section 7/);
  assert.match(await runBrowse('open', findRef(next, 'Notes')), /Only http and https/);
  assert.match(await runBrowse('open', findRef(shop, 'Section 7')), /^HTTP 404 from \S+\/section\/7\nNot found$/);
});

test('back navigation never resubmits a form', async () => {
  const paid = await runBrowse('type', findRef(await openPage('pay'), 'Amount'), '5', '--submit');
  await runBrowse('click', findRef(paid, 'Paid'));
  assert.match(await runBrowse('back'), /not sent again/);
  assert.deepEqual(paymentRequestMethods, ['POST']);
});

test('reports a load error, and then opens the next page and follows its redirect', async () => {
  for (const _ of [1, 2]) assert.match(await openPage('broken'), /net::ERR_EMPTY_RESPONSE/);
  assert.equal(await openPage('moved'), `Now at ${origin}/welcome\n# Welcome`);
});

test('opening another page recovers from an unresponsive page', async () => {
  assert.match(await runBrowse('click', findRef(await openPage('spin'), 'Spin')), /did not answer in time/);
  assert.equal(await openPage('welcome'), '# Welcome');
});

test('eval returns the value or the error, and stores a long value for retrieval', async () => {
  await openPage('button');
  assert.equal(await runBrowse('eval', 'Promise.resolve({ big: 2n ** 64n })'), '{"big":"18446744073709551616"}');
  assert.match(await runBrowse('eval', 'nothing()'), /^caveman: ReferenceError: nothing is not defined$/);
  const longOutput = await runBrowse('eval', '"ab".repeat(10000)');
  assert.match(longOutput, /… 12000 more characters/);
  assert.equal(await runCaveman('retrieve', findHandle(longOutput)), 'ab'.repeat(10000));
});

test('after a table is re-rendered, the response has only what changed, and other rows keep their references', async () => {
  const ref = findRef(await openPage('rerender', '-q', 'ORD-1240'), 'Ship');
  const otherRef = findRef(await runBrowse('snapshot', '-q', 'ORD-1007'), 'Ship');
  const response = stripRefNumbers(await runBrowse('click', ref));
  assert.deepEqual(response.split('\n').slice(0, 3), [
    '- ORD-1240|Maple Print and Sons|Open|button "Ship"',
    '+ ORD-1240|Maple Print and Sons|Shipped|button "Ship"',
    '+ Shipped 1240',
  ]);
  assert.ok(response.length < 250, response);
  assert.match(await runBrowse('click', ref), /no longer on the page/);
  assert.match(await runBrowse('click', otherRef), /^\+ Shipped 1007$/m);
});

test('a message precedes rows that only moved or have new references, and is not displaced by changed rows', async () => {
  const sorted = await runBrowse('click', findRef(await openPage('rerender'), 'Sort'));
  assert.match(sorted, /^\+ Sorted\n\d+ other lines only moved/);
  assert.match(sorted, /ORD-1249/);
  assert.match(await runBrowse('click', findRef(await openPage('rerender'), 'Archive')), /^All archived$/m);
  const response = await runBrowse('click', findRef(await openPage('rerender?anonymous'), 'Ship'));
  assert.match(response, /^- Order.+Open.+\n\+ Order.+Shipped.+\n\+ Shipped 1000\n/);
  assert.ok(response.length < 1000, response);
});

test('a page that a protect rule names is returned in full, without a handle', async () => {
  const protectedEnv = { ...env, CAVEMAN_PROTECT_COMMANDS: 'caveman browse', CAVEMAN_BROWSER_SESSION: 'protected' };
  const { stdout } = await runBin('caveman', ['browse', 'open', `${origin}/table`], { env: protectedEnv });
  await runBin('caveman', ['browse', 'close'], { env: protectedEnv });
  assert.deepEqual([stdout.match(/ORD-/g).length, stdout.includes('ccr_')], [200, false]);
});

test('an action waits for a debounce and its request, but not for a polling loop or a message to disappear', async () => {
  for (const name of ['debounce', 'framed-debounce']) {
    const page = await openPage(name);
    assert.match(await runBrowse('type', findRef(page, 'Plain'), 'maple'), /^\+ Found maple$/m);
    assert.match(await runBrowse('type', findRef(page, 'Remote'), 'oak'), /^\+ Loaded late$/m);
    assert.equal(await runBrowse('click', findRef(page, 'Save')), '+ Saved');
  }
});

test('preformatted text and a multi-line field keep their line breaks', async () => {
  await openPage('form');
  const html = `<pre>if a:\n  b()\nc()</pre><pre><code><span>if</span> a:\n  <b>b</b>()\n  c()</code></pre>
    <textarea aria-label=Note>one\n two</textarea>`;
  await runBrowse('eval', `void (document.body.innerHTML = ${JSON.stringify(html)})`);
  const snapshot = stripRefNumbers(await runBrowse('snapshot'));
  assert.ok(snapshot.endsWith('if a:\n  b()\nc()\nif a:\n  b()\n  c()\ntextbox "Note" = "one\\n two"'), snapshot);
});
