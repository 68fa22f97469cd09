import assert from 'node:assert/strict';
import { PassThrough } from 'node:stream';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import * as fc from 'fast-check';
import { createByteBudget } from './byte-budget.ts';
import { readBody } from './read-body.ts';

const MIB = 1024 * 1024;

/** Fills `budget` for large requests: one lease within the limit, and the one that is exempt from it. */
function fillBudget(budget) {
  const leases = [budget.createLease(), budget.createLease()];
  for (const lease of leases) assert.equal(lease.acquire(48 * MIB), undefined);
  return leases;
}

test('a large request waits for a release, and a small one does not', async () => {
  const budget = createByteBudget();
  const [first] = fillBudget(budget);
  const admission = budget.createLease().acquire(1, 50 * MIB);
  assert.ok(admission);
  assert.equal(budget.createLease().acquire(MIB), undefined);
  first[Symbol.dispose]();
  await admission;
});

test('concurrent requests of any size all complete, within the limits', async () => {
  const request = fc.record({ chunkCount: fc.integer({ min: 1, max: 256 }), isLengthKnown: fc.boolean() });
  const chunkBytes = MIB / 4;
  await fc.assert(
    fc.asyncProperty(fc.array(request, { maxLength: 40, size: 'max' }), async (requests) => {
      const budget = createByteBudget();
      let heldBytes = 0;
      await Promise.all(
        requests.map(async ({ chunkCount, isLengthKnown }) => {
          using lease = budget.createLease();
          for (let index = 0; index < chunkCount; index++) {
            heldBytes += chunkBytes;
            assert.ok(heldBytes <= (128 + 64) * MIB + requests.length * chunkBytes);
            await lease.acquire(chunkBytes, isLengthKnown ? chunkCount * chunkBytes : 0);
          }
          heldBytes -= chunkCount * chunkBytes;
        }),
      );
    }),
    { seed: 1, numRuns: 50 },
  );
});

test('a slow upload is rejected with 408 only while another request waits, and waiting is not slow', async (t) => {
  t.mock.timers.enable({ apis: ['setInterval', 'Date'] });
  const budget = createByteBudget();
  const [slowSource, waitingSource] = [new PassThrough(), new PassThrough()];
  const slowBody = readBody(slowSource, 64 * MIB, budget.createLease());
  slowSource.write(Buffer.alloc(60 * MIB));
  await setImmediate();
  budget.createLease().acquire(48 * MIB);
  t.mock.timers.tick(600_000);
  slowSource.write(Buffer.alloc(MIB));
  await setImmediate();
  assert.equal(slowSource.listenerCount('data'), 1);

  const waitingBody = readBody(waitingSource, 64 * MIB, budget.createLease());
  waitingSource.end(Buffer.alloc(10 * MIB));
  for (let second = 0; second < 10; second++) {
    slowSource.write('x');
    await setImmediate();
    assert.equal(slowSource.listenerCount('data'), 1);
    t.mock.timers.tick(1000);
  }
  await assert.rejects(slowBody, { status: 408 });
  assert.equal((await waitingBody).length, 10 * MIB);
});
