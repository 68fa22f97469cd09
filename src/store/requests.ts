// One content-free row per request to a provider.
import type { Usage } from '../types/usage.ts';
import { readStoredRequests, type StoredRequest } from './request-rollups.ts';
import { insertRow } from './sql.ts';
import { type Store, sanitizeLabel } from './store.ts';

/** `expired`: the provider's cache was cold. `warm`: the rewrite pays for itself. `repair`: the history had changed. */
export type CheckpointCause = 'expired' | 'warm' | 'repair';

/** The effect of checkpoints on one request. None of it is included in `savedNewTokens` or `savedOldTokens`. */
export interface CheckpointSavings {
  /** Set if this request made a checkpoint. */
  cause?: CheckpointCause;
  /** Whether the provider rejected that checkpoint. The token counts are then those of the request without it. */
  isWithdrawn: boolean;
  /** The number of results that this request's checkpoint evicted. */
  evictedResults: number;
  /** What all checkpoints so far keep out of this request's tool results, net of stubs, in estimated tokens. */
  savedResultTokens: number;
  /** The thinking that all checkpoints so far keep out of this request, in the provider's tokens. */
  savedThinkingTokens: number;
  /** The provider's tokens that were not read from the cache only because of this request's checkpoint. */
  rewrittenTokens: number;
}

/**
 * The net savings of one request, in estimated tokens. Markers, retrieved text and the tool definition are subtracted.
 */
export interface RequestSavings {
  /** Saved in the results that the model sees for the first time. In record mode, what would have been saved. */
  savedNewTokens: number;
  /** Saved in the results that the model has seen before. */
  savedOldTokens: number;
  /** The output tokens of the retrieve calls that this request answers. */
  retrieveCallTokens: number;
  /** Whether the request answers only retrieve calls, so that it would not exist without compression. */
  onlyRetrieves: boolean;
  /** The number of new results for each reason. `unknown_history` counts earlier results. */
  reasons: Record<string, number>;
  /** The number of new retrieve calls, by the format of the retrieved result. */
  retrieved: Record<string, number>;
  /** Undefined if no checkpoint applies to the request. */
  checkpoint?: CheckpointSavings;
}

export interface RequestRecord extends Usage, RequestSavings {
  at: number;
  /** Undefined for the operator. */
  principal?: string;
  run: string;
  session: string;
  agent: string;
  provider: string;
  model: string;
  mode: string;
  /** The provider's HTTP status, or 0 if there was no response. */
  status: number;
  /** Whether the request was authorized by a subscription login, which is not billed by the token. */
  isSubscription?: boolean;
}

const toSafeIntegerOrNull = (value: number | undefined) => (Number.isSafeInteger(value) ? (value as number) : null);

export function recordRequest(store: Store, record: RequestRecord): void {
  store.writeQueue.enqueue((query) =>
    insertRow(query, 'requests', {
      at: record.at,
      principal: record.principal ? sanitizeLabel(record.principal) : null,
      run: sanitizeLabel(record.run),
      session: sanitizeLabel(record.session),
      agent: sanitizeLabel(record.agent),
      provider: sanitizeLabel(record.provider),
      model: sanitizeLabel(record.model),
      mode: record.mode,
      status: record.status,
      input_tokens: toSafeIntegerOrNull(record.inputTokens),
      cache_read_tokens: toSafeIntegerOrNull(record.cacheReadTokens),
      cache_write_tokens: toSafeIntegerOrNull(record.cacheWriteTokens),
      cache_write_1h_tokens: toSafeIntegerOrNull(record.cacheWrite1hTokens),
      is_subscription: record.isSubscription ? 1 : null,
      output_tokens: toSafeIntegerOrNull(record.outputTokens),
      saved_new_tokens: Math.round(record.savedNewTokens),
      saved_old_tokens: Math.round(record.savedOldTokens),
      retrieve_call_tokens: Math.round(record.retrieveCallTokens),
      only_retrieves: Number(record.onlyRetrieves),
      reasons: JSON.stringify(record.reasons),
      retrieved: JSON.stringify(record.retrieved),
      checkpoint: record.checkpoint ? JSON.stringify(record.checkpoint) : null,
    }),
  );
}

function toRequestRecord(row: StoredRequest): RequestRecord {
  const record = {
    at: row.at,
    run: row.run,
    session: row.session,
    agent: row.agent,
    provider: row.provider,
    model: row.model,
    mode: row.mode,
    status: row.status,
    inputTokens: row.input_tokens ?? undefined,
    cacheReadTokens: row.cache_read_tokens ?? undefined,
    cacheWriteTokens: row.cache_write_tokens ?? undefined,
    outputTokens: row.output_tokens ?? undefined,
    savedNewTokens: row.saved_new_tokens,
    savedOldTokens: row.saved_old_tokens,
    retrieveCallTokens: row.retrieve_call_tokens,
    onlyRetrieves: row.only_retrieves === 1,
    reasons: JSON.parse(row.reasons as string),
    retrieved: JSON.parse(row.retrieved as string),
  } as RequestRecord;
  if (typeof row.cache_write_1h_tokens === 'number') record.cacheWrite1hTokens = row.cache_write_1h_tokens;
  if (typeof row.principal === 'string') record.principal = row.principal;
  if (row.is_subscription === 1) record.isSubscription = true;
  if (typeof row.checkpoint === 'string') record.checkpoint = JSON.parse(row.checkpoint);
  return record;
}

/** Yields the requests from `sinceMs` (epoch milliseconds) on, oldest first. */
export async function* readRequests(store: Store, sinceMs = 0): AsyncGenerator<RequestRecord> {
  for await (const rows of readStoredRequests(store, sinceMs)) for (const row of rows) yield toRequestRecord(row);
}
