// Keeps the store's requests in memory as buckets, so that a page reads only the rows that were added since the last one.
import { computeSavedTokens, getPromptTokens } from '../pricing/cost.ts';
import { getModelProfile } from '../pricing/model-profile.ts';
import { loadPrices, type PriceSettings } from '../pricing/prices.ts';
import { BUCKET_MS, type RequestBucket, readRequestBuckets } from '../reports/stats/read-request-buckets.ts';
import { isSuccessful, type PricedRequest } from '../reports/totals.ts';
import type { Store } from '../store/store.ts';
import { createMutex } from '../util/mutex.ts';

/** On Postgres, replicas commit ids out of order, so this many of the latest ids are checked again. */
const POSTGRES_ID_OVERLAP = 1000;

/** The prompt of one request, in the provider's tokens. */
export interface ContextSample {
  timestampMs: number;
  promptTokens: number;
  cacheReadTokens: number;
  /** The prompt without caveman or, in record mode, with it. */
  alternativeTokens: number;
  isRecordMode: boolean;
  isCheckpoint: boolean;
}

export interface RequestCache {
  /** Resolves to the buckets of exactly the requests from `sinceMs` on. */
  readBuckets(sinceMs: number): Promise<RequestBucket[]>;
  /** `bucket` must be from `readBuckets(0)`. */
  getSamples(bucket: RequestBucket): ContextSample[];
}

export function createRequestCache(store: Store, settings: PriceSettings, signal: AbortSignal): RequestCache {
  const samples = new WeakMap<RequestBucket, ContextSample[]>();
  const mutex = createMutex();
  let [buckets, maxId]: [RequestBucket[], number] = [[], 0];

  function addSample(bucket: RequestBucket, { request }: PricedRequest): void {
    signal.throwIfAborted();
    const [promptTokens, isRecordMode] = [getPromptTokens(request), request.mode === 'record'];
    if (!isSuccessful(request) || promptTokens === 0) return;
    // The chart shows the size of the history, even for a request that would not exist without caveman.
    const history = request.onlyRetrieves ? { ...request, onlyRetrieves: false } : request;
    const savedTokens = computeSavedTokens(history, getModelProfile(request.model).tokenScale);
    samples
      .getOrInsertComputed(bucket, () => [])
      .push({
        timestampMs: request.at,
        promptTokens,
        cacheReadTokens: request.cacheReadTokens ?? 0,
        alternativeTokens: Math.round(promptTokens + (isRecordMode ? -1 : 1) * savedTokens),
        isRecordMode,
        isCheckpoint: Boolean(request.checkpoint?.cause && !request.checkpoint.isWithdrawn),
      });
  }

  /** A request is stored when its response ends, so a new row may be older than the cached ones. */
  async function refreshBuckets(): Promise<RequestBucket[]> {
    const { query, name } = store.sql;
    const latestId = (await query<{ id: number | null }>('SELECT max(id) AS id FROM requests'))[0]?.id ?? 0;
    const firstNewId = maxId + 1 - (name === 'postgres' ? POSTGRES_ID_OVERLAP : 0);
    const isRebuild = maxId === 0 || latestId < maxId;
    // `+ 0` keeps the planner from scanning the index on `at`.
    const [oldest] = isRebuild
      ? [{ at: 0 }]
      : await query<{ at: number | null }>('SELECT min(at + 0) AS at FROM requests WHERE id >= ?', [firstNewId]);
    if (typeof oldest?.at !== 'number') return buckets;
    const staleSinceMs = oldest.at - (oldest.at % BUCKET_MS);
    const newBuckets = await readRequestBuckets(store, await loadPrices(settings), staleSinceMs, {
      onRequest: addSample,
    });
    [buckets, maxId] = [buckets.filter(({ firstAt }) => firstAt < staleSinceMs).concat(newBuckets), latestId];
    return buckets;
  }

  return {
    async readBuckets(sinceMs) {
      const cachedBuckets = await mutex.runExclusive(refreshBuckets);
      const untilMs = Math.ceil(sinceMs / BUCKET_MS) * BUCKET_MS;
      const partialBuckets = await readRequestBuckets(store, await loadPrices(settings), sinceMs, { untilMs });
      return partialBuckets.concat(cachedBuckets.filter(({ firstAt }) => firstAt >= untilMs));
    },
    getSamples: (bucket) => samples.get(bucket) ?? [],
  };
}
