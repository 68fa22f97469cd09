import assert from 'node:assert/strict';
import { test } from 'node:test';
import { calcPrice } from '@pydantic/genai-prices';
import { costSettings } from '../config/cost-settings.ts';
import { loadPrices } from './prices.ts';
import { RECENT_INPUT_PRICES } from './recent-prices.ts';

/** Returns input, cache read, cache write, one-hour cache write and output, in US dollars per million tokens. */
async function getUsdPerMillion(model, { promptTokens = 1000, prices = {} } = {}) {
  const findRates = await loadPrices({ prices: costSettings.prices.parse(prices) });
  const rates = findRates({ provider: 'anthropic', model, at: Date.parse('2027-01-08') }, promptTokens);
  return rates && Object.values(rates).map((rate) => Number((rate * 1e6).toFixed(4)));
}

test("the agents' default models have their list prices, under any provider's id", async () => {
  for (const model of ['claude-opus-5-6', 'us.anthropic.claude-opus-5-6-v1:0', 'anthropic/claude-opus-5.6'])
    assert.deepEqual(await getUsdPerMillion(model), [4, 0.2, 5, 8, 20], model);
  assert.deepEqual(await getUsdPerMillion('claude-sonnet-5-6@20261201'), [2, 0.1, 2.5, 4, 10]);
  assert.deepEqual(await getUsdPerMillion('claude-fable-5-2[1m]'), [8, 0.2, 10, 16, 40]);
  assert.deepEqual(await getUsdPerMillion('gpt-6.3-astra'), [8, 0.4, 10, 16, 40]);
  assert.deepEqual(await getUsdPerMillion('gpt-6.2-sol', { promptTokens: 300_000 }), [4, 0.2, 5, 8, 15]);
  assert.equal(await getUsdPerMillion('claude-opus-5-6-fast'), undefined);
});

test('RECENT_INPUT_PRICES has no model that the catalog prices', () => {
  for (const model of RECENT_INPUT_PRICES.keys()) assert.equal(calcPrice({}, model), null, model);
});

test('the prices setting overrides the list price, and omitted cache rates follow the model family', async () => {
  const prices = { 'Claude-Opus-5-5': { input: 2, Output: '10' }, local: { input: 0, output: 0 } };
  assert.deepEqual(await getUsdPerMillion('claude-opus-5-5', { prices }), [2, 0.1, 2.5, 4, 10]);
  assert.deepEqual(await getUsdPerMillion('local', { prices }), [0, 0, 0, 0, 0]);
  const json = '{"m": {"input": 1, "output": 2, "cache_read": 0.5, "cache_write": 1}}';
  assert.deepEqual(await getUsdPerMillion('m', { prices: json }), [1, 0.5, 1, 2, 2]);
});
