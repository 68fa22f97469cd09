// Decides what the model sees for each tool result in a conversation. Enforces "Stable history" and "Recoverability": a
// result is decided once, the decision is durable before it is used, and on any failure a new result passes through.
import { LRUCache } from 'lru-cache';
import type { Mode } from '../config/proxy-settings.ts';
import type { Settings } from '../config/settings.ts';
import { isScopeOwner } from '../store/principals.ts';
import type { RequestSavings } from '../store/requests.ts';
import { OPERATOR_OWNER, type Store } from '../store/store.ts';
import type { Decision } from '../types/decision.ts';
import { createTimeSlicer } from '../util/create-time-slicer.ts';
import { sumBy } from '../util/sum-by.ts';
import { annotateResults } from './annotate-results.ts';
import { getCallMetadata } from './call-metadata.ts';
import { type CheckpointOptions, type CheckpointOutcome, CheckpointRequest } from './checkpoints/checkpoint-request.ts';
import { createPositionCache, type PositionCache, PositionRepository } from './checkpoints/position-repository.ts';
import { DeadlineExceededError } from './compress-with-deadline.ts';
import { computeDecision, createPassthroughDecision, type DecisionContext } from './compute-decision.ts';
import type { Conversation, ToolResultEntry } from './conversation.ts';
import { acquireConversationState, type ConversationState } from './conversation-state.ts';
import { assignDecisionKeys, type KeyedResult } from './decision-keys.ts';
import { DecisionRepository } from './decision-repository.ts';
import { generateHandle } from './marker.ts';
import { ProtectionMatcher } from './protection/protection-matcher.ts';
import type { Reason } from './reasons.ts';
import { computeRequestSavings, type ProcessedResult } from './request-savings.ts';

const MAX_CACHE_CHARS = 32 * 1024 * 1024;
const DECISION_OVERHEAD_CHARS = 400;

export interface CompressionContext {
  store: Store;
  settings: Settings;
  /** Recent decisions. They save a store query, and are the fallback while the store is down. */
  decisionCache: LRUCache<string, Decision>;
  positionCache: PositionCache;
  /** The incremental state of each conversation, by `conversationKey`. */
  conversationStates: WeakMap<object, ConversationState>;
}

export interface CompressConversationOptions {
  mode: Mode;
  owner?: string;
  session?: string;
  agent?: string;
  /** Store nothing. For a request that no model will answer, such as a token count. */
  dryRun?: boolean;
  /** Pass it for every request of a conversation or for none. Without it, checkpoints are neither made nor replayed. */
  checkpoints?: CheckpointOptions;
  /** Store each new result's command and line map, for the dashboard. */
  shouldAnnotate?: boolean;
  deadlineMs?: number;
  generateHandle?: (key: string) => string;
  /** Post-processes a decision before it is stored, for a client that can apply only some replacements. */
  adjustDecision?: (candidateDecision: Decision, result: ToolResultEntry) => Decision;
}

export interface ConversationResult {
  /** A result with no decision, or whose decision has no `replacement`, passes through. */
  decisions: Map<ToolResultEntry, Decision>;
  savings: RequestSavings;
  /** Set if `options.checkpoints` is. The stubs are in `decisions`. */
  checkpoints?: CheckpointOutcome;
  storeFailure: unknown;
}

interface RequestState extends DecisionContext, Pick<CompressConversationOptions, 'adjustDecision'> {
  repository: DecisionRepository;
  dryRun: boolean;
}

export function createCompressionContext(store: Store, settings: Settings): CompressionContext {
  const sizeCalculation = ({ replacement }: Decision) =>
    DECISION_OVERHEAD_CHARS + sumBy([replacement?.text ?? '', ...(replacement?.images ?? [])], (part) => part.length);
  return {
    store,
    settings,
    decisionCache: new LRUCache({ maxSize: MAX_CACHE_CHARS, sizeCalculation }),
    positionCache: createPositionCache(),
    conversationStates: new WeakMap(),
  };
}

/**
 * Returns true if the decision can be replayed: every id in `referencedSourceIds` is in `contextIndex`, and, if `lossy`
 * is true, `conversation.retrieve` is not 'absent'.
 */
const isDecisionValid = ({ lossy, referencedSourceIds }: Decision, { conversation, contextIndex }: RequestState) =>
  !(lossy && conversation.retrieve === 'absent') && contextIndex.hasAllSources(referencedSourceIds);

const getToolName = ({ call }: KeyedResult) => call?.metadata.call.name ?? '';

async function createAndSaveDecision(
  key: string,
  keyedResult: KeyedResult,
  requestState: RequestState,
  forcedLosslessReason?: Reason,
): Promise<Decision> {
  const tool = getToolName(keyedResult);
  let candidateDecision = await computeDecision(key, keyedResult, requestState, forcedLosslessReason).catch((error) =>
    createPassthroughDecision(key, error instanceof DeadlineExceededError ? 'deadline' : 'failed'),
  );
  if (requestState.mode === 'record' && !keyedResult.isProtected) {
    candidateDecision = {
      ...createPassthroughDecision(key, 'record', candidateDecision.tokensBefore, candidateDecision.format),
      tokensAfter: candidateDecision.tokensAfter,
    };
  }
  candidateDecision = requestState.adjustDecision?.(candidateDecision, keyedResult.result) ?? candidateDecision;
  if (requestState.dryRun) return candidateDecision;
  // `retainDecisions` skips a result with a supplied key.
  const batchedDecision = !keyedResult.result.key && requestState.repository.tryBatchDecision(candidateDecision, tool);
  if (batchedDecision) return batchedDecision;
  const persistedDecision = await requestState.repository.saveDecision(
    candidateDecision,
    keyedResult.result.text,
    tool,
  );
  if (persistedDecision !== 'full') return persistedDecision;
  return forcedLosslessReason
    ? requestState.repository.recordPassthrough(
        createPassthroughDecision(key, 'store_full', candidateDecision.tokensBefore, candidateDecision.format),
        tool,
      )
    : createAndSaveDecision(key, keyedResult, requestState, 'store_full');
}

/**
 * Loads the first valid decision for a result, or creates one. Each further decision gets the key `firstKey` with the
 * next numeric suffix, so that every branch of a conversation keeps its own replacement.
 */
async function resolveDecision(
  firstKey: string,
  keyedResult: KeyedResult,
  requestState: RequestState,
): Promise<Decision | undefined> {
  const { repository, contextIndex } = requestState;
  // A marker that the model has seen is replayed after the retrieve tool is removed, as in a summarization request,
  // because the original might not fit in the context window.
  let previousDecision: Decision | undefined;
  for (let attempt = 0; ; attempt++) {
    const key = attempt === 0 ? firstKey : `${firstKey}.${attempt}`;
    if (attempt > 0) await repository.loadDecisions([key]);
    let decision = repository.getDecision(key);
    if (!decision && !keyedResult.isNew) {
      if (previousDecision || !repository.isLoaded(key)) return previousDecision;
      const passthroughDecision = attempt === 0 ? createPassthroughDecision(key, 'seen_whole') : undefined;
      decision =
        passthroughDecision && !requestState.dryRun
          ? repository.recordPassthrough(passthroughDecision, getToolName(keyedResult))
          : passthroughDecision;
    }
    decision ??= await createAndSaveDecision(key, keyedResult, requestState);
    if (isDecisionValid(decision, requestState)) return decision;
    if (contextIndex.hasAllSources(decision.referencedSourceIds)) previousDecision ??= decision;
    // Claude rejects a kept turn that has changed, so its back-reference stays although the source was summarized.
    else if (contextIndex.predatesCompaction(decision.referencedSourceIds)) previousDecision = decision;
  }
}

export async function compressConversation(
  context: CompressionContext,
  conversation: Conversation,
  options: CompressConversationOptions,
): Promise<ConversationResult> {
  const { owner = OPERATOR_OWNER, session = '', agent = '', mode, dryRun = false, adjustDecision } = options;
  const { settings } = context;
  // A scope's decisions can be reverted or deleted, so its conversations are processed from the start each time.
  const conversationStates = dryRun || isScopeOwner(owner) ? undefined : context.conversationStates;
  const state = acquireConversationState(conversationStates, conversation, mode, owner);
  const { contextIndex, decisions, lossyDecisions } = state;
  const repository = new DecisionRepository(context.store, context.decisionCache, { owner, session, agent });
  const deadline = performance.now() + (options.deadlineMs ?? settings.deadlineMs);
  const requestState = {
    conversation,
    repository,
    contextIndex,
    settings,
    mode,
    dryRun,
    deadline,
    adjustDecision,
    generateHandle: options.generateHandle ?? generateHandle,
    lineTraces: options.shouldAnnotate && !dryRun && mode !== 'record' ? new Map() : undefined,
  };

  // The metadata is memoized, and is most of the work of assigning keys, which cannot yield.
  const yieldIfDue = createTimeSlicer();
  for (const entry of conversation.entries.slice(state.keyCursor.position)) {
    if (entry.kind === 'call') getCallMetadata(entry);
    await yieldIfDue();
  }
  const keyedEntries = assignDecisionKeys(conversation, state.keyCursor);
  await repository.loadResultDecisions(keyedEntries, mode, dryRun);
  const positionRepository = new PositionRepository(context.store, context.positionCache, owner);
  const checkpointRequest =
    options.checkpoints &&
    new CheckpointRequest({
      conversation,
      state,
      repository: positionRepository,
      options: mode === 'record' ? { ...options.checkpoints, isReplayOnly: true } : options.checkpoints,
      dryRun,
    });
  await checkpointRequest?.loadPositions(keyedEntries);

  state.protectionMatcher ??= new ProtectionMatcher(settings);
  const processedResults: ProcessedResult[] = [];
  for (const keyedEntry of keyedEntries) {
    await yieldIfDue();
    if (keyedEntry.kind === 'call') {
      keyedEntry.isProtected = state.protectionMatcher.matchEntry(keyedEntry.metadata.call);
      contextIndex.addCall(keyedEntry);
    } else if (keyedEntry.kind === 'horizon') {
      contextIndex.addCompactionBoundary(keyedEntry);
      state.checkpointHistory.addCompactionBoundary(keyedEntry);
    } else {
      checkpointRequest?.replayCheckpoints();
      const { key, result } = keyedEntry;
      const loadedDecision = key === undefined ? undefined : repository.getDecision(key);
      keyedEntry.isProtected = state.protectionMatcher.matchEntry(result) || loadedDecision?.reason === 'protect_rule';
      const decision =
        !key || (loadedDecision && isDecisionValid(loadedDecision, requestState))
          ? loadedDecision
          : await resolveDecision(key, keyedEntry, requestState);
      checkpointRequest?.addResult(keyedEntry, decision);
      contextIndex.addResult(keyedEntry, decision);
      processedResults.push({ keyedResult: keyedEntry, decision });
      if (decision) decisions.set(result, decision);
      if (decision?.lossy && result.text) lossyDecisions.push([decision, result.text]);
    }
  }
  if (!dryRun && !(await repository.retainDecisions(decisions, conversation)))
    return compressConversation(context, conversation, options);
  if (requestState.lineTraces) annotateResults(context.store, processedResults, requestState.lineTraces);
  const requestDecisions = new Map(decisions);
  const checkpoints = await checkpointRequest?.finishRequest(requestDecisions);
  if (!dryRun) await repository.retainOriginals(lossyDecisions.concat(checkpointRequest?.ownEvictions ?? []));

  const savings = computeRequestSavings(
    processedResults,
    contextIndex,
    conversation,
    mode === 'record',
    state.savedTokens,
  );
  state.savedTokens = savings.savedNewTokens + savings.savedOldTokens;
  const storeFailure = repository.failure ?? positionRepository.failure;
  // After a store failure the state is not cached, so that the next request repeats the failed lookups.
  if (conversation.conversationKey && !storeFailure) conversationStates?.set(conversation.conversationKey, state);
  return { decisions: requestDecisions, savings, checkpoints, storeFailure };
}

/** Evicts the decisions of `owner` from the cache. Call it when the owner's data is deleted. */
export function evictOwner({ decisionCache }: CompressionContext, owner: string): void {
  for (const key of [...decisionCache.keys()]) if (key.startsWith(owner)) decisionCache.delete(key);
}
