// Sums requests into buckets, from which every table of `stats` and of the dashboard is built.
import type { PriceLookup } from '../../pricing/prices.ts';
import { OPERATOR_PRINCIPAL } from '../../store/principals.ts';
import { type RequestRecord, readRequests } from '../../store/requests.ts';
import type { Store } from '../../store/store.ts';
import { type PricedRequest, priceRequest, TotalsAccumulator } from '../totals.ts';

/** Every time zone's offset is a multiple of this, so no bucket spans two local days. */
export const BUCKET_MS = 15 * 60_000;

/** The requests of one principal, session, agent and model in one interval of `BUCKET_MS`. */
export interface RequestBucket extends Pick<RequestRecord, 'principal' | 'session' | 'agent' | 'model'> {
  firstAt: number;
  lastAt: number;
  accumulator: TotalsAccumulator;
}

interface BucketOptions {
  /** Exclusive, in epoch milliseconds. */
  untilMs?: number;
  /** Selects the requests of one principal. */
  principalName?: string;
  onRequest?(bucket: RequestBucket, request: PricedRequest): void;
}

/** Resolves to the buckets of the requests from `sinceMs` on, sorted by `firstAt`. */
export async function readRequestBuckets(
  store: Store,
  prices: PriceLookup,
  sinceMs: number,
  { untilMs = Infinity, principalName, onRequest }: BucketOptions = {},
): Promise<RequestBucket[]> {
  const buckets: RequestBucket[] = [];
  const openBuckets = new Map<string, RequestBucket[]>();
  let intervalEndMs = 0;
  for await (const request of readRequests(store, sinceMs)) {
    const { at, principal = OPERATOR_PRINCIPAL, session, agent, model } = request;
    if (at >= untilMs) break;
    if (principalName && principal !== principalName) continue;
    if (at >= intervalEndMs) openBuckets.clear();
    intervalEndMs = at - (at % BUCKET_MS) + BUCKET_MS;
    const sessionBuckets = openBuckets.getOrInsertComputed(session, () => []);
    let bucket = sessionBuckets.find(
      (candidate) => candidate.principal === principal && candidate.agent === agent && candidate.model === model,
    );
    if (!bucket) {
      bucket = { principal, session, agent, model, firstAt: at, lastAt: at, accumulator: new TotalsAccumulator() };
      sessionBuckets.push(bucket);
      buckets.push(bucket);
    }
    const pricedRequest = priceRequest(request, prices);
    bucket.lastAt = at;
    bucket.accumulator.add(pricedRequest);
    onRequest?.(bucket, pricedRequest);
  }
  return buckets;
}
