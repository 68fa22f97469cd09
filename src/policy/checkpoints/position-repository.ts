// One request's access to position records. The store is read first, because another replica may have withdrawn or
// repaired a checkpoint. The cache holds queued writes, and is the fallback while the store is down.
import { LRUCache } from 'lru-cache';
import {
  enqueuePosition,
  findPositions,
  isNewerPosition,
  type PositionRecord,
  savePosition,
} from '../../store/checkpoints.ts';
import type { Original } from '../../store/originals.ts';
import { StoreFullError } from '../../store/quota.ts';
import type { Store } from '../../store/store.ts';

const MAX_CACHE_BYTES = 16 * 1024 * 1024;
const RECORD_BYTES = 300;
const KEY_BYTES = 50;

export type PositionCache = LRUCache<string, PositionRecord>;

export const createPositionCache = (): PositionCache =>
  new LRUCache({
    maxSize: MAX_CACHE_BYTES,
    sizeCalculation: ({ checkpoint }) => RECORD_BYTES + KEY_BYTES * (checkpoint?.evictedKeys.length ?? 0),
  });

export class PositionRepository {
  /** The store's first failure. After it, this request does not wait for the store again. */
  failure: unknown;
  readonly #owner: string;
  readonly #store: Store;
  readonly #cache: PositionCache;

  constructor(store: Store, cache: PositionCache, owner: string) {
    this.#owner = owner;
    this.#store = store;
    this.#cache = cache;
  }

  /**
   * Resolves to the known records of `keys`. `heldRecords` were loaded by earlier requests, and are stored again if the
   * store has lost them.
   */
  async loadPositions(keys: string[], heldRecords: PositionRecord[] = []): Promise<Map<string, PositionRecord>> {
    const sampleKey = heldRecords.at(-1)?.key;
    const storedRecords = await this.#tryStoreOperation(() => findPositions(this.#store, keys.concat(sampleKey ?? [])));
    const records = new Map<string, PositionRecord>();
    for (const record of storedRecords ?? []) records.set(record.key, this.#mergeStoredRecord(record));
    if (storedRecords && sampleKey && !records.has(sampleKey))
      for (const record of heldRecords) enqueuePosition(this.#store, record);
    for (const key of keys) {
      const cached = records.has(key) ? undefined : this.#cache.get(key);
      if (cached) records.set(key, cached);
    }
    return records;
  }

  /**
   * Resolves to the record that this request must follow: `record`, a concurrent writer's, or `fallback` if the store
   * is down or `originals` do not fit. `fallback` must evict nothing.
   */
  async savePosition(record: PositionRecord, originals: Original[] = [], fallback = record): Promise<PositionRecord> {
    const stored = await this.#tryStoreOperation(() =>
      savePosition(this.#store, record, originals, this.#owner).catch((error) =>
        error instanceof StoreFullError ? savePosition(this.#store, fallback) : Promise.reject(error),
      ),
    );
    return stored ? this.#mergeStoredRecord(stored) : this.enqueuePosition(fallback);
  }

  /** Saves `record` without waiting for the store. Returns it, or the record of a concurrent request that wins. */
  enqueuePosition(record: PositionRecord): PositionRecord {
    const cached = this.#cache.get(record.key);
    if (cached && !isNewerPosition(record, cached)) return cached;
    this.#cache.set(record.key, record);
    enqueuePosition(this.#store, record);
    return record;
  }

  #mergeStoredRecord(stored: PositionRecord): PositionRecord {
    const cached = this.#cache.get(stored.key);
    if (cached && isNewerPosition(cached, stored)) return cached;
    this.#cache.set(stored.key, stored);
    return stored;
  }

  async #tryStoreOperation<Result>(operation: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return this.failure ? undefined : await operation();
    } catch (error) {
      this.failure = error;
      return undefined;
    }
  }
}
