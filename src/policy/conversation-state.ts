// Incremental state kept between the requests of a conversation. A request that only appends to the previous one
// resumes from it, so the work per turn is proportional to the new entries and not to the history.
import type { Mode } from '../config/proxy-settings.ts';
import type { Decision } from '../types/decision.ts';
import { getCallMetadata } from './call-metadata.ts';
import { CheckpointHistory } from './checkpoints/checkpoint-history.ts';
import { ContextIndex } from './context-index.ts';
import { type Conversation, type Entry, isAssistantEntry, type ToolResultEntry } from './conversation.ts';
import { createKeyCursor, type KeyCursor } from './decision-keys.ts';
import type { ProtectionMatcher } from './protection/protection-matcher.ts';

export interface ConversationState {
  conversation: Conversation;
  mode: Mode;
  owner: string;
  keyCursor: KeyCursor;
  contextIndex: ContextIndex;
  decisions: Map<ToolResultEntry, Decision>;
  /** The decisions whose replacement has a marker, each with its original text. */
  lossyDecisions: [Decision, string][];
  checkpointHistory: CheckpointHistory;
  protectionMatcher?: ProtectionMatcher;
  savedTokens?: number;
}

/**
 * Compares by value: the last messages of a request are parsed again as new objects once the cache breakpoint moves
 * past them.
 */
function isSameEntry(entry: Entry, other: Entry | undefined): boolean {
  if (entry === other) return true;
  if (entry.kind === 'call') {
    return (
      other?.kind === 'call' &&
      entry.id === other.id &&
      getCallMetadata(entry).signature === getCallMetadata(other).signature
    );
  }
  if (entry.kind === 'result')
    return other?.kind === 'result' && entry.callId === other.callId && entry.text === other.text;
  return entry.kind === 'horizon'
    ? other?.kind === 'horizon' && entry.id === other.id
    : other?.kind === entry.kind && entry.text === other.text && entry.thinkingTokens === other.thinkingTokens;
}

/** Returns true if the model has answered `previous`, and the entries of `previous` are an unchanged prefix. */
function isContinuation(previous: Conversation, { entries, retrieve }: Conversation): boolean {
  return (
    previous.retrieve === retrieve &&
    entries.findLastIndex(isAssistantEntry) >= previous.entries.length &&
    previous.entries.every((entry, index) => isSameEntry(entry, entries[index]))
  );
}

/**
 * Returns the cached state if `conversation` continues it, or else a new one. The state is removed from `states`, so
 * that concurrent requests never share it.
 */
export function acquireConversationState(
  states: WeakMap<object, ConversationState> | undefined,
  conversation: Conversation,
  mode: Mode,
  owner: string,
): ConversationState {
  const { conversationKey, entries } = conversation;
  const state = conversationKey && states?.get(conversationKey);
  if (conversationKey) states?.delete(conversationKey);
  if (!state || state.mode !== mode || state.owner !== owner || !isContinuation(state.conversation, conversation)) {
    return {
      conversation,
      mode,
      owner,
      keyCursor: createKeyCursor(),
      contextIndex: new ContextIndex(conversationKey),
      decisions: new Map(),
      lossyDecisions: [],
      checkpointHistory: new CheckpointHistory(owner),
    };
  }
  state.conversation.entries.forEach((entry, index) => {
    const decision = entry.kind === 'result' && entry !== entries[index] && state.decisions.get(entry);
    if (decision && state.decisions.delete(entry)) state.decisions.set(entries[index] as ToolResultEntry, decision);
  });
  return Object.assign(state, { conversation });
}
