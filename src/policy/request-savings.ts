// Enforces "Savings are net": the tokens that one request saved, minus the overhead that compression adds to it.
import { estimateTokens } from '../engine/estimate-tokens.ts';
import type { RequestSavings } from '../store/requests.ts';
import type { Decision } from '../types/decision.ts';
import { incrementCount } from '../util/increment-count.ts';
import type { ContextIndex } from './context-index.ts';
import type { Conversation, ToolResultEntry } from './conversation.ts';
import type { KeyedResult } from './decision-keys.ts';
import type { Reason } from './reasons.ts';

/** The retrieve tool's definition, and one call of it with its framing. */
const RETRIEVE_TOOL_TOKENS = 130;
export const RETRIEVE_CALL_TOKENS = 60;

export interface ProcessedResult {
  keyedResult: KeyedResult;
  /** Undefined for a short result, and for an earlier result whose decision could not be loaded. */
  decision: Decision | undefined;
}

const retrievedTokenCache = new WeakMap<ToolResultEntry, number>();

/**
 * `previousSavedTokens` is the net saving of the request that this one extends. Pass it when `processedResults`
 * contains only the results added since.
 */
export function computeRequestSavings(
  processedResults: ProcessedResult[],
  contextIndex: ContextIndex,
  { retrieve }: Conversation,
  isRecordMode: boolean,
  previousSavedTokens?: number,
): RequestSavings {
  const savings = {
    savedNewTokens: 0,
    savedOldTokens: previousSavedTokens ?? (retrieve === 'absent' ? 0 : -RETRIEVE_TOOL_TOKENS),
    retrieveCallTokens: 0,
  };
  const reasonCounts = new Map<string, number>();
  const retrievedCounts = new Map<string, number>();
  const countedCalls = new Set<unknown>();
  let hasOtherNewResults = false;

  for (const { keyedResult, decision } of processedResults) {
    const { call, result, isNew } = keyedResult;
    let savedTokens =
      decision && (decision.replacement || isRecordMode) ? decision.tokensBefore - decision.tokensAfter : 0;
    if (call?.metadata.isRetrieveCall) {
      savedTokens = -retrievedTokenCache.getOrInsertComputed(result, ({ text }) => estimateTokens(text));
      if (!countedCalls.has(call)) {
        savedTokens -= RETRIEVE_CALL_TOKENS;
        if (isNew) savings.retrieveCallTokens += RETRIEVE_CALL_TOKENS;
        if (isNew) incrementCount(retrievedCounts, contextIndex.getRetrievedFormat(call) ?? 'other');
      }
      countedCalls.add(call);
    } else hasOtherNewResults ||= isNew;

    if (isNew) savings.savedNewTokens += savedTokens;
    else savings.savedOldTokens += savedTokens;
    if (isNew) incrementCount(reasonCounts, decision?.reason ?? ('short' satisfies Reason));
    else if (keyedResult.key && !decision) incrementCount(reasonCounts, 'unknown_history' satisfies Reason);
  }
  return {
    ...savings,
    onlyRetrieves: savings.retrieveCallTokens > 0 && !hasOtherNewResults,
    reasons: Object.fromEntries(reasonCounts),
    retrieved: Object.fromEntries(retrievedCounts),
  };
}
