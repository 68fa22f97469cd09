import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as waitForImmediate } from 'node:timers/promises';
import { createKeyedMutex, createMutex } from './mutex.ts';

test('runs operations one at a time in submission order, also after the queue has emptied', async () => {
  const mutex = createMutex();
  for (let round = 0; round < 2; round++) {
    const events = [];
    const results = ['a', 'b', 'c'].map((name) =>
      mutex.runExclusive(async () => {
        events.push(`start ${name}`);
        await waitForImmediate();
        events.push(`end ${name}`);
        return name;
      }),
    );
    assert.deepEqual(events, []);
    assert.deepEqual(await Promise.all(results), ['a', 'b', 'c']);
    assert.deepEqual(events, ['start a', 'end a', 'start b', 'end b', 'start c', 'end c']);
  }
});

test('an operation that throws or rejects releases the mutex', async () => {
  const mutex = createMutex();
  const operations = [() => JSON.parse('{'), () => Promise.reject(new Error('rejected')), () => 1];
  const results = await Promise.allSettled(operations.map(mutex.runExclusive));
  assert.deepEqual(
    results.map(({ status }) => status),
    ['rejected', 'rejected', 'fulfilled'],
  );
});

test('a keyed mutex serializes each key separately, and waits for all keys', async () => {
  const mutex = createKeyedMutex();
  const [first, second] = [Promise.withResolvers(), Promise.withResolvers()];
  const events = [];
  const firstResult = mutex.runExclusive('a', () => first.promise);
  mutex.runExclusive('a', () => second.promise.then(() => events.push('a2')));
  await mutex.runExclusive('b', () => events.push('b'));
  first.reject(new Error('rejected'));
  await assert.rejects(firstResult, /rejected/);

  mutex.runExclusive('a', () => events.push('a3'));
  const completion = mutex.waitForOperations().then(() => events.push('settled'));
  await waitForImmediate();
  second.resolve();
  await completion;
  assert.deepEqual(events, ['b', 'a2', 'a3', 'settled']);
});
