// Per-principal limits on this replica: requests per minute and concurrent requests.

import { createProtocolError } from '../../middleware/runtime/protocol-error.ts';
import { createRateLimiter } from '../rate-limiter.ts';

export function createAdmissionControl(queueDepth: number) {
  const rateLimiter = createRateLimiter();
  const inFlightCounts = new Map<string, number>();

  return {
    countRequest(principal: string, requestsPerMinute: number | undefined): void {
      if (requestsPerMinute === undefined) return;
      const retryAfterSeconds = rateLimiter.countRequest(principal, requestsPerMinute);
      if (retryAfterSeconds === undefined) return;
      throw createProtocolError(
        'quota_exceeded',
        `more than ${requestsPerMinute} requests per minute`,
        retryAfterSeconds,
      );
    },

    /** Acquires one of the `queueDepth` slots for `queueKey` and returns the function that releases it. */
    acquireSlot(queueKey: string): () => void {
      const inFlightCount = inFlightCounts.get(queueKey) ?? 0;
      if (inFlightCount >= queueDepth)
        throw createProtocolError('capacity', `more than ${queueDepth} concurrent requests`);
      inFlightCounts.set(queueKey, inFlightCount + 1);
      return () => {
        const remainingCount = (inFlightCounts.get(queueKey) ?? 1) - 1;
        if (remainingCount > 0) inFlightCounts.set(queueKey, remainingCount);
        else inFlightCounts.delete(queueKey);
      };
    },
  };
}
