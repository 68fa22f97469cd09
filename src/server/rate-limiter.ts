// A fixed-window rate limiter. Each key's window starts with its first request and lasts one minute.
import { LRUCache } from 'lru-cache';

const WINDOW_MS = 60_000;
const MAX_KEYS = 100_000;

export function createRateLimiter() {
  // `max` would preallocate MAX_KEYS entries.
  const windows = new LRUCache<string, { endMs: number; requestCount: number }>({
    maxSize: MAX_KEYS,
    sizeCalculation: () => 1,
  });
  return {
    /** Counts a request for `key`. If it exceeds `requestsPerMinute`, returns the seconds until the window ends. */
    countRequest(key: string, requestsPerMinute: number): number | undefined {
      const now = Date.now();
      let rateWindow = windows.get(key);
      if (!rateWindow || now >= rateWindow.endMs) {
        rateWindow = { endMs: now + WINDOW_MS, requestCount: 0 };
        windows.set(key, rateWindow);
      }
      return ++rateWindow.requestCount > requestsPerMinute ? Math.ceil((rateWindow.endMs - now) / 1000) : undefined;
    },
  };
}
