import assert from 'node:assert/strict';
import { test } from 'node:test';
import { costSettings, parseContextLimit } from './cost-settings.ts';

test('context.limit accepts a token count with a suffix or separators', () => {
  for (const raw of ['200k', ' 200K ', 200_000, '200,000', '200_000', '0.2m'])
    assert.equal(parseContextLimit(raw), 200_000, String(raw));
  assert.equal(parseContextLimit('Off'), undefined);
  for (const raw of ['200', '99k', '2m', '200kb', '', '-200k', '1,5m'])
    assert.throws(() => parseContextLimit(raw), /from 100k to 1m/, raw);
});

test('an invalid price is rejected with its model and field', () => {
  const { parse } = costSettings.prices;
  assert.throws(() => parse({ m: { input: 1 } }), /"m" needs input and output/);
  assert.throws(() => parse({ m: { input: '$1', output: 2 } }), /input of "m" must be a number/);
  assert.throws(() => parse({ m: { input: 1, output: 2, cached: 1 } }), /not cached/);
  assert.throws(() => parse('m=1'), /expected prices by model/);
});
