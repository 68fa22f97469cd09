// Supports "Stable history" for a conversation whose decisions neither the store nor the client still has. The engine
// and the handles are deterministic, so the replacements are recomputed from the client's history.
import { compressConversation } from '../../policy/compress-conversation.ts';
import type { Entry } from '../../policy/conversation.ts';
import {
  computeDecisionDigest,
  type DecisionDigest,
  findDecisionDigests,
  hashDecisionKey,
} from '../../store/scopes-digests.ts';
import { filterDecidedKeys } from '../../store/scopes-records.ts';
import type { OptimizePlan } from '../protocol.ts';
import { adjustDecision } from './adjust-decision.ts';
import {
  computeHandle,
  getCompressionTimeoutMs,
  getDecisionOrigin,
  type Quota,
  type ScopedContext,
} from './optimize-steps.ts';
import { createProtocolError } from './protocol-error.ts';

export interface RebuildOutcome extends Pick<OptimizePlan, 'history'> {
  isIncomplete?: boolean;
}

class RebuildTimeoutError extends Error {}

/** Resolves to the decision keys of the results to recompute, each with its digest if the store has one. */
async function findResultsToRebuild(context: ScopedContext): Promise<Map<string, DecisionDigest | undefined>> {
  const { runtime, request, scope, candidates } = context;
  const seenKeys = candidates.flatMap(({ segment, result, shown }) =>
    result && !shown && segment.cache_region === 'frozen_prefix' ? result.key : [],
  );
  if (seenKeys.length === 0 || request.mode === 'record') return new Map();
  const decidedKeys = await filterDecidedKeys(runtime.store, scope.owner, seenKeys);
  const undecidedKeys = seenKeys.filter((key) => !decidedKeys.has(key));
  if (undecidedKeys.length === 0) return new Map();

  const digests = await findDecisionDigests(runtime.store, scope.authority);
  // Without digests, either the store was lost or the conversation predates the middleware. In the second case the
  // retrieve tool has just been added, which has already changed the prompt's prefix.
  const canRebuildUnverified =
    digests.size === 0 &&
    (context.isScopeNew || request.conversation?.rebuild) &&
    request.conversation?.retrieve !== 'absent' &&
    !context.outcome.isRecordMode;
  const entries = undecidedKeys.map((key) => [key, digests.get(hashDecisionKey(key))] as const);
  return new Map(entries.filter(([, expected]) => canRebuildUnverified || expected?.digest));
}

/**
 * Stores a decision for each earlier result in `entries` that had, or is presumed to have had, a replacement. Throws
 * `history_changed` if the request is strict and a replacement differs from its digest.
 */
export async function rebuildDecisions(
  context: ScopedContext,
  entries: Entry[],
  remainingQuota: Quota,
): Promise<RebuildOutcome> {
  const { runtime, request } = context;
  const digestsByKey = await findResultsToRebuild(context);
  if (digestsByKey.size === 0) return {};
  const shouldRebuild = (entry: Entry) => entry.kind === 'result' && digestsByKey.has(entry.key ?? '');
  const markAsNew = (entry: Entry): Entry => {
    if (entry.kind !== 'result' || !shouldRebuild(entry)) return entry;
    const expected = digestsByKey.get(entry.key ?? '');
    const isLosslessOnly = expected ? !expected.handle : request.conversation?.retrieve !== 'callable';
    return { ...entry, isNew: true, isLosslessOnly };
  };
  const conversation = {
    entries: entries.slice(0, entries.findLastIndex(shouldRebuild) + 1).map(markAsNew),
    retrieve: 'callable' as const,
    forgetful: request.conversation?.forgetful,
  };
  const outcome: RebuildOutcome = {};
  let rebuiltCount = 0;
  try {
    const { storeFailure } = await compressConversation(runtime, conversation, {
      ...getDecisionOrigin(context),
      mode: 'compress',
      deadlineMs: getCompressionTimeoutMs(context),
      generateHandle: (key) => digestsByKey.get(key)?.handle ?? computeHandle(context, key),
      adjustDecision(decision, result) {
        // A result that exceeds the whole deadline of a repeated request would exceed every later one too.
        if (decision.reason === 'deadline' && (rebuiltCount > 0 || !request.conversation?.rebuild))
          throw new RebuildTimeoutError();
        const adjusted = adjustDecision(request, remainingQuota, decision, result);
        const expected = digestsByKey.get(decision.key);
        if (!expected) outcome.history ??= 'rebuilt';
        else if (expected.digest !== computeDecisionDigest(adjusted)) outcome.history = 'history_changed';
        if (outcome.history === 'history_changed' && request.conversation?.strict) {
          throw createProtocolError(
            'history_changed',
            'the scope expired, and a replacement that the model has seen cannot be reproduced; use a new cache_epoch to accept the change',
          );
        }
        rebuiltCount++;
        return adjusted;
      },
    });
    if (storeFailure) throw storeFailure;
  } catch (error) {
    if (!(error instanceof RebuildTimeoutError)) throw error;
    outcome.isIncomplete = true;
  }
  return outcome;
}
