// Parses the history array of a request. Items whose bytes are unchanged since the previous request are not parsed
// again.
import { crc32 } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import type { ProviderApiFormat } from './api-format.ts';
import { findValueEnd, OPEN_OBJECT, scanMembers } from './json-scan.ts';
import { readField } from './read-field.ts';
import { type HistoryItem, readItem } from './read-item.ts';
import { addValueCount, assertItemCount, estimateItemOverhead, type ValueCounter } from './request-limits.ts';

const MAX_CACHE_BYTES = 32 * 1024 * 1024;
const CACHE_TTL_MS = 20 * 60_000;
/** A conversation is identified by this many leading items, because the first alone may be a shared system prompt. */
const KEY_ITEM_COUNT = 3;
const BUFFER_GROWTH_FACTOR = 1.5;

/** The history of a conversation's most recent request. */
export interface CachedHistory {
  /** A copy with spare capacity. Retaining each request's body would fill V8's old generation with garbage. */
  bytes: Buffer;
  items: HistoryItem[];
}

export interface ParsedHistory {
  /** The items that were parsed, even if the rest of the array is malformed. */
  items: HistoryItem[];
  cached?: CachedHistory;
}

const historyCache = new LRUCache<string, CachedHistory>({
  maxSize: MAX_CACHE_BYTES,
  sizeCalculation: ({ bytes, items }) => Math.min(bytes.length + estimateItemOverhead(items), MAX_CACHE_BYTES),
  ttl: CACHE_TTL_MS,
  ttlResolution: 0,
  ttlAutopurge: true,
});

/**
 * Returns the number of leading cached items that are unchanged in `bytes`, by binary search. Each byte is compared
 * about once.
 */
function countUnchangedItems(bytes: Buffer, { bytes: cachedBytes, items }: CachedHistory): number {
  const getEndOffset = (count: number) => items[count - 1]?.end ?? 0;
  let [low, high] = [0, items.length + 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    const [from, to] = [getEndOffset(low), getEndOffset(middle)];
    if (to <= bytes.length && bytes.compare(cachedBytes, from, to, from, to) === 0) low = middle;
    else high = middle;
  }
  return low;
}

/** Updates the cache entry, copying only the bytes after the first `unchangedCount` items. */
function cacheHistory(
  key: string,
  cached: CachedHistory,
  bytes: Buffer,
  items: HistoryItem[],
  unchangedCount: number,
): void {
  const [from, to] = [items[unchangedCount - 1]?.end ?? 0, items.at(-1)?.end ?? 0];
  if (to > cached.bytes.length) {
    const resized = Buffer.allocUnsafeSlow(Math.ceil(to * BUFFER_GROWTH_FACTOR));
    cached.bytes.copy(resized, 0, 0, from);
    cached.bytes = resized;
  }
  bytes.copy(cached.bytes, from, from, to);
  cached.items = items;
  // The cache computes an entry's size only on insertion.
  historyCache.delete(key);
  historyCache.set(key, cached);
}

/** Parses the array at the start of `bytes` into `history`, and returns the array's end offset. */
export function readHistory(
  bytes: Buffer,
  apiFormat: ProviderApiFormat,
  session: string,
  history: ParsedHistory,
  counter: ValueCounter,
): number {
  const { items } = history;
  const keyItemOffsets: number[] = [];
  let [key, unchangedCount] = ['', 0];

  function addItem(start: number): number {
    // Only an object is known to be unchanged from its prefix: a number may have gained a digit.
    if (bytes[start] !== OPEN_OBJECT) unchangedCount = Math.min(unchangedCount, items.length);
    assertItemCount(items.length + 1);
    const cachedItem = items.length < unchangedCount ? history.cached?.items[items.length] : undefined;
    addValueCount(counter, 1 + (cachedItem?.valueCount ?? 0));
    const item = cachedItem ?? readItem(bytes, start, apiFormat, counter);
    items.push(item);
    return item.end;
  }

  try {
    return scanMembers(bytes, 0, (index, start) => {
      if (key) return addItem(start);
      // The first item is often a long system prompt or tool catalog.
      const end = index === 0 ? start + readField(bytes, start).bytes.length : findValueEnd(bytes, start);
      if (keyItemOffsets.push(start) === KEY_ITEM_COUNT) {
        key = `${apiFormat.name} ${session} ${crc32(bytes.subarray(0, end))}`;
        history.cached = historyCache.get(key) ?? { bytes: Buffer.alloc(0), items: [] };
        unchangedCount = countUnchangedItems(bytes, history.cached);
        keyItemOffsets.splice(0).forEach(addItem);
      }
      return end;
    });
  } finally {
    keyItemOffsets.forEach(addItem);
    if (history.cached) cacheHistory(key, history.cached, bytes, items, unchangedCount);
  }
}
