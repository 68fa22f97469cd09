import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { computeRequestCost, computeUsageCost, DEFAULT_RATES } from '../pricing/cost.ts';
import { loadPrices, PRICE_CATALOG } from '../pricing/prices.ts';
import { createCheckpointSavings, createRequestRecord } from './requests.fixture.ts';
import { priceRequest, TotalsAccumulator } from './totals.ts';

const prices = await loadPrices({ prices: {} });

function computeTotals(...requests) {
  const accumulator = new TotalsAccumulator();
  for (const fields of requests) accumulator.add(priceRequest(createRequestRecord(fields), prices));
  return accumulator.totals;
}

test('PRICE_CATALOG.version matches the installed catalog', () => {
  const manifest = new URL('../package.json', import.meta.resolve(PRICE_CATALOG.name));
  assert.equal(JSON.parse(readFileSync(manifest)).version, PRICE_CATALOG.version);
});

test('new tokens are priced as cache writes, and earlier ones as cache reads', () => {
  const { saved, spentUsd } = computeTotals({}).estimated;
  assert.deepEqual(saved, {
    requests: 1,
    unpricedRequests: 0,
    subscriptionRequests: 0,
    tokens: 28_600,
    contextPct: 20.6,
    usd: 0.01755,
    withoutUsd: 0.10005,
    billPct: 20.6,
    wholeBillPct: 17.5,
  });
  assert.equal(spentUsd, 0.0825);
});

test('the saving equals the baseline cost minus the actual cost', async () => {
  const tokens = fc.integer({ min: 1, max: 100_000 });
  const property = fc.property(
    tokens,
    tokens,
    tokens,
    tokens,
    (readTokens, writtenTokens, savedOldTokens, savedNewTokens) => {
      const compressed = createRequestRecord({
        cacheReadTokens: readTokens,
        cacheWriteTokens: writtenTokens,
        savedOldTokens,
        savedNewTokens,
      });
      const baseline = {
        cacheReadTokens: readTokens + savedOldTokens,
        cacheWriteTokens: writtenTokens + savedNewTokens,
      };
      const { input, baselineInput, saved } = computeRequestCost(compressed, DEFAULT_RATES, {
        isApplied: true,
        tokenScale: 1,
      });
      assert.ok(Math.abs(computeUsageCost(baseline, DEFAULT_RATES).input - baselineInput) < 1e-6);
      assert.ok(Math.abs(baselineInput - input - saved) < 1e-6);
    },
  );
  await fc.assert(property, { seed: 9 });
});

test('without caching, saved tokens are priced at the uncached input rate', () => {
  assert.equal(
    computeTotals({ inputTokens: 5000, cacheReadTokens: 0, cacheWriteTokens: 0 }).estimated.saved.usd,
    0.0858,
  );
});

test('a long prompt is priced at its tier', () => {
  assert.equal(computeTotals({ cacheReadTokens: 300_000 }).estimated.saved.usd, 0.0351);
});

test('the full cost of a retrieve-only request is subtracted from the saving', () => {
  const totals = computeTotals({}, { onlyRetrieves: true, retrieveCallTokens: 60, reasons: {}, retrieved: { log: 1 } });
  assert.deepEqual(totals.estimated.saved, {
    requests: 2,
    unpricedRequests: 0,
    subscriptionRequests: 0,
    tokens: -81_400,
    contextPct: -58.7,
    usd: -0.05112,
    withoutUsd: 0.11505,
    billPct: -60.1,
    wholeBillPct: -44.4,
  });
  assert.equal(totals.retrievePct, 100);
});

test('retrieving a full original is a net loss, even if the provider reports it as cached', () => {
  const retrieve = { onlyRetrieves: true, savedNewTokens: -9000, cacheReadTokens: 20_000, cacheWriteTokens: 1000 };
  assert.ok(computeTotals({ savedNewTokens: 8500, savedOldTokens: 0 }, retrieve).estimated.saved.usd < 0);
});

test('failed requests affect only failedRequests', () => {
  assert.deepEqual(computeTotals({}, { status: 429 }, { status: 0 }), { ...computeTotals({}), failedRequests: 2 });
});

test('record mode reports wouldSave against the uncompressed cost, and no saving', () => {
  const { saved, wouldSave } = computeTotals({ mode: 'record' }).estimated;
  assert.equal(saved, null);
  assert.equal(wouldSave.billPct, 26);
});

test('an unknown model has a percentage but no USD amount', () => {
  const { spentUsd, saved, unpricedModels } = computeTotals({ model: 'made-up' }).estimated;
  assert.deepEqual([spentUsd, saved.usd, saved.billPct, unpricedModels], [null, null, 16.7, ['made-up']]);
  const mixed = computeTotals({ model: 'made-up', savedNewTokens: 0, savedOldTokens: 0 }, {}).estimated;
  assert.deepEqual([mixed.saved.usd, mixed.saved.billPct, mixed.unpricedRequests], [0.01755, 11.5, 1]);
});

test('a response without usage has saved tokens but no cost', () => {
  const missingUsage = { cacheReadTokens: undefined, cacheWriteTokens: undefined, outputTokens: undefined };
  const { reported, estimated } = computeTotals(missingUsage);
  assert.equal(reported.requestsWithoutUsage, 1);
  assert.deepEqual(estimated.saved, {
    requests: 1,
    unpricedRequests: 0,
    subscriptionRequests: 0,
    tokens: 28_600,
    contextPct: null,
    usd: null,
    withoutUsd: null,
    billPct: null,
    wholeBillPct: null,
  });
});

test('a one-hour cache write has its own price, in the bill and in the saving', () => {
  const { spentUsd, saved } = computeTotals({ cacheWrite1hTokens: 10_000, savedOldTokens: 0 }).estimated;
  assert.deepEqual([spentUsd, saved.usd], [0.105, 0.0156]);
});

test('evicted tokens are saved as reads less the rewrite, or as writes if the cache had expired', () => {
  const computeSavedUsd = (fields) =>
    computeTotals({ savedNewTokens: 0, savedOldTokens: 0, checkpoint: createCheckpointSavings(fields) }).estimated.saved
      .usd;
  assert.equal(computeSavedUsd({}), 0.03);
  assert.equal(computeSavedUsd({ cause: 'warm', rewrittenTokens: 10_000 }), -0.0045);
  assert.equal(computeSavedUsd({ cause: 'expired' }), 0.375);
});
