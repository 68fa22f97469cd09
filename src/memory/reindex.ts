import { availableParallelism } from 'node:os';
import type { Memory } from './open-memory.ts';
import { computeVectors, countPendingVectors } from './vectors/compute-vectors.ts';
import { createEmbedder } from './vectors/create-embedder.ts';
import type { ProgressCallback } from './vectors/fetch-model.ts';
import type { EmbedFunction } from './vectors/vector.ts';

const BATCH_SIZE = 128;
/** Each thread loads its own copy of the model, which takes as long as embedding fifty texts. */
const [MAX_THREADS, TEXTS_PER_THREAD] = [4, 200];

/**
 * Returns a function that computes the missing vectors of `memory` and returns their count. Worker threads are shared
 * across calls. An interruption loses at most one batch.
 */
export function createReindexer(
  modelDirectory: string,
): (memory: Memory, onProgress: ProgressCallback) => Promise<number> {
  const embedders = Array.from({ length: Math.min(MAX_THREADS, availableParallelism()) }, () =>
    createEmbedder(modelDirectory),
  );
  return async (memory, onProgress) => {
    const total = countPendingVectors(memory);
    const threadCount = Math.min(embedders.length, Math.ceil(total / TEXTS_PER_THREAD)) || 1;
    let requestCount = 0;
    const embed: EmbedFunction = (text) => (embedders[requestCount++ % threadCount] as EmbedFunction)(text);
    for (let computedCount = 0; ;) {
      const count = await computeVectors(memory, embed, BATCH_SIZE);
      if (count === 0) return computedCount;
      computedCount += count;
      onProgress(computedCount, total);
    }
  };
}
