// A FIFO pool of worker threads that reply to each job with one message. Workers start on demand, and an idle worker
// does not keep the process alive. A worker whose job fails or is aborted is terminated.
import { once } from 'node:events';
import { Worker, type WorkerOptions } from 'node:worker_threads';
import { createSemaphore } from './semaphore.ts';

interface WorkerPoolOptions extends WorkerOptions {
  maxWorkerCount: number;
  /** If undefined, idle workers run until the pool is disposed of. */
  idleTimeoutMs?: number;
}

/** Disposal terminates the idle workers, so await all jobs first. */
export interface WorkerPool<Job, Result> extends AsyncDisposable {
  /** If `signal` aborts while `job` is queued, the promise rejects when `job` reaches the head of the queue. */
  runJob(job: Job, signal?: AbortSignal): Promise<Result>;
}

export function createWorkerPool<Job, Result>(
  entryUrl: URL,
  { maxWorkerCount, idleTimeoutMs, ...workerOptions }: WorkerPoolOptions,
): WorkerPool<Job, Result> {
  const acquirePermit = createSemaphore(maxWorkerCount);
  const idleWorkers = new Map<Worker, NodeJS.Timeout | undefined>();

  function removeIdleWorker(worker: Worker): void {
    clearTimeout(idleWorkers.get(worker));
    idleWorkers.delete(worker);
  }

  function terminateWorker(worker: Worker): Promise<number> {
    removeIdleWorker(worker);
    return worker.terminate();
  }

  function startWorker(): Worker {
    const worker: Worker = new Worker(entryUrl, workerOptions).on('error', () => removeIdleWorker(worker));
    return worker;
  }

  function acquireWorker(): Worker {
    // Reusing the most recently used worker lets the others reach their idle timeout.
    const worker = [...idleWorkers.keys()].at(-1) ?? startWorker();
    removeIdleWorker(worker);
    worker.ref();
    return worker;
  }

  function releaseWorker(worker: Worker): void {
    worker.unref();
    const timer = idleTimeoutMs === undefined ? undefined : setTimeout(terminateWorker, idleTimeoutMs, worker).unref();
    idleWorkers.set(worker, timer);
  }

  return {
    async runJob(job, signal) {
      using _permit = await acquirePermit();
      signal?.throwIfAborted();
      const worker = acquireWorker();
      try {
        worker.postMessage(job);
        const [result] = await once(worker, 'message', { signal });
        releaseWorker(worker);
        return result;
      } catch (error) {
        void terminateWorker(worker);
        throw error;
      }
    },
    async [Symbol.asyncDispose]() {
      await Promise.all([...idleWorkers.keys()].map(terminateWorker));
    },
  };
}
