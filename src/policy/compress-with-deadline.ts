// Compresses large texts on a worker thread, so that they do not block concurrent streams. Work that exceeds its
// deadline is discarded.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Compressed } from '../engine/types.ts';
import { getSiblingEntryUrl } from '../util/package-paths.ts';
import { createWorkerPool, type WorkerPool } from '../util/worker-pool.ts';
import { type CompressionJob, compressToolResult } from './compress-tool-result.ts';

export const WORKER_THRESHOLD_CHARS = 192 * 1024;
const WORKER_COUNT = 2;
const IDLE_TIMEOUT_MS = 30_000;

export class DeadlineExceededError extends Error {}

const getWorkerUrl = () => getSiblingEntryUrl('compress.worker', import.meta.url);

/** Returns false inside an application's bundle, unless the package is still installed where it was bundled from. */
export const isCompressionWorkerInstalled = (): boolean => Boolean(import.meta.url) && existsSync(getWorkerUrl());

/** Created on first use, because the hooks' CommonJS bundles include this module and have no worker entry. */
let workerPool: WorkerPool<CompressionJob, Compressed> | undefined;

/**
 * Runs `job`, and rejects with `DeadlineExceededError` after `deadline`, a `performance.now()` time. With `Infinity`
 * the job runs on the calling thread, because such a caller has no concurrent streams.
 */
export async function compressWithDeadline(job: CompressionJob, deadline: number): Promise<Compressed> {
  const remainingMs = Math.floor(deadline - performance.now());
  if (remainingMs <= 0) throw new DeadlineExceededError();
  if (job.text.length < WORKER_THRESHOLD_CHARS || deadline === Infinity) return compressToolResult(job);

  const signal = AbortSignal.timeout(Math.min(remainingMs, 2 ** 31 - 1));
  workerPool ??= createWorkerPool(getWorkerUrl(), {
    maxWorkerCount: WORKER_COUNT,
    idleTimeoutMs: IDLE_TIMEOUT_MS,
    execArgv: [],
  });
  const compressed = workerPool.runJob(job, signal);
  const timeout = once(signal, 'abort').then(() => Promise.reject(new DeadlineExceededError()));
  return Promise.race([timeout, compressed]).catch((error) =>
    Promise.reject(signal.aborted ? new DeadlineExceededError() : error),
  );
}
