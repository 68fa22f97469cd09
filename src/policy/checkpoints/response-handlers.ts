// Records what the provider did with a request: the state of its cache, and whether it accepted a checkpoint. A response
// can take minutes, so these closures hold only numbers and records, and nothing of the conversation.
import { getPromptTokens } from '../../pricing/cost.ts';
import { getModelProfile } from '../../pricing/model-profile.ts';
import type { PositionRecord, PositionResponse } from '../../store/checkpoints.ts';
import type { CheckpointCause, CheckpointSavings } from '../../store/requests.ts';
import type { Usage } from '../../types/usage.ts';
import type { CheckpointView } from './checkpoint-history.ts';
import type { PositionRepository } from './position-repository.ts';

/** A request that reads less than this fraction of the previous prompt from the cache has missed it. */
const MIN_HIT_RATIO = 0.1;
/** A request that reads more than this fraction has read the history, and not just a prefix that others share. */
const FULL_HIT_RATIO = 0.9;

export const getViewTotals = ({ stubs, savedTokens, position }: CheckpointView, isThinkingDropped = false) => ({
  resultCount: stubs.size,
  resultTokens: Math.round(savedTokens),
  thinkingTokens: isThinkingDropped ? 0 : (position?.thinkingTokens ?? 0),
});

type ViewTotals = ReturnType<typeof getViewTotals>;

interface SentRequest extends Omit<PositionResponse, 'promptTokens' | 'missCount'> {
  repository: PositionRepository;
  now: number;
  /** The records of the request's own position, and of the one before it. */
  record: PositionRecord | undefined;
  previous: PositionRecord | undefined;
  isUserTurn: boolean;
  /** The cause that a checkpoint had or would have had, which is the expected state of the cache. */
  cause: CheckpointCause | undefined;
  withdrawnCause: CheckpointCause | undefined;
  /** What checkpoints keep out of the request, without and with its own. */
  totalsBefore: ViewTotals;
  totals: ViewTotals;
}

export interface ResponseHandlers {
  /** Withdraws the request's checkpoint. Resolves to false if the provider has accepted it in a concurrent request. */
  withdrawCheckpoint(): Promise<boolean>;
  /** Allows later checkpoints again. Call it if the provider also rejects the request without the withdrawn one. */
  cancelWithdrawal(): void;
  /** Call it when the provider accepts the request, and again with the `usage` that it reports. */
  recordResponse(usage?: Usage): void;
  /** Returns undefined if no checkpoint applies to the request. */
  computeSavings(usage: Usage, isAccepted: boolean): CheckpointSavings | undefined;
}

function describeResponse(request: SentRequest, usage: Usage): PositionResponse {
  const { inputChecksum, viewChecksum, model, previous, record, now } = request;
  const response = {
    inputChecksum,
    viewChecksum,
    model,
    cacheTtlMs: request.cacheTtlMs,
    promptTokens: getPromptTokens(usage),
    missCount: 0,
  };
  if (!previous?.response || previous.response.model !== model) return response;
  const { cacheTtlMs, promptTokens, missCount, observedTtlMs = 0 } = previous.response;
  const [idleMs, hitRatio] = [now - previous.at, (usage.cacheReadTokens ?? 0) / promptTokens];
  // A checkpoint causes a miss of its own.
  const isMeasured = response.promptTokens > 0 && promptTokens > 0 && !record?.checkpoint;
  const isMiss = hitRatio < MIN_HIT_RATIO && idleMs <= cacheTtlMs;
  const isLateHit = isMeasured && hitRatio > FULL_HIT_RATIO && idleMs > cacheTtlMs;
  return {
    ...response,
    missCount: isMeasured ? (isMiss ? missCount + 1 : 0) : missCount,
    observedTtlMs: (isLateHit ? Math.max(idleMs, observedTtlMs) : !isMiss && observedTtlMs) || undefined,
  };
}

export function createResponseHandlers(request: SentRequest): ResponseHandlers {
  const { repository, record, previous, now, totalsBefore, totals } = request;
  const checkpoint = record?.response ? undefined : record?.checkpoint;
  let { withdrawnCause } = request;
  return {
    async withdrawCheckpoint() {
      if (!record || !checkpoint) return false;
      const current = (await repository.loadPositions([record.key])).get(record.key) ?? record;
      if (current.revision > record.revision) return true;
      if (current.response) return false;
      await repository.savePosition({ key: record.key, at: now, revision: record.revision + 1, isWithdrawn: true });
      withdrawnCause ??= checkpoint.cause;
      return true;
    },

    cancelWithdrawal() {
      if (!record?.isWithdrawn || record.checkpoint) return;
      repository.enqueuePosition({ ...record, revision: record.revision + 1, isWithdrawn: false });
      withdrawnCause = undefined;
    },

    recordResponse(usage) {
      if (!record) return;
      repository.enqueuePosition({ ...record, at: now, response: describeResponse(request, usage ?? {}) });
      // A side request, such as an agent's recap, keeps the cache warm for the branch that continues without it.
      if (!usage && previous?.response && request.isUserTurn && !record.checkpoint && request.cause === 'warm')
        repository.enqueuePosition({ ...previous, at: now });
    },

    computeSavings(usage, isAccepted) {
      // A checkpoint is counted once, by the request that settles it, however often the client retries.
      const cause = withdrawnCause ?? (isAccepted ? checkpoint?.cause : undefined);
      if (!cause && totals.resultCount + totals.thinkingTokens === 0) return undefined;
      const removedTokens =
        (totals.resultTokens - totalsBefore.resultTokens) * getModelProfile(request.model).tokenScale +
        (totals.thinkingTokens - totalsBefore.thinkingTokens);
      const keptTokens = (previous?.response?.promptTokens ?? 0) - removedTokens;
      const rewrittenTokens = Math.min(keptTokens, getPromptTokens(usage)) - (usage.cacheReadTokens ?? 0);
      return {
        cause,
        isWithdrawn: withdrawnCause !== undefined,
        evictedResults: isAccepted && checkpoint ? totals.resultCount - totalsBefore.resultCount : 0,
        savedResultTokens: totals.resultTokens,
        savedThinkingTokens: totals.thinkingTokens,
        rewrittenTokens: isAccepted && checkpoint?.cause === 'warm' ? Math.max(0, Math.round(rewrittenTokens)) : 0,
      };
    },
  };
}
