import assert from 'node:assert/strict';
import { test } from 'node:test';
import { getModelProfile } from './model-profile.ts';
import { getRelativeRates, loadPrices } from './prices.ts';

test('the cache rates of a profile agree with the price catalog', async () => {
  const prices = await loadPrices({ prices: {} });
  const models = {
    anthropic: ['sonnet-4-5', 'opus-4-7', 'opus-5', 'opus-5-5', 'sonnet-5-5', 'haiku-5-5', 'fable-5', 'fable-5-1'].map(
      (name) => `claude-${name}`,
    ),
    openai: ['gpt-4o', 'gpt-4.1', 'gpt-5', 'gpt-5.5', 'gpt-5.6-sol', 'gpt-6-astra', 'gpt-6.1-sol'],
    google: ['gemini-2.5-pro', 'gemini-3.8-flash', 'gemini-4-argon'],
  };
  for (const [provider, names] of Object.entries(models)) {
    for (const model of names) {
      const expected = getRelativeRates('', prices({ provider, model, at: Date.parse('2027-01-08') }, 1000));
      for (const name of ['cacheRead', 'cacheWrite'] as const)
        assert.equal(getModelProfile(model).rates[name].toFixed(3), expected[name].toFixed(3), `${model} ${name}`);
    }
  }
});

test('a model id is recognised with a prefix, a suffix or a date', () => {
  const expectedScales = {
    'us.anthropic.claude-opus-5-6-v1:0': 1.55,
    'anthropic/Claude-Sonnet-5.6': 1.55,
    'claude-opus-4-7[1m]': 1.55,
    'claude-opus-4-6@default': 1.3,
    'claude-sonnet-4-20250514': 1.3,
    'claude-3-7-sonnet-latest': 1.3,
    'gpt-6.3-astra': 1,
    'llama-4': 1,
  };
  for (const [model, tokenScale] of Object.entries(expectedScales))
    assert.equal(getModelProfile(model).tokenScale, tokenScale, model);
});
