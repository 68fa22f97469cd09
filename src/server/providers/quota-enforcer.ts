// Enforces a principal's quota on the provider routes.
import { LRUCache } from 'lru-cache';
import type { Principal } from '../../auth/principal.ts';
import { HttpError } from '../../http/http-error.ts';
import { getPrincipalOwner, readOwnerUsage } from '../../store/principals.ts';
import type { Store } from '../../store/store.ts';
import { createRateLimiter } from '../rate-limiter.ts';

/** Measuring usage reads all of a principal's rows, so it is not repeated for each request. */
const USAGE_TTL_MS = 10_000;
const MAX_CACHED_PRINCIPALS = 1000;

export type QuotaEnforcer = ReturnType<typeof createQuotaEnforcer>;

export function createQuotaEnforcer(store: Store) {
  const rateLimiter = createRateLimiter();
  const usageCache = new LRUCache<string, { rows: number; bytes: number }>({
    max: MAX_CACHED_PRINCIPALS,
    ttl: USAGE_TTL_MS,
    allowStale: true,
    fetchMethod: (name) => readOwnerUsage(store, getPrincipalOwner(name)),
  });

  return {
    /** Throws a 429 if `principal` has exceeded `requestsPerMinute` on this replica. */
    countRequest({ name, quota: { requestsPerMinute } }: Principal): void {
      const retryAfterSeconds = requestsPerMinute && rateLimiter.countRequest(name, requestsPerMinute);
      if (!retryAfterSeconds) return;
      throw new HttpError(
        429,
        'quota_exceeded',
        `Your quota is ${requestsPerMinute} requests per minute. Retry in ${retryAfterSeconds} s.`,
        { 'retry-after': String(retryAfterSeconds) },
      );
    },

    /** Resolves to false if the store fails, because nothing can be stored then anyway. */
    async isStorageExhausted({ name, quota }: Principal): Promise<boolean> {
      if (!quota.rows && !quota.bytes) return false;
      const usage = await usageCache.fetch(name).catch(() => undefined);
      return (
        usage !== undefined && (usage.rows >= (quota.rows ?? Infinity) || usage.bytes >= (quota.bytes ?? Infinity))
      );
    },
  };
}
