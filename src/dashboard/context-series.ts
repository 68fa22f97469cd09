// Builds the points of a session's context chart.
import { countMissedTokens } from '../pricing/count-missed-tokens.ts';
import { sumNumbers } from '../reports/format-numbers.ts';
import type { RequestBucket } from '../reports/stats/read-request-buckets.ts';
import type { ContextSample, RequestCache } from './request-cache.ts';

const MAX_POINTS = 400;

export interface ContextPoint extends ContextSample {
  /** The 1-based position of the request among those of the series. */
  requestNumber: number;
  isCacheMiss: boolean;
}

/**
 * The series covers the model with the most input, because an agent's calls to other models are separate conversations.
 * Beyond `MAX_POINTS` requests, a point is the largest prompt of consecutive ones, with the events of all of them.
 */
export function createContextSeries(buckets: RequestBucket[], cache: RequestCache) {
  const candidates = Array.from(
    Map.groupBy(buckets, ({ model }) => model),
    ([model, modelBuckets]) => {
      const samples = modelBuckets.flatMap(cache.getSamples).sort((a, b) => a.timestampMs - b.timestampMs);
      return { model, samples, inputTokens: sumNumbers(samples.map(({ promptTokens }) => promptTokens)) };
    },
  );
  const { model = '', samples = [] } = candidates.sort((a, b) => b.inputTokens - a.inputTokens)[0] ?? {};
  const usesCache = samples.some(({ cacheReadTokens }) => cacheReadTokens > 0);
  const missFlags = samples.map(
    ({ promptTokens, cacheReadTokens }, index) =>
      usesCache && countMissedTokens(samples[index - 1]?.promptTokens ?? 0, promptTokens, cacheReadTokens) > 0,
  );
  const stride = Math.ceil(samples.length / MAX_POINTS);
  const points: ContextPoint[] = [];
  for (let start = 0; start < samples.length; start += stride) {
    const group = samples.slice(start, start + stride);
    const largest = group.reduce((max, sample) => (sample.promptTokens > max.promptTokens ? sample : max));
    points.push({
      ...largest,
      requestNumber: start + group.indexOf(largest) + 1,
      isCheckpoint: group.some(({ isCheckpoint }) => isCheckpoint),
      isCacheMiss: missFlags.slice(start, start + stride).includes(true),
    });
  }
  return { model, points };
}
