import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createWriteQueue } from './write-queue.ts';

const DISK_FULL_ERROR = Object.assign(new Error('database or disk is full'), { errcode: 13 });

function createQueueFixture() {
  const fixture = { isDiskFull: true, statements: [], warnings: [] };
  const query = async (statement) =>
    fixture.isDiskFull ? Promise.reject(DISK_FULL_ERROR) : fixture.statements.push(statement);
  const queue = createWriteQueue({ transaction: (work) => work(query) }, (message) => fixture.warnings.push(message));
  return Object.assign(fixture, { queue });
}

test('a full queue reports the writes that it drops, and still accepts essential ones', async () => {
  const fixture = createQueueFixture();
  for (let index = 0; index < 20_003; index++) fixture.queue.enqueue((query) => query('request'));
  fixture.queue.enqueue((query) => query('decision'), { isEssential: true });
  assert.equal(await fixture.queue.flush(), false);
  fixture.isDiskFull = false;
  assert.equal(await fixture.queue.flush(), true);
  assert.deepEqual([fixture.statements.length, fixture.statements.at(-1)], [20_001, 'decision']);
  assert.match(fixture.warnings.join('\n'), /^The write queue is full.*\nDropped 3 writes/);
});

test('closing during an outage reports the writes that are lost', async () => {
  const { queue, warnings } = createQueueFixture();
  queue.enqueue((query) => query('request'));
  await queue.close();
  assert.match(warnings.join(), /Dropped 1 queued write at exit/);
});
