// Runs replays on worker threads while the main thread reads. The worker count and heap sizes are limited to bound
// memory.
import { setFlagsFromString } from 'node:v8';
import type { Environment } from '../../config/resolve-settings.ts';
import { limitHeapGrowth } from '../../util/limit-heap-growth.ts';
import { getSiblingEntryUrl } from '../../util/package-paths.ts';
import { createWorkerPool } from '../../util/worker-pool.ts';
import type { ReplayedWindow, ReplayJob } from './replay.ts';

const WORKER_COUNT = 2;
const RESOURCE_LIMITS = { maxOldGenerationSizeMb: 256 };
/** The initial size of a worker's young generation, in MB. The main thread's is already allocated, and stays small. */
const WORKER_SEMI_SPACE_MB = 16;

export interface ReplayPool extends AsyncDisposable {
  /** Resolves as soon as a worker has `job`. `onResult` or `onError` is called when it completes. */
  submitJob(
    job: ReplayJob,
    onResult: (replayed: ReplayedWindow) => void,
    onError: (error: unknown) => void,
  ): Promise<void>;
  waitForJobs(): Promise<unknown>;
}

export function createReplayPool(env: Environment): ReplayPool {
  limitHeapGrowth();
  setFlagsFromString(`--min-semi-space-size=${WORKER_SEMI_SPACE_MB}`);
  const workerPool = createWorkerPool<ReplayJob, ReplayedWindow>(getSiblingEntryUrl('replay.worker', import.meta.url), {
    maxWorkerCount: WORKER_COUNT,
    workerData: { ...env },
    resourceLimits: RESOURCE_LIMITS,
    execArgv: [],
  });
  const runningJobs = new Set<Promise<unknown>>();

  return {
    async submitJob(job, onResult, onError) {
      if (runningJobs.size === WORKER_COUNT) await Promise.race(runningJobs);
      const jobPromise = workerPool
        .runJob(job)
        .then(onResult)
        .catch(onError)
        .finally(() => runningJobs.delete(jobPromise));
      runningJobs.add(jobPromise);
    },
    waitForJobs: () => Promise.all(runningJobs),
    async [Symbol.asyncDispose]() {
      await Promise.all(runningJobs);
      await workerPool[Symbol.asyncDispose]();
    },
  };
}
