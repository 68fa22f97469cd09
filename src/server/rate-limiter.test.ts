import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createRateLimiter } from './rate-limiter.ts';

test('each key has its own window, which rejected requests do not extend', (context) => {
  context.mock.timers.enable({ apis: ['Date'] });
  const { countRequest } = createRateLimiter();
  assert.deepEqual([countRequest('a', 2), countRequest('a', 2), countRequest('a', 2)], [undefined, undefined, 60]);
  context.mock.timers.tick(59_500);
  assert.deepEqual([countRequest('a', 2), countRequest('b', 1)], [1, undefined]);
  context.mock.timers.tick(500);
  assert.deepEqual([countRequest('a', 2), countRequest('b', 1)], [undefined, 60]);
});
