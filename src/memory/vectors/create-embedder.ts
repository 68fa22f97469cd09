// The model uses 300 MB of memory, and every open agent session has its own server. It therefore runs in a worker
// thread that starts on demand and stops after `idleTimeoutMs`. An idle worker does not keep the process alive.
import { getSiblingEntryUrl } from '../../util/package-paths.ts';
import { getErrorMessage, UserError } from '../../util/user-error.ts';
import { createWorkerPool } from '../../util/worker-pool.ts';
import type { EmbedFunction } from './vector.ts';

const IDLE_TIMEOUT_MS = 5 * 60_000;

export function createEmbedder(modelDirectory: string, idleTimeoutMs = IDLE_TIMEOUT_MS): EmbedFunction {
  const workerPool = createWorkerPool<string, Float32Array>(getSiblingEntryUrl('embed.worker', import.meta.url), {
    maxWorkerCount: 1,
    idleTimeoutMs,
    workerData: modelDirectory,
  });
  return (text) =>
    workerPool.runJob(text).catch((cause) => {
      throw new UserError(
        `Failed to load the model in ${modelDirectory}: ${getErrorMessage(cause)}. Delete that directory and run: cavemem reindex`,
      );
    });
}
