// Reads a JSON value that many requests share. A large one, such as the tool catalog, is scanned and parsed once; later
// requests only compare its bytes.
import { crc32 } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { findValueEnd, OPEN_ARRAY, OPEN_OBJECT } from './json-scan.ts';
import { addValueCount, type ValueCounter } from './request-limits.ts';

const MIN_CACHED_BYTES = 2048;
const MAX_CACHE_BYTES = 4 * 1024 * 1024;

export interface RawField extends ValueCounter {
  bytes: Buffer;
  value?: unknown;
}

const fieldCache = new LRUCache<number, RawField>({
  maxSize: MAX_CACHE_BYTES,
  sizeCalculation: ({ bytes }) => bytes.length,
});

export function readField(body: Buffer, start: number, counter: ValueCounter = { valueCount: 0 }): RawField {
  const isContainer = body[start] === OPEN_ARRAY || body[start] === OPEN_OBJECT;
  const key = isContainer ? crc32(body.subarray(start, start + MIN_CACHED_BYTES)) : undefined;
  const cached = key === undefined ? undefined : fieldCache.get(key);
  if (cached?.bytes.equals(body.subarray(start, start + cached.bytes.length))) {
    addValueCount(counter, cached.valueCount);
    return cached;
  }

  const previousCount = counter.valueCount;
  const bytes = body.subarray(start, findValueEnd(body, start, undefined, counter));
  const valueCount = counter.valueCount - previousCount;
  if (key === undefined || bytes.length < MIN_CACHED_BYTES) return { bytes, valueCount };
  // Copy outside the buffer pool, so that the cache retains neither the body nor a pool slab.
  const field = { bytes: Buffer.allocUnsafeSlow(bytes.length), valueCount };
  bytes.copy(field.bytes);
  fieldCache.set(key, field);
  return field;
}

export function getFieldValue(field: RawField): unknown {
  field.value ??= JSON.parse(field.bytes.toString());
  return field.value;
}
