// Parses one provider request, applies the compression policy and splices the body, for HTTP and WebSocket alike.

import { type Principal, SINGLE_OPERATOR } from '../../auth/principal.ts';
import type { CheckpointOptions } from '../../policy/checkpoints/checkpoint-request.ts';
import { compressConversation } from '../../policy/compress-conversation.ts';
import { coerceString } from '../../provider-api/api-format.ts';
import { createBreakpointEdits } from '../../provider-api/cache-breakpoints.ts';
import { trackCacheRoi } from '../../provider-api/cache-roi.ts';
import { describeCacheUse } from '../../provider-api/client-cache.ts';
import { parseRequest } from '../../provider-api/parse-request.ts';
import { createThinkingEdits, isThinkingDropped } from '../../provider-api/remove-thinking.ts';
import { createResponseReader } from '../../provider-api/response-reader.ts';
import { createSpareBreakpointEdits } from '../../provider-api/spare-breakpoints.ts';
import { applyEdits, createResultEdits } from '../../provider-api/splice.ts';
import { STORE_FULL_MESSAGE } from '../../store/describe-failure.ts';
import { getPrincipalOwner } from '../../store/principals.ts';
import { recordRequest } from '../../store/requests.ts';
import { OPERATOR_OWNER } from '../../store/store.ts';
import { emitStoreWarning } from '../emit-store-warning.ts';
import type { RequestContext, Services } from '../route.ts';
import { annotateSession } from './annotate-session.ts';
import { createRecovery, type RecoveryState } from './create-recovery.ts';
import type { Endpoint } from './find-endpoint.ts';
import { getAgentName, getSessionId, isSubscriptionRequest } from './headers.ts';

export interface CompressedRequest {
  /** The body to send to the provider. */
  body: Buffer;
  /** Identifies which of a WebSocket's concurrent streams carries the response. */
  streamId: string;
  /** Receives the JSON text of each response event. */
  readResponseEvent(event: string): void;
  /** Records that the provider accepted the request. */
  recordAcceptance(): void;
  /** Records the request after its response has ended. `status` is 0 if there was no response. */
  recordCompletion(status: number): void;
  /** Whether the request has a checkpoint that the provider has not accepted yet. */
  isProvisional: boolean;
  /**
   * Set if a 400 response may be caused by a checkpoint, or by a history that could not be reproduced. It takes the
   * response's text and the client's body, if that is still held. It resolves to the request to send in place of this
   * one, or to undefined if the response is to be relayed.
   */
  recover?(errorText: string, clientBody: Buffer | undefined): Promise<CompressedRequest | undefined>;
}

/** The part that stays in memory during the response. */
export type ResponseObserver = Omit<CompressedRequest, 'body'>;

export async function compressRequest(
  services: Services,
  context: RequestContext,
  target: { name: string; endpoint: Endpoint; principal: Principal },
  body: Buffer,
  recoveryState: RecoveryState = {},
): Promise<CompressedRequest> {
  const { compressionContext, store, settings, events } = services;
  const { request, run } = context;
  const {
    name,
    principal,
    endpoint: { apiFormat, model, dryRun },
  } = target;
  const [at, startTimeMs] = [Date.now(), performance.now()];
  const labels = {
    session: getSessionId(request) ?? run?.id ?? '',
    agent: run?.agent ?? getAgentName(request),
    mode: run?.mode ?? settings.mode,
  };
  const owner = getPrincipalOwner(principal.name);
  const isOverQuota = await services.quotaEnforcer.isStorageExhausted(principal);
  const parsedRequest = parseRequest(body, apiFormat, { owner, session: labels.session, model });

  const { isSideRequest, ...cacheUse } = describeCacheUse(parsedRequest);
  const checkpointOptions: CheckpointOptions = {
    ...cacheUse,
    policy: isSideRequest ? 'off' : settings.checkpoints,
    now: at,
    isThinkingDropped: isThinkingDropped(parsedRequest),
    isReplayOnly: parsedRequest.hasServerSideTurns,
    ...recoveryState,
  };
  // The dashboard shows only the operator's conversations.
  const shouldAnnotate = owner === OPERATOR_OWNER && !dryRun;
  const { decisions, savings, checkpoints, storeFailure } = await compressConversation(
    isOverQuota ? { ...compressionContext, store: { ...store, maxBytes: 0 } } : compressionContext,
    parsedRequest.conversation,
    { ...labels, owner, dryRun, checkpoints: checkpointOptions, shouldAnnotate },
  );
  if (shouldAnnotate && !isSideRequest)
    annotateSession(store, labels, parsedRequest.conversation, body, run?.directory);
  if (storeFailure) emitStoreWarning({ events, settings }, storeFailure);
  else if (isOverQuota)
    events.emit(
      'warning',
      'quota',
      `${principal.name} has reached its storage quota, so its new results pass through. Raise the quota or prune the store.`,
    );
  else if (savings.reasons.store_full) events.emit('warning', 'store', STORE_FULL_MESSAGE);
  const mayAddBreakpoints = settings.cacheBreakpoints && labels.mode !== 'record' && !dryRun;
  const loopBreakpoints = mayAddBreakpoints ? createBreakpointEdits(parsedRequest) : [];
  const cacheRoi =
    loopBreakpoints.length > 0 ? trackCacheRoi(parsedRequest, `${owner} ${name} ${labels.session}`) : undefined;
  const breakpoints = cacheRoi?.isPaused ? [] : loopBreakpoints;
  const spareBreakpoints = mayAddBreakpoints
    ? createSpareBreakpointEdits(parsedRequest, checkpoints?.breakpointResults ?? [], breakpoints)
    : [];
  const splicedBody = applyEdits(body, [
    ...createResultEdits(parsedRequest, decisions),
    ...createThinkingEdits(parsedRequest, checkpoints?.thinkingEntryCount ?? 0),
    ...spareBreakpoints,
    ...breakpoints,
  ]);
  const addedDelayMs = performance.now() - startTimeMs;

  // The closures below must not retain the request body or its parsed text, because a response can take minutes.
  const observedConversation = events.listenerCount('conversation') > 0 ? parsedRequest.conversation : undefined;
  const responseReader = createResponseReader(parsedRequest);
  const recordFields = {
    at,
    ...(principal !== SINGLE_OPERATOR && { principal: principal.name }),
    run: run?.id ?? '',
    provider: name,
    isSubscription: isSubscriptionRequest(request, name),
    model: parsedRequest.conversation.model ?? '',
    ...labels,
    ...savings,
  };
  const { recordResponse, computeSavings } = checkpoints ?? {};
  let isAccepted = false;
  return {
    body: splicedBody,
    streamId: coerceString(parsedRequest.getField('stream_id')),
    readResponseEvent: responseReader.readEvent,
    isProvisional: checkpoints?.provisionalCause !== undefined,
    recover:
      checkpoints && !dryRun
        ? createRecovery(checkpoints, recoveryState, (clientBody, state) =>
            compressRequest(services, context, target, clientBody, state),
          )
        : undefined,
    recordAcceptance() {
      isAccepted = true;
      recordResponse?.();
    },
    recordCompletion(status) {
      responseReader.close();
      if (dryRun) return;
      const { usage } = responseReader;
      cacheRoi?.recordUsage(usage);
      if (isAccepted) recordResponse?.(usage);
      const checkpoint = computeSavings?.(usage, isAccepted);
      const record = { ...recordFields, status, ...usage, ...(checkpoint && { checkpoint }) };
      recordRequest(store, record);
      events.emit('request', record, addedDelayMs, request);
      if (observedConversation) events.emit('conversation', record, observedConversation);
    },
  };
}
