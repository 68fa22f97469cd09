// Computes the replacements for one model call. The runtime is queried only for results that have no decision yet, and
// a cached decision is replayed even if the runtime fails.
import type { Entry, ToolResultEntry } from '../../policy/conversation.ts';
import {
  BASE_UNKNOWN,
  type Capabilities,
  type OptimizePlan,
  REBUILD_INCOMPLETE,
  STATE_UNAVAILABLE,
  type WireReplacement,
} from '../protocol.ts';
import { buildOptimizeRequest, type OptimizeInput } from './build-optimize-request.ts';
import type { Connection } from './connection.ts';
import { hashEntries } from './entry-keys.ts';
import { findProtectedResults } from './find-protected-results.ts';
import { MiddlewareError, toMiddlewareError } from './middleware-error.ts';
import { parsePlan } from './parse-plan.ts';
import type { CallOutcome } from './report.ts';
import {
  type CachedDecision,
  cacheDecision,
  getAdapterState,
  getCachedDecision,
  markSessionDeleted,
  pruneStaleDecisions,
  type Session,
} from './session.ts';

/** An active scope is renewed after `RENEW_INTERVAL_MS`, or after `RENEW_TTL_RATIO` of its TTL if that is sooner. */
const RENEW_INTERVAL_MS = 60_000;
const RENEW_TTL_RATIO = 0.1;
const MAX_OPTIMIZE_ATTEMPTS = 32;

/** Reasons for which an eligible result passed through because of a time or size limit. */
const RESOURCE_LIMIT_REASONS = new Set(['deadline', 'capacity', 'payload_limit', 'payload_budget']);

export interface CallResult extends CallOutcome {
  replacementTexts: Map<ToolResultEntry, string>;
  failure?: MiddlewareError;
}

/**
 * Sends only the new entries. Retries with the full history if the runtime no longer has the base request, if the scope
 * has expired, or if the runtime needs more time to recompute earlier replacements.
 */
async function optimizeWithRetry(
  { transport }: Connection,
  input: OptimizeInput,
  capabilities: Capabilities,
  protectedResults: Set<Entry>,
) {
  const options = { sendFullHistory: false, reopen: false, rebuild: false };
  let history: OptimizePlan['history'];
  for (let attempt = 0; attempt < MAX_OPTIMIZE_ATTEMPTS; attempt++) {
    const request = buildOptimizeRequest(input, capabilities, protectedResults, options);
    options.sendFullHistory = true;
    try {
      const plan = await transport.optimize(request);
      if (history !== 'history_changed') history = plan.history ?? history;
      if (plan.reason === REBUILD_INCOMPLETE) options.rebuild = true;
      else if (plan.reason !== BASE_UNKNOWN || !request.conversation?.base)
        return { request, plan, epochReason: history ?? (options.reopen ? 'expired' : undefined) };
    } catch (error) {
      if (options.reopen || !(error instanceof MiddlewareError && error.code === 'expired')) throw error;
      options.reopen = true;
    }
  }
  throw new MiddlewareError(
    'deadline',
    `earlier replacements were not recomputed in ${MAX_OPTIMIZE_ATTEMPTS} requests`,
  );
}

/** Fetches and caches the missing decisions. Resolves to the report's reason if the scope was reopened or rebuilt. */
async function syncDecisions(connection: Connection, session: Session, input: OptimizeInput) {
  const { adapterState, hashedEntries, replaceableResults } = input;
  const capabilities = await connection.getCapabilities();
  const protectedResults = findProtectedResults(input.parsedRequest.entries, capabilities);
  const { request, plan, epochReason } = await optimizeWithRetry(connection, input, capabilities, protectedResults);
  const decisions = parsePlan(plan, request);
  const sentSegmentIds = new Set(request.segments.map(({ id }) => id));
  const isPersisted = plan.reason !== STATE_UNAVAILABLE && decisions.size === sentSegmentIds.size;

  for (const { entry, result } of replaceableResults) {
    const decision = sentSegmentIds.has(entry.key)
      ? decisions.get(entry.key)
      : { reason: 'payload_budget', isConfirmed: true };
    if (decision && !decision.replacement && protectedResults.has(result)) decision.reason = 'protected';
    if (decision)
      cacheDecision(
        adapterState,
        entry,
        decision.replacement?.recovery_handle ? { ...decision, original: entry.text } : decision,
      );
    if (isPersisted) (getCachedDecision(adapterState, entry) as CachedDecision).isConfirmed = true;
  }
  adapterState.lastSync = isPersisted ? { requestId: request.request_id, lastEntry: hashedEntries.at(-1) } : undefined;
  if (!isPersisted) throw new MiddlewareError(STATE_UNAVAILABLE, 'the runtime cannot read or write its store');

  const ttlMs = Math.min(1000 * capabilities.retention_seconds, 1000 * plan.recovery?.expires_at - Date.now());
  session.expiresAt = Date.now() + ttlMs;
  session.renewAt = Date.now() + Math.min(RENEW_INTERVAL_MS, RENEW_TTL_RATIO * ttlMs);
  if (request.conversation?.reopen) pruneStaleDecisions(adapterState);
  return epochReason;
}

function computeCallResult(
  { adapterState, replaceableResults, parsedRequest, mode }: OptimizeInput,
  previousDecisions: Set<CachedDecision | undefined>,
): CallResult {
  const callResult = {
    replacementTexts: new Map<ToolResultEntry, string>(),
    replacements: [] as WireReplacement[],
    reusedCount: 0,
    potentialTokensSaved: 0,
  };
  let latestReason = 'no_candidate';
  let limitReason: string | undefined;
  for (const { entry, result } of replaceableResults) {
    const decision = getCachedDecision(adapterState, entry);
    latestReason = decision?.reason ?? latestReason;
    if (decision && !previousDecisions.has(decision) && RESOURCE_LIMIT_REASONS.has(decision.reason))
      limitReason = decision.reason;
    callResult.potentialTokensSaved += decision?.potentialTokensSaved ?? 0;
    if (!decision?.replacement) continue;
    callResult.replacementTexts.set(result, decision.replacement.text);
    callResult.replacements.push(decision.replacement);
    if (previousDecisions.has(decision) || decision.reason === 'reused') callResult.reusedCount++;
  }
  const { replacements, reusedCount } = callResult;
  if (mode === 'record' || latestReason === 'record') return { ...callResult, status: 'recorded', reason: 'record' };
  if (limitReason) return { ...callResult, status: 'skipped', reason: limitReason };
  if (replacements.length > reusedCount)
    return { ...callResult, status: 'applied', reason: parsedRequest.losslessOnlyReason ?? 'eligible' };
  if (reusedCount > 0) return { ...callResult, status: 'reused', reason: parsedRequest.losslessOnlyReason ?? 'reused' };
  const isLimitedToLossless =
    replaceableResults.length > 0 && ['recovery_unavailable', 'not_smaller'].includes(latestReason);
  return {
    ...callResult,
    status: 'skipped',
    reason: (isLimitedToLossless && parsedRequest.losslessOnlyReason) || latestReason,
  };
}

export async function compressCall(
  connection: Connection | undefined,
  session: Session,
  callInput: Omit<OptimizeInput, 'adapterState' | 'hashedEntries' | 'replaceableResults'>,
): Promise<CallResult> {
  const createDeletedError = () => new MiddlewareError('deleted', 'this session was deleted; use another session_id');
  if (session.isDeleted) throw createDeletedError();
  const hasRetrieveTool = callInput.parsedRequest.retrieve !== 'absent';
  const adapterState = getAdapterState(session, `${callInput.call.adapter} ${hasRetrieveTool}`);
  const previousEntries = adapterState.entries;
  const { hashedEntries, replaceableResults, unchangedCount } = await hashEntries(
    callInput.parsedRequest.entries,
    previousEntries,
  );
  adapterState.entries = hashedEntries;
  const input = { ...callInput, adapterState, hashedEntries, replaceableResults };
  let epochReason =
    unchangedCount < previousEntries.length && !callInput.parsedRequest.areDocuments ? 'epoch_changed' : undefined;

  const previousDecisions = new Set(replaceableResults.map(({ entry }) => getCachedDecision(adapterState, entry)));
  const areAllConfirmed = [...previousDecisions].every((decision) => decision?.isConfirmed);
  let failure: MiddlewareError | undefined;
  if (replaceableResults.length > 0 && !(areAllConfirmed && Date.now() < session.renewAt)) {
    try {
      if (!connection) throw new MiddlewareError('closed', 'close() has been called');
      epochReason =
        (await connection.circuitBreaker.runOperation(() => syncDecisions(connection, session, input))) ?? epochReason;
    } catch (error) {
      failure = toMiddlewareError(error, 'invalid_plan');
      if (failure.code === 'deleted') markSessionDeleted(session);
      else connection?.invalidateCapabilities();
    }
  }
  if (session.isDeleted) throw createDeletedError();
  // A strict or aborted call sends nothing to the model, so it caches no decision. An old result is never cached as
  // passthrough: the runtime may have a replacement for it.
  if (failure && !callInput.isStrict && !callInput.call.signal?.aborted) {
    // The model may have received the result in a call with the retrieve tool while this call has none, or vice versa.
    const siblingState = getAdapterState(session, `${callInput.call.adapter} ${!hasRetrieveTool}`);
    for (const { entry, isNew } of replaceableResults) {
      const decision = isNew ? { reason: failure.code, isConfirmed: false } : getCachedDecision(siblingState, entry);
      if (decision) cacheDecision(adapterState, entry, decision);
    }
  }

  const callResult = computeCallResult(input, previousDecisions);
  if (failure) return { ...callResult, status: 'skipped', reason: failure.code, failure };
  return { ...callResult, reason: epochReason ?? callResult.reason };
}
