import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { addLineNumbers, createNoisyLog, createSourceFile } from '../../../test/support/conversation.ts';
import { loadSettings } from '../../config/settings.ts';
import { createReadTurn, createToolTurn, openPolicyHarness } from '../../policy/compress-conversation.fixture.ts';
import { computeUsageCost, DEFAULT_RATES, getPromptTokens } from '../../pricing/cost.ts';
import { sumNumbers } from '../format-numbers.ts';
import { allocateCosts } from './allocate-costs.ts';
import { replayWindow } from './replay.ts';
import { measureWindow, sumInputTokens, sumOutputTokens } from './turn-sizes.ts';
import { estimateEntryTokens } from './turn-usage.ts';

const settings = await loadSettings({ CAVEMAN_HOME: import.meta.dirname });
const TASK = { kind: 'user', text: 'Find out why the payment failed.' };
const DONE = { kind: 'assistant', text: 'Done.' };
const createCachedUsage = (tokens) => ({ cacheReadTokens: tokens, cacheWriteTokens: 20_000 });

/** Each exchange is a call and its result entries. */
const createTurns = (exchanges) =>
  [[undefined, TASK], ...exchanges].map(([, ...inputs], index) => ({
    inputs,
    outputs: [exchanges[index]?.[0] ?? DONE],
  }));

/** Resolves to the turns with compression only, each with its `results`. */
async function replayExchanges(exchanges, { usages = [], isProxied = false } = {}) {
  const turns = createTurns(exchanges);
  const { scenarioTurns, results } = await replayWindow(settings, {
    contextWindow: { turns },
    usages: turns.map((_, index) => usages[index] ?? createCachedUsage(20_000 * index)),
    proxied: turns.map(() => isProxied),
    scenarios: [{ checkpoints: 'off' }],
  });
  return scenarioTurns[0].map((turn, index) => ({ ...turn, results: results[index] }));
}

test('a replay matches the savings of the proxy turn by turn', async () => {
  await using proxy = await openPolicyHarness();
  const exchange = fc.constantFrom(
    () => createToolTurn(createNoisyLog(1, 80), { input: { command: 'make logs' } }),
    () => createToolTurn(createNoisyLog(2, 80), { input: { command: 'make other-logs' }, isError: true }),
    () => createReadTurn(addLineNumbers(createSourceFile('total', 15))),
    () => createReadTurn(addLineNumbers(createSourceFile('total', 25))),
    () => createToolTurn('ok', { input: { command: 'true' } }),
  );
  const property = fc.asyncProperty(fc.array(exchange, { minLength: 2, maxLength: 6 }), async (factories) => {
    const exchanges = factories.map((createExchange) => createExchange());
    const [, ...replayed] = await replayExchanges(exchanges);
    for (const [index, { savings }] of replayed.entries()) {
      const expected = (await proxy.compressHistory(exchanges.slice(0, index + 1).flat())).savings;
      assert.deepEqual(savings.reasons, expected.reasons);
      // Handles are random, and differ by a few tokens.
      assert.ok(Math.abs(savings.savedNewTokens - expected.savedNewTokens) <= 10);
      assert.ok(Math.abs(savings.savedOldTokens - expected.savedOldTokens) <= 10 * index);
    }
  });
  await fc.assert(property, { seed: 9, numRuns: 15 });
});

test('using omitted text costs one retrieve per result', async () => {
  const createLookupTurn = (id) => createToolTurn('none', { input: { command: `find-request ${id}` } });
  const log = createToolTurn(createNoisyLog(1));
  const [, first, second] = await replayExchanges([log, createLookupTurn(100_123), createLookupTurn(100_124)]);
  assert.deepEqual([first.retrieves, second.retrieves], [1, 0]);
  const [request, retrieveRequest] = first.usages;
  assert.equal(retrieveRequest.cacheReadTokens, getPromptTokens(request));
  assert.ok(retrieveRequest.cacheWriteTokens > first.results[0].tokens);
  assert.ok(second.savings.savedOldTokens < 0, 'the retrieved original stays in the history beside its replacement');

  const [, visible] = await replayExchanges([log, createLookupTurn(100_000)]);
  const [, proxiedTurn] = await replayExchanges([log, createLookupTurn(100_123)], { isProxied: true });
  assert.deepEqual([visible.retrieves, proxiedTurn.retrieves], [0, 0]);
});

test('carried savings end when the agent clears its history', async () => {
  const exchanges = [createToolTurn(createNoisyLog(1)), createToolTurn('ok'), createToolTurn('ok')];
  const usages = [0, 20_000, 40_000, 10_000].map(createCachedUsage);
  const [, , carried, cleared] = await replayExchanges(exchanges, { usages });
  assert.ok(getPromptTokens(carried.usages[0]) < 50_000);
  assert.equal(getPromptTokens(cleared.usages[0]), 30_000);
});

test('the saving of a request never exceeds its prompt tokens', async () => {
  const [, { usages }] = await replayExchanges([createToolTurn(createNoisyLog(1))], {
    usages: [{ inputTokens: 9 }, { inputTokens: 500 }],
  });
  assert.ok(getPromptTokens(usages[0]) >= 0);
});

test('a result with two texts counts once', async () => {
  const [call, result] = createToolTurn(createNoisyLog(1));
  const [, { results }] = await replayExchanges([[call, { ...result, text: 'Script completed' }, result]]);
  assert.equal(results.length, 1);
  assert.ok(results[0].removedTokens > 0);
});

test('the token scale and the size of thinking come from the reported usage', () => {
  const turns = createTurns([1, 2, 3].map((seed) => createToolTurn(createNoisyLog(seed))));
  turns[0].outputs.unshift({ kind: 'assistant', text: '', thinkingTokens: 0 });
  let promptTokens = 5000;
  const usages = turns.map(({ inputs }) => {
    promptTokens += 900 + 1.8 * estimateEntryTokens(inputs[0]);
    return { inputTokens: promptTokens, outputTokens: 900 };
  });
  const { tokenScale, turnSizes } = measureWindow(turns, usages);
  assert.equal(tokenScale.toFixed(2), '1.80');
  assert.deepEqual([Math.round(sumOutputTokens(turnSizes[0])), turnSizes[1].thinking], [900, 0]);
});

test('the allocated costs add up to the input bill', () => {
  const tokens = fc.nat(200_000);
  const usage = fc.option(
    fc.record({ inputTokens: fc.integer({ min: 1, max: 999 }), cacheReadTokens: tokens, cacheWriteTokens: tokens }),
    { nil: undefined },
  );
  const property = fc.property(fc.array(fc.tuple(usage, fc.boolean(), fc.lorem()), { minLength: 1 }), (rows) => {
    const turns = rows.map(([, , text]) => ({ inputs: [{ kind: 'user', text }], outputs: [DONE] }));
    const usages = rows.map(([usage]) => usage);
    const billedRequests = rows.map(([usage, isBilled]) =>
      usage && isBilled ? { usage, at: 0, model: '', weights: DEFAULT_RATES } : undefined,
    );
    const size = measureWindow(turns, usages);
    const { prefixCost, tokenCosts, unexplainedCost, cacheMisses } = allocateCosts({ usages, billedRequests }, size);
    const turnCosts = size.turnSizes.map(
      (turnSize, index) =>
        sumInputTokens(turnSize) * tokenCosts[index] + sumOutputTokens(turnSize) * (tokenCosts[index + 1] ?? 0),
    );
    const allocated = sumNumbers([prefixCost, unexplainedCost, ...turnCosts, ...cacheMisses.map(({ cost }) => cost)]);
    const billed = sumNumbers(
      billedRequests.map((request) => computeUsageCost(request?.usage ?? {}, DEFAULT_RATES).input),
    );
    assert.ok(Math.abs(allocated - billed) < 0.01, `${allocated} ${billed}`);
    assert.ok(tokenCosts.every((cost) => cost > -1e-6));
  });
  fc.assert(property, { seed: 9, numRuns: 300 });
});
