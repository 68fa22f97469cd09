// The steps of an optimize request that both protocols share, in the order in which they run.

import type { Principal } from '../../auth/identity.ts';
import { HttpError } from '../../http/http-error.ts';
import { compressConversation, evictOwner } from '../../policy/compress-conversation.ts';
import type { Conversation, Entry, ToolResultEntry } from '../../policy/conversation.ts';
import { findScope, purgeOwner, renewScope } from '../../store/scopes.ts';
import { countReplacements } from '../../store/scopes-records.ts';
import { enqueueMiddlewareUsage } from '../../store/scopes-usage.ts';
import type { Decision } from '../../types/decision.ts';
import { type OptimizeRequest, STATE_UNAVAILABLE } from '../protocol.ts';
import { adjustDecision } from './adjust-decision.ts';
import { buildPlan, type OptimizeOutcome } from './build-plan.ts';
import { computeSha256, getMiddlewareMode } from './capabilities.ts';
import { getOriginalHashPrefix, parseSegments, type SegmentCandidate } from './parse-segments.ts';
import { createProtocolError } from './protocol-error.ts';
import { revertStoredReplacements } from './reconcile.ts';
import {
  type CachedHistory,
  type CachedScope,
  evictScope,
  getOrOpenScope,
  getRemainingQuota,
  type Runtime,
} from './runtime.ts';

/** Fraction of the remaining time that compression may use. The rest is reserved for storing and responding. */
const COMPRESSION_TIME_RATIO = 0.7;
const ENTRY_OVERHEAD_CHARS = 300;

export interface CallContext {
  principal: Principal;
  /** A `performance.now()` timestamp. */
  deadline: number;
  /** Whether the client has stopped waiting, and has therefore sent its new results unmodified. */
  isClientAborted(): boolean;
}

/** The state of one optimize request, while it holds its scope's mutex. */
export interface OptimizeContext extends CallContext {
  runtime: Runtime;
  request: OptimizeRequest;
  candidates: SegmentCandidate[];
  entries: Entry[];
  outcome: OptimizeOutcome;
  isStoreDown: boolean;
}

export interface ScopedContext extends OptimizeContext, CachedScope {
  /** Whether this request opened the scope. */
  isScopeNew: boolean;
}

export type Quota = Awaited<ReturnType<typeof getRemainingQuota>>;

/**
 * A handle is derived from the scope key and the decision key, so that any runtime computes the same marker for the
 * same result. It grants no access outside its scope.
 */
export const computeHandle = ({ scope }: ScopedContext, decisionKey: string) =>
  `cmw_${computeSha256(`${scope.authority} ${decisionKey}`).slice(0, 48)}`;

export const getCompressionTimeoutMs = ({ deadline }: CallContext) =>
  (deadline - performance.now()) * COMPRESSION_TIME_RATIO;

const markAsSeen = (entry: Entry) => (entry.kind === 'result' && entry.isNew ? { ...entry, isNew: false } : entry);

function estimateEntryChars(entry: Entry): number {
  if (entry.kind !== 'call') return ENTRY_OVERHEAD_CHARS + (entry.kind === 'horizon' ? 0 : entry.text.length);
  try {
    return ENTRY_OVERHEAD_CHARS + entry.id.length + entry.name.length + JSON.stringify(entry.input ?? null).length;
  } catch {
    throw createProtocolError('invalid_request', 'conversation.entries: a call input is nested too deeply');
  }
}

/** Returns undefined if the store is down. The request continues, and earlier replacements are replayed from memory. */
export async function tryStoreOperation<Value>(
  context: OptimizeContext,
  operation: () => Promise<Value>,
): Promise<Value | undefined> {
  try {
    return context.isStoreDown ? undefined : await operation();
  } catch (error) {
    if (error instanceof HttpError) throw error;
    context.runtime.onFailure(error);
    context.isStoreDown = true;
    return undefined;
  }
}

export function createOptimizeContext(
  runtime: Runtime,
  request: OptimizeRequest,
  callContext: CallContext,
): OptimizeContext {
  const { settings } = runtime;
  const outcome = {
    decisions: new Map(),
    newDecisions: new Map(),
    isRecordMode: request.mode === 'record' || getMiddlewareMode(settings) === 'record',
    expiresAtMs: 0,
    undecidedReason: STATE_UNAVAILABLE,
  };
  const segments = parseSegments(request, settings.middlewareSegmentBytes);
  return { ...callContext, ...segments, runtime, request, outcome, isStoreDown: false };
}

/**
 * Returns undefined if the store is down and the scope is not cached. Evicts cached decisions if another replica has
 * changed the scope's revision.
 */
export async function loadScope(context: OptimizeContext, scopeKey: string): Promise<ScopedContext | undefined> {
  const { runtime, request, principal } = context;
  const active = await tryStoreOperation(context, () =>
    getOrOpenScope(runtime, principal, request.scope, request.conversation?.reopen),
  );
  const cached = runtime.scopeCache.get(scopeKey);
  const scope = active?.scope ?? cached?.scope;
  if (!scope) return undefined;
  if (scope.revision !== (cached?.scope.revision ?? 0)) evictOwner(runtime, scope.owner);
  const histories = cached?.scope.owner === scope.owner ? cached.histories : new Map();
  return { ...context, scope, histories, isScopeNew: active?.isScopeNew ?? false };
}

function getRetrieveAvailability({ mode, conversation, recovery_binding }: OptimizeRequest): Conversation['retrieve'] {
  return mode === 'record' ? 'callable' : (conversation?.retrieve ?? (recovery_binding ? 'callable' : 'absent'));
}

export const getHistoryKey = (request: OptimizeRequest) =>
  `${request.adapter.id} ${getRetrieveAvailability(request) === 'absent'}`;

/** Returns `baseHistory` followed by the request's entries. */
export function buildHistory(
  { request, entries, histories }: ScopedContext,
  baseHistory?: CachedHistory,
): CachedHistory {
  const nextHistory = {
    requestId: request.request_id,
    entries: [...(baseHistory?.entries ?? []), ...entries],
    charCount: entries.reduce((sum, entry) => sum + estimateEntryChars(entry), baseHistory?.charCount ?? 0),
  };
  // The policy caches its context index by this object's identity, so the object is updated in place.
  return Object.assign(histories.get(getHistoryKey(request)) ?? {}, nextHistory);
}

export async function loadRemainingQuota(context: ScopedContext): Promise<Quota> {
  const quota = await tryStoreOperation(context, () => getRemainingQuota(context.runtime, context.principal));
  return quota ?? { rows: 0, bytes: 0 };
}

export function getDecisionOrigin({ request, scope }: ScopedContext) {
  return { owner: scope.owner, session: request.scope.session_id, agent: request.adapter.id, tool: '' };
}

/** Runs the compression policy, and records its decisions in `context.outcome`. */
export async function compressHistory(
  context: ScopedContext,
  history: CachedHistory,
  remainingQuota: Quota,
): Promise<void> {
  const { runtime, request, outcome } = context;
  const candidateDecisions = new Set<Decision>();
  const conversation = {
    entries: history.entries,
    retrieve: getRetrieveAvailability(request),
    forgetful: request.conversation?.forgetful,
    conversationKey: history,
  };
  const { decisions, storeFailure } = await compressConversation(runtime, conversation, {
    ...getDecisionOrigin(context),
    mode: outcome.isRecordMode ? 'record' : 'compress',
    dryRun: !context.isStoreDown && remainingQuota.rows < 1,
    deadlineMs: getCompressionTimeoutMs(context),
    generateHandle: (key) => computeHandle(context, key),
    adjustDecision(decision: Decision, result: ToolResultEntry) {
      const adjusted = adjustDecision(request, remainingQuota, decision, result);
      candidateDecisions.add(adjusted);
      return adjusted;
    },
  });
  if (storeFailure) await tryStoreOperation(context, () => Promise.reject(storeFailure));
  outcome.decisions = decisions;
  for (const decision of decisions.values())
    if (candidateDecisions.has(decision)) outcome.newDecisions.set(decision, false);
}

async function markFirstReplacements({ runtime, scope, outcome: { newDecisions } }: ScopedContext): Promise<void> {
  const replacementDecisions = [...newDecisions.keys()].filter(({ replacement }) => replacement);
  const groups = Map.groupBy(replacementDecisions, ({ key }) => getOriginalHashPrefix(key));
  for (const [originalHashPrefix, group] of groups) {
    if ((await countReplacements(runtime.store, scope.owner, originalHashPrefix)) <= group.length)
      newDecisions.set(group[0] as Decision, true);
  }
}

/** Throws `deleted` or `expired`, and purges what the request stored, if the scope ended during the request. */
async function renewActiveScope({ runtime, scope, candidates }: ScopedContext, remainingQuota: Quota): Promise<void> {
  const { store, retention } = runtime;
  const hasQuota = Number.isFinite(Math.min(remainingQuota.rows, remainingQuota.bytes));
  const endsAt = await renewScope(store, scope, retention, hasQuota && candidates.length > 0);
  if (!endsAt) {
    evictScope(runtime, scope);
    await purgeOwner(store, scope.owner);
    throw createProtocolError((await findScope(store, scope.authority))?.state === 'deleted' ? 'deleted' : 'expired');
  }
  scope.endsAt = endsAt;
}

export async function commitHistory(
  context: ScopedContext,
  history: CachedHistory,
  remainingQuota: Quota,
): Promise<void> {
  await tryStoreOperation(context, () => markFirstReplacements(context));
  await tryStoreOperation(context, () => renewActiveScope(context, remainingQuota));
  history.entries = history.entries.map(markAsSeen);
}

/** Counts each new result once. The result of a retrieve call is a cost. */
function recordUsage({ runtime, principal, request, outcome }: ScopedContext): void {
  if (outcome.newDecisions.size === 0) return;
  const usage = { results: 0, tokensBefore: 0, removedTokens: 0, wouldSaveTokens: 0, retrievedTokens: 0 };
  for (const { reason, tokensBefore, tokensAfter } of outcome.newDecisions.keys()) {
    if (reason === 'retrieved') usage.retrievedTokens += tokensBefore;
    else {
      usage.results++;
      usage.tokensBefore += tokensBefore;
      usage[reason === 'record' ? 'wouldSaveTokens' : 'removedTokens'] += tokensBefore - tokensAfter;
    }
  }
  enqueueMiddlewareUsage(runtime.store, principal.name, request.scope.namespace, usage);
}

/** Caches the scope and returns the plan. If the client has stopped waiting, reverts new replacements and throws. */
export async function finishRequest(context: ScopedContext) {
  const { runtime, request, candidates, outcome, scope, histories } = context;
  runtime.scopeCache.set(scope.authority, { scope, histories });
  if (context.isClientAborted()) {
    await revertStoredReplacements(runtime, scope.owner, [...outcome.newDecisions.keys()]);
    throw createProtocolError('deadline');
  }
  recordUsage(context);
  return buildPlan(request, candidates, { ...outcome, expiresAtMs: scope.endsAt });
}
