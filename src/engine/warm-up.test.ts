import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compress } from './compress.ts';
import { generateLines, getWord } from './samples.fixture.ts';
import { createWarmUpTasks } from './warm-up.ts';

test('warm-up does not change later results', () => {
  const text = generateLines(400, (n) => `2026-03-04T10:00:00Z INFO ${getWord(n)} took ${n} ms`);
  const resultBeforeWarmUp = compress(text);
  for (const runTask of createWarmUpTasks()) runTask();
  assert.deepEqual(compress(text), resultBeforeWarmUp);
});
