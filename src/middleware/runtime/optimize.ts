// Computes the replacements for an optimize request's segments, with the same compression policy as the proxy.
import { BASE_UNKNOWN, type OptimizeRequest, REBUILD_INCOMPLETE, STATE_UNAVAILABLE } from '../protocol.ts';
import { buildPlan } from './build-plan.ts';
import {
  buildHistory,
  type CallContext,
  commitHistory,
  compressHistory,
  createOptimizeContext,
  finishRequest,
  getDecisionOrigin,
  getHistoryKey,
  loadRemainingQuota,
  loadScope,
  type OptimizeContext,
  type ScopedContext,
  tryStoreOperation,
} from './optimize-steps.ts';
import { rebuildDecisions } from './rebuild-decisions.ts';
import { advanceManifest, restoreClientReplacements } from './reconcile.ts';
import { computeScopeKey, type Runtime } from './runtime.ts';

function buildUndecidedPlan({ request, candidates, outcome }: OptimizeContext, reason: string) {
  return { ...buildPlan(request, candidates, { ...outcome, undecidedReason: reason }), reason };
}

/** The segment protocol: a request has all of its segments, and a manifest that must extend the stored one. */
async function optimizeWithManifest(context: ScopedContext) {
  const { runtime, request, scope } = context;
  const history = buildHistory(context);
  const remainingQuota = await loadRemainingQuota(context);
  await tryStoreOperation(context, () => advanceManifest(runtime, scope.owner, request));
  await compressHistory(context, history, remainingQuota);
  await commitHistory(context, history, remainingQuota);
  const plan = await finishRequest(context);
  return context.isStoreDown && plan.status !== 'optimized' ? { ...plan, reason: STATE_UNAVAILABLE } : plan;
}

/** The client reports an unconfirmed result only once, so its passthrough decision must be stored before responding. */
async function flushUnconfirmedDecisions(context: ScopedContext): Promise<void> {
  if (context.isStoreDown || !context.candidates.some(({ shown }) => shown === 'unconfirmed')) return;
  context.isStoreDown = !(await context.runtime.store.writeQueue.flush());
}

/**
 * The conversation extension: a request has the entries added since the request `baseRequestId`, and reports what the
 * model saw.
 */
async function optimizeWithConversation(context: ScopedContext, baseRequestId: string | undefined) {
  const { runtime, request, candidates, histories } = context;
  const historyKey = getHistoryKey(request);
  const baseHistory = baseRequestId === undefined ? undefined : histories.get(historyKey);
  if (baseHistory?.requestId !== baseRequestId) return buildUndecidedPlan(context, BASE_UNKNOWN);

  const history = buildHistory(context, baseHistory);
  const remainingQuota = await loadRemainingQuota(context);
  const origin = getDecisionOrigin(context);
  await tryStoreOperation(context, () => restoreClientReplacements(runtime, origin, candidates, remainingQuota));
  const rebuild = await tryStoreOperation(context, () => rebuildDecisions(context, history.entries, remainingQuota));
  if (rebuild?.isIncomplete) {
    histories.delete(historyKey);
    return { ...buildUndecidedPlan(context, REBUILD_INCOMPLETE), history: rebuild.history };
  }
  await compressHistory(context, history, remainingQuota);
  await flushUnconfirmedDecisions(context);
  await commitHistory(context, history, remainingQuota);
  histories.set(historyKey, history);
  const plan = { ...(await finishRequest(context)), history: rebuild?.history };
  return context.isStoreDown ? { ...plan, reason: STATE_UNAVAILABLE } : plan;
}

export function optimizeSegments(runtime: Runtime, request: OptimizeRequest, callContext: CallContext) {
  const scopeKey = computeScopeKey(callContext.principal, request.scope);
  return runtime.runExclusive(scopeKey, async () => {
    const context = createOptimizeContext(runtime, request, callContext);
    const scopedContext = await loadScope(context, scopeKey);
    if (!scopedContext) return buildUndecidedPlan(context, STATE_UNAVAILABLE);
    return request.conversation
      ? optimizeWithConversation(scopedContext, request.conversation.base)
      : optimizeWithManifest(scopedContext);
  });
}
