import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import {
  createClaudeSession,
  createHomeWithFiles,
  createShellCall,
} from '../../../src/agents/history/history.fixture.ts';
import { loadMemorySettings } from '../../../src/memory/load-memory-settings.ts';
import { runWithMemory } from '../../../src/memory/run-with-memory.ts';
import { saveNote } from '../../../src/memory/save-note.ts';
import { getStoreDirectory } from '../../../src/memory/store/open-store.ts';
import { createCheckpointSavings, createStoreWithRequests } from '../../../src/reports/requests.fixture.ts';
import { addLineNumbers, createNoisyLog, createSourceFile, RETRIEVE_TOOL } from '../../support/conversation.ts';
import { createCleanEnv, runBin } from '../../support/run-bin.ts';
import { waitUntil } from '../../support/team.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';
import { openPage, startDashboard, waitForRender } from './dashboard-driver.ts';
import { populateSyntheticMonth, recordSession } from './synthetic-month.ts';

const MARKUP = '<img src=x onerror=alert(1)><script>alert(2)</script>';
const DAY_MS = 86_400_000;

const home = createTempDirectory();
await populateSyntheticMonth({ HOME: home, CAVEMAN_HOME: join(home, '.caveman') }, async (context) => {
  const createLabels = (session) => ({
    at: Date.now(),
    session,
    agent: session,
    provider: 'anthropic',
    model: 'claude-sonnet-5',
    mode: 'compress',
  });
  const file = addLineNumbers(createSourceFile('invoice', 100));
  await recordSession(
    context,
    createLabels('many'),
    Array.from({ length: 520 }, (_, index) => [
      'Read',
      { file_path: `/shop/file${index}.ts` },
      createSourceFile(`file${index}x`, 2),
    ]),
  );
  await recordSession(context, createLabels('retrieves'), [
    ['Read', { file_path: '/shop/invoice.ts' }, file],
    ['Bash', { command: 'kubectl logs checkout' }, createNoisyLog(900, 600)],
    [RETRIEVE_TOOL, {}, createNoisyLog(900, 600)],
    ['Read', { file_path: '/shop/invoice.ts' }, file.replace('invoice50(', 'renamed(')],
    ['Bash', { command: 'true' }, 'ok'],
  ]);
  await recordSession(context, createLabels(MARKUP), [
    [MARKUP, { command: MARKUP }, `ERROR ${MARKUP}\n${createNoisyLog(1, 4000)}`],
  ]);
});
const dashboard = await startDashboard(home);
after(dashboard.stop);

async function openRoute(route, options) {
  const page = await openPage(dashboard.url, options);
  await page.goto('about:blank');
  await page.goto(new URL(`#/${route}`, dashboard.url).href);
  await waitForRender(page);
  return page;
}
const waitForStatus = (page, text) => page.getByRole('status').getByText(text).waitFor();

test('a period is the one of stats --since, and the token is removed from the URL', async () => {
  await using page = await openPage(dashboard.url);
  assert.equal(await page.locator('.bar').count(), 31);
  assert.doesNotMatch(page.url(), /token/);
  await page.getByRole('link', { name: '7 days' }).click();
  await page.locator('#period-7d[aria-current]').waitFor();
  const { stdout } = await runBin('caveman', ['stats', '--since', '7d', '--json'], { env: createCleanEnv(home) });
  assert.equal(
    await page.locator('.card.gain .value').innerText(),
    `$${JSON.parse(stdout).totals.estimated.saved.usd.toFixed(2)}`,
  );
  await page.getByRole('link', { name: 'Today' }).click();
  await page.locator('#period-today[aria-current]').waitFor();
  assert.equal(await page.locator('.bar').count(), 1);
});

test("a browser in another time zone shows the server's newest day", async () => {
  const readouts = new Set();
  for (const timezoneId of ['Etc/GMT+12', 'Pacific/Kiritimati']) {
    await using page = await openPage(dashboard.url, { timezoneId });
    await page.locator('.chart').press('End');
    readouts.add(await page.locator('.readout').innerText());
  }
  assert.equal(readouts.size, 1);
  assert.match([...readouts][0], /\d requests/);
});

test('a day, a session and each of its results are reachable by keyboard', async () => {
  await using page = await openPage(dashboard.url);
  async function tabTo(locator) {
    await locator.waitFor();
    for (let pressCount = 0; !(await locator.evaluate((element) => element === document.activeElement)); pressCount++) {
      assert.ok(pressCount < 50, 'the element never received focus');
      await page.keyboard.press('Tab');
    }
  }
  await tabTo(page.locator('.chart'));
  const today = await page.locator('.readout').innerText();
  await page.keyboard.press('ArrowLeft');
  assert.notEqual(await page.locator('.readout').innerText(), today);

  await page.reload();
  await tabTo(page.getByRole('link', { name: 'Sessions' }));
  await page.keyboard.press('Enter');
  await tabTo(page.locator('a.session').nth(3));
  await page.keyboard.press('Enter');
  await tabTo(page.getByRole('listbox'));
  await page.keyboard.press('Home');
  await page.locator('.replacement').getByText('connection refused by ledger').waitFor();
  await page.keyboard.press('ArrowDown');
  await page.locator('.replacement').getByText('assert 100 == 60').waitFor();
  assert.match(await page.locator('.compare .legend').innerText(), /1\d\d lines omitted/);
  assert.equal(await page.locator('.omitted .original', { hasText: 'assert 100 == 60' }).count(), 0);
  await page.keyboard.press('ArrowDown');
  await page.getByText('exactly as the tool gave it').waitFor();
});

test('tool output and names are escaped, and a long result is paginated', async () => {
  await using page = await openPage(dashboard.url);
  await page.getByRole('link', { name: 'Sessions' }).click();
  await page.locator('a.session', { hasText: MARKUP }).click();
  const originalRegion = page.locator('.original');
  assert.equal(await originalRegion.locator('span').first().innerText(), `ERROR ${MARKUP}`);
  assert.equal(await page.locator('main img, main script').count(), 0);
  const moreButton = originalRegion.getByRole('button', { name: 'Show more' });
  while (await moreButton.count()) await moreButton.first().click();
  assert.equal(await originalRegion.locator('.lines div').count(), 4001);
});

test('the comparison marks back-references, shows the handle and jumps between gaps', async () => {
  await using page = await openRoute('session?id=retrieves');
  await page.getByText('Not listed: 1 short result').waitFor();
  await page.getByRole('option', { name: 'invoice.ts' }).first().click();
  await page.locator('.block.referenced').first().waitFor();
  assert.match(await page.locator('.compare .legend').innerText(), /^\d lines kept\s+29\d lines back-referenced/);
  assert.equal(await page.locator('.kept .original', { hasText: 'renamed(' }).count(), 1);

  await page.getByRole('option', { name: 'kubectl logs' }).click();
  await page.locator('.facts code', { hasText: /^ccr_/ }).waitFor();
  await page.getByRole('button', { name: 'Previous gap' }).click();
  assert.match(await page.locator('.gaps').innerText(), /Gap (\d+) of \1/);
  assert.match(await page.locator('.block.current .replacement').innerText(), /\[… \d+ lines/);
  assert.ok(await page.locator('.panes').evaluate(({ scrollTop }) => scrollTop > 0));
});

test('results are found by command, content, outcome and retrieval, and a retrieve links to its result', async () => {
  await using page = await openRoute('results');
  const expectOnlyResult = async (name) => {
    await page.locator('[role=option]:only-child', { hasText: name }).waitFor();
    await page.locator('.compare h2', { hasText: name }).waitFor();
  };
  await page.getByRole('searchbox').fill('KUBECTL');
  await expectOnlyResult('kubectl logs checkout');
  await page.getByRole('searchbox').fill('renamed(');
  await expectOnlyResult('invoice.ts');

  await using sessionPage = await openRoute('session?id=retrieves');
  await sessionPage.getByLabel('Was retrieved').check();
  await waitForStatus(sessionPage, /^1 result$/);
  await sessionPage.getByRole('link', { name: /^Retrieved/ }).click();
  await sessionPage.locator('.facts').getByRole('link', { name: 'Bash kubectl logs checkout' }).click();
  await sessionPage.locator('.compare h2', { hasText: 'kubectl' }).waitFor();
  await sessionPage.getByLabel('Outcome').selectOption('compacted');
  await waitForStatus(sessionPage, /^2 results$/);
  await sessionPage.getByRole('searchbox').fill('renamed');
  await waitForStatus(sessionPage, /^1 result$/);
  await sessionPage.reload();
  await waitForStatus(sessionPage, /^1 result$/);
  assert.equal(await sessionPage.getByRole('searchbox').inputValue(), 'renamed');
});

test('sessions sort by a column; Back, reload and a new tab keep the view', async () => {
  await using page = await openRoute('sessions?period=90d');
  await page.getByRole('link', { name: 'Spent' }).click();
  await page.locator('[aria-sort=descending]', { hasText: 'Spent' }).waitFor();
  const amounts = (await page.locator('tbody td:nth-child(2)').allInnerTexts()).map((text) =>
    Number(text.replace(/[$,]/g, '')),
  );
  assert.deepEqual(
    amounts,
    amounts.toSorted((a, b) => b - a),
  );
  await page.getByRole('link', { name: 'Next' }).click();
  await page.getByRole('link', { name: 'Previous' }).waitFor();
  const link = page.locator('a.session').nth(40);
  await link.scrollIntoViewIfNeeded();
  await page.waitForFunction(() => Object.values(sessionStorage).includes(String(scrollY)));
  const readView = async () => [
    page.url(),
    await page.evaluate(() => scrollY),
    await page.locator('table').innerText(),
  ];
  const expected = await readView();
  assert.ok(expected[1] > 0);
  assert.match(expected[2], /Round each invoice once.*\n.*\tledger\t/);
  await link.click();
  await page.getByRole('listbox').waitFor();
  for (const navigate of [() => page.goBack(), () => page.reload()]) {
    await navigate();
    await page.locator('main[aria-busy=false] table').waitFor();
    assert.deepEqual(await readView(), expected);
  }
  const newTab = await page.context().newPage();
  await newTab.goto(page.url());
  assert.equal(await newTab.locator('table').innerText(), expected[2]);
});

test('a reload shows the result that the URL names, on any page; an unknown session is an error', async () => {
  await using page = await openRoute('session?id=many');
  await page.getByRole('button', { name: 'Earlier' }).click();
  await page.getByRole('option', { name: 'file319.ts' }).waitFor();
  await page.getByRole('button', { name: 'Earlier' }).click();
  await page.getByRole('option', { name: 'file3.ts' }).click();
  for (const url of [page.url(), page.url().replace(/&before=\d+/, '')]) {
    await page.goto('about:blank');
    await page.goto(url);
    assert.equal(await page.locator('.compare h2').innerText(), 'Read /shop/file3.ts');
    assert.match(await page.locator('[aria-selected=true]').innerText(), /file3\.ts/);
  }
  await using unknownPage = await openRoute('session?id=unknown');
  assert.match(await unknownPage.getByRole('alert').innerText(), /No session has this id/);
});

test("at 420 px no page overflows, and a session's name and cost are visible together", async () => {
  for (const route of ['overview', 'session?id=retrieves', 'memory', 'sessions']) {
    await using page = await openRoute(route, { viewport: { width: 420, height: 800 } });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 420, route);
    if (route !== 'sessions') continue;
    const { x, width } = await page.locator('tbody td', { hasText: '$' }).first().boundingBox();
    assert.ok(x + width < 420);
  }
});

test("a session's chart has its context with and without caveman, checkpoints and cache misses", async () => {
  const home = createTempDirectory();
  const checkpoint = createCheckpointSavings({ cause: 'expired' });
  const requests = [
    {},
    { model: 'claude-haiku-4-5', cacheReadTokens: 0 },
    {},
    { cacheReadTokens: 0, cacheWriteTokens: 50_000, checkpoint },
  ];
  await using _ = await createStoreWithRequests(
    requests.map((fields, index) => ({ at: Date.now() - DAY_MS + index, ...fields })),
    join(home, '.caveman'),
  );
  await using ownDashboard = await startDashboard(home);
  await using page = await openPage(ownDashboard.url);
  await page.getByRole('link', { name: 'Sessions' }).click();
  await page.locator('a.session').click();
  await page.getByText('Context of claude-sonnet-4-5').waitFor();
  assert.deepEqual(
    await Promise.all(['.bar', '.bar .checkpoint', '.bar .miss'].map((selector) => page.locator(selector).count())),
    [3, 1, 1],
  );
  await page.locator('.chart').press('Home');
  assert.match(await page.locator('.readout').innerText(), /110K tokens sent · 139K without caveman/);
});

test('the first visit shows what past sessions would have saved', async () => {
  const lines = createClaudeSession(
    [1, 2, 3].map((seed) => createShellCall(`docker logs shop${seed}`, createNoisyLog(seed))),
  );
  await using ownDashboard = await startDashboard(
    createHomeWithFiles({ '.claude/projects/shop/session.jsonl': lines }),
  );
  await using page = await openPage(ownDashboard.url);
  await page.getByRole('link', { name: 'All time' }).click();
  await page.getByText(/Over 1 session, caveman would cut [\d.]+% of the input bill/).waitFor();
  await page.getByRole('link', { name: 'Learn' }).click();
  await page.getByRole('heading', { level: 1, name: 'past sessions' }).waitFor();
  await page.getByText('Tool results').click();
  await page.getByRole('rowheader', { name: 'Bash' }).waitFor();
});

test('memory counts every match in every project, and reports a damaged database', async () => {
  const home = createTempDirectory();
  const settings = await loadMemorySettings(createCleanEnv(home));
  for (const [project, noteCount] of [
    ['/projects/shop', 70],
    ['/projects/site', 10],
  ]) {
    await runWithMemory({ project, settings }, async (memory) => {
      for (let index = 0; index < noteCount; index++)
        await saveNote(memory, `Invoice ${crypto.randomUUID()} is overdue.`);
    });
  }
  const directory = getStoreDirectory(settings);
  const name = readdirSync(directory).find((name) => name.includes('site'));
  writeFileSync(join(directory, name.replace('site', 'damaged')), 'not a database'.repeat(100));
  await using ownDashboard = await startDashboard(home);
  await using page = await openPage(ownDashboard.url);
  await page.getByRole('link', { name: 'Memory' }).click();
  assert.match(await page.getByRole('alert').innerText(), /Could not read the memory in .*damaged/);
  await page.keyboard.press('/');
  await page.keyboard.type('invoice (');
  await waitForStatus(page, '80 results in all 2 projects');
  await page.getByRole('button', { name: 'Show more' }).click();
  await page.getByRole('listitem').nth(79).waitFor();
  await page.reload();
  await page
    .getByRole('listitem')
    .nth(79)
    .locator('mark', { hasText: /^Invoice$/ })
    .waitFor();
  await page.getByLabel('Project').selectOption('/projects/site');
  await waitForStatus(page, '10 results in /projects/site');
  await page.getByRole('searchbox').fill('zebra');
  await waitForStatus(page, 'Nothing matches');
});

test('the browser is launched with a link that works once', async () => {
  const home = createTempDirectory();
  const [binDirectory, urlPath] = [join(home, 'bin'), join(home, 'url')];
  mkdirSync(binDirectory);
  writeFileSync(urlPath, '');
  for (const name of ['xdg-open', 'open'])
    writeFileSync(join(binDirectory, name), `#!/bin/sh\nprintf %s "$1" > '${urlPath}'`, { mode: 0o755 });
  await using ownDashboard = await startDashboard(home, { PATH: binDirectory }, []);
  const url = await waitUntil(() => readFileSync(urlPath, 'utf8'));
  assert.notEqual(url, ownDashboard.url);
  await using page = await openPage(url);
  await page.reload();
  await page.getByText('No requests yet').waitFor();
  await using secondPage = await openPage(url);
  assert.match(await secondPage.getByRole('alert').innerText(), /Open the link/);
});

test('follows the system theme until it is toggled, and fits a narrow viewport', async () => {
  await using page = await openPage(dashboard.url, { colorScheme: 'dark', viewport: { width: 400, height: 800 } });
  const getBackgroundRed = () =>
    page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
  assert.ok((await getBackgroundRed()) < 50);
  await page.getByRole('button', { name: 'Theme' }).click();
  assert.ok((await getBackgroundRed()) > 200);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400);
});

test('labels negative savings, record mode and an unpriced model', async () => {
  const home = createTempDirectory();
  const loss = { at: Date.now(), model: 'made-up', savedNewTokens: 0, savedOldTokens: -3000, reasons: { opaque: 1 } };
  await using _ = await createStoreWithRequests(
    [loss, { at: Date.now(), mode: 'record', savedNewTokens: 0, reasons: {} }],
    join(home, '.caveman'),
  );
  await using ownDashboard = await startDashboard(home);
  await using page = await openPage(ownDashboard.url);
  assert.match(await page.locator('.card.loss').innerText(), /-3,000 tokens/);
  assert.match(
    await page.locator('main').innerText(),
    /Nothing was shortened.*Record mode would save.*Bill by day.*unpriced/s,
  );
});

test('an unpriced request leaves the dollars of the priced ones', async () => {
  const home = createTempDirectory();
  await using _ = await createStoreWithRequests(
    [{ at: Date.now() }, { at: Date.now(), model: 'made-up' }],
    join(home, '.caveman'),
  );
  await using ownDashboard = await startDashboard(home);
  await using page = await openPage(ownDashboard.url);
  assert.match(await page.locator('.card.gain').innerText(), /\$0\.02.*priced models/s);
  assert.match(await page.locator('.readout').innerText(), /1 unpriced · paid \$0\.08/);
});

test('an empty home, a missing token and a stopped dashboard each show instructions', async () => {
  await using emptyDashboard = await startDashboard(createTempDirectory());
  await using page = await openPage(emptyDashboard.url);
  assert.match(await page.locator('main').innerText(), /No requests yet.*caveman claude/s);
  await page.getByRole('link', { name: 'Memory' }).click();
  await page.getByText('Nothing remembered yet').waitFor();
  await using unauthenticatedPage = await openPage(new URL(emptyDashboard.url).origin);
  assert.match(await unauthenticatedPage.getByRole('alert').innerText(), /Open the link/);
  assert.deepEqual(await emptyDashboard.stop(), [0, null]);
  await page.getByRole('button', { name: 'Refresh' }).click();
  await page.getByText('The dashboard has stopped').waitFor();
});
