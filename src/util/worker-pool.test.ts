import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createWorkerPool } from './worker-pool.ts';

const WORKER_SOURCE = `
import { parentPort, threadId } from 'node:worker_threads';
parentPort.on('message', (job) => {
  if (job === 'throw') throw new Error('job failed');
  while (job === 'loop');
  parentPort.postMessage({ job, threadId });
});`;

const createPool = (maxWorkerCount) =>
  createWorkerPool(new URL(`data:text/javascript,${encodeURIComponent(WORKER_SOURCE)}`), {
    maxWorkerCount,
    execArgv: [],
  });

test('returns each job its own result, and reuses maxWorkerCount workers', async () => {
  await using pool = createPool(2);
  const jobs = [1, 2, 3, 4, 5, 6];
  const results = await Promise.all(jobs.map((job) => pool.runJob(job)));
  assert.deepEqual(
    results.map(({ job }) => job),
    jobs,
  );
  assert.equal(new Set(results.map(({ threadId }) => threadId)).size, 2);
});

test('replaces a worker whose job throws or is aborted, and runs the queued jobs', async () => {
  await using pool = createPool(1);
  await assert.rejects(pool.runJob('throw'), /job failed/);
  const [aborted, queued] = [pool.runJob('loop', AbortSignal.timeout(100)), pool.runJob('next')];
  await assert.rejects(aborted, { name: 'AbortError' });
  assert.equal((await queued).job, 'next');
});

test('a job that is aborted before it starts does not terminate a worker', async () => {
  await using pool = createPool(1);
  const { threadId } = await pool.runJob(1);
  await assert.rejects(pool.runJob('loop', AbortSignal.abort()), { name: 'AbortError' });
  assert.equal((await pool.runJob(2)).threadId, threadId);
});
