import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import papaparse from 'papaparse';
import {
  createAnthropicRequest,
  createNoisyLog,
  createToolExchange,
  findHandle,
  RETRIEVE_TOOL,
} from '../../../test/support/conversation.ts';
import { getAnthropicToolResults, startMockAnthropic } from '../../../test/support/mock-anthropic.ts';
import { createCleanEnv, runBin } from '../../../test/support/run-bin.ts';
import { createTempDirectory } from '../../../test/support/temp-directory.ts';
import { startTestProxy } from '../../../test/support/test-proxy.ts';
import { sumNumbers } from '../format-numbers.ts';
import { createRequestRecord, createStoreWithRequests } from '../requests.fixture.ts';
import { describeStats } from './describe-stats.ts';
import { readStats } from './read-stats.ts';
import { formatStatsCsv } from './stats-csv.ts';

const DAY_MS = 86_400_000;
const runStats = (home, ...args) => runBin('caveman', ['stats', ...args], { env: createCleanEnv(home) });

async function computeStats(requests, since) {
  await using store = await createStoreWithRequests(requests);
  return await readStats(store, { prices: {} }, since);
}

test('the groups of every grouping sum to the totals', async () => {
  const { at } = createRequestRecord();
  const requests = [{}, { at: at + DAY_MS, session: 'b' }, { at: at + DAY_MS, agent: 'codex', model: 'gpt-5.5' }];
  const { totals, by } = await computeStats(requests);
  for (const groups of [by.day, by.session, by.agent, by.model]) {
    assert.equal(groups.length, 2);
    assert.ok(
      Math.abs(sumNumbers(groups.map(({ estimated }) => estimated.saved.usd)) - totals.estimated.saved.usd) < 1e-5,
    );
  }
  assert.equal((await computeStats(requests, at + 1)).totals.requests, 2);
});

test('an unknown model is unpriced, never zero', async () => {
  const report = await computeStats([{ model: 'made-up' }]);
  assert.match(describeStats(report), /Spent +unpriced.*Unpriced, and so in no sum of money: made-up/s);
  assert.doesNotMatch(describeStats(report), /\$/);
  assert.equal(papaparse.parse(formatStatsCsv(report, 'day'), { header: true }).data[0].estimatedSavedUsd, '');
});

test('record mode is reported as "Would save"', async () => {
  const text = describeStats(await computeStats([{ mode: 'record' }]));
  assert.match(text, /Would save/);
  assert.doesNotMatch(text, /Saved/);
});

test('names are escaped for spreadsheets and terminals, and negative numbers are not', async () => {
  const names = ['=1+1', ' +1', '-2\n"x",y', '@SUM(A1)', '\t=1', '\x1b[2J'];
  const report = await computeStats(names.map((session) => ({ session, savedNewTokens: -5, savedOldTokens: 0 })));
  const { data } = papaparse.parse(formatStatsCsv(report, 'session'), { header: true, skipEmptyLines: true });
  assert.deepEqual(
    data.map(({ session }) => session),
    [...names.slice(0, -1).map((name) => `'${name}`), '\x1b[2J'],
  );
  assert.equal(data[0].estimatedSavedTokens, '-6');
  assert.ok(!describeStats(report, 'session').includes('\x1b[2J'));
});

test('stats reports provider usage, retrieves and back-off', async () => {
  await using provider = await startMockAnthropic();
  const home = createTempDirectory();
  const proxy = await startTestProxy(provider, { CAVEMAN_HOME: join(home, '.caveman') });
  const messages = [];
  const sendTurn = async (turn) => {
    messages.push(...turn);
    await (await proxy.post(createAnthropicRequest(messages))).text();
    return [...getAnthropicToolResults(provider.requests.at(-1).json).values()].at(-1);
  };
  for (const seed of [1, 2]) {
    const handle = findHandle(await sendTurn(createToolExchange(createNoisyLog(seed))));
    await sendTurn(createToolExchange(createNoisyLog(seed), { name: RETRIEVE_TOOL, input: { handle } }));
  }
  await sendTurn(createToolExchange(createNoisyLog(3)));
  await proxy.close(5000);

  const { totals, by } = JSON.parse((await runStats(home, '--json')).stdout);
  assert.equal(
    totals.reported.cacheReadTokens,
    sumNumbers(provider.usages.map((usage) => usage.cache_read_input_tokens)),
  );
  assert.equal(totals.retrievePct, 100);
  assert.partialDeepStrictEqual(by.format, [{ format: 'log', results: 3, shortened: 2, retrieves: 2, backedOff: 1 }]);
  assert.match((await runStats(home)).stdout, /backed_off +1 .*often retrieves/);
  assert.match((await runStats(home, '--csv', '--by', 'format')).stdout, /^format,.*\r\nlog,3,/);
});

test('stats prints a getting-started hint when there are no requests', async () => {
  assert.match((await runStats(createTempDirectory())).stdout, /No request.*caveman learn/s);
});
