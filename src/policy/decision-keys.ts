// Iterates over a conversation once, pairing each result with its call and computing its decision key. Stored decisions
// are looked up by these keys, so the key derivation is part of the store's format.

import { type CallMetadata, computeEntryKey, getCallMetadata, hashText, isUniqueId } from './call-metadata.ts';
import {
  type CompactionBoundary,
  type Conversation,
  isAssistantEntry,
  MIN_COMPRESSIBLE_CHARS,
  type TextMessage,
  type ToolCallEntry,
  type ToolResultEntry,
} from './conversation.ts';

/** Gemini CLI rewrites this message, which has the date and a directory listing, when it resumes a conversation. */
export const SESSION_CONTEXT_PREFIX = '<session_context>';

export interface KeyedCall {
  kind: 'call';
  metadata: CallMetadata;
  /** Identifies this call. If call ids repeat, conversations with the same calls share it. */
  id: string;
  /** The number of the assistant turn that contains the call. */
  turnNumber: number;
  task: string;
  lastAssistantText: string;
  /** The number of result entries paired with the call so far. */
  resultCount: number;
  /** Whether a `protect` setting names the call. Set by `compressConversation`. */
  isProtected?: boolean;
}

export interface KeyedResult {
  kind: 'result';
  result: ToolResultEntry;
  /** Undefined when the request does not contain the call. */
  call: KeyedCall | undefined;
  /** The 1-based position of the text among the texts of its call's result. */
  partOrdinal?: number;
  /** Undefined for a result shorter than `MIN_COMPRESSIBLE_CHARS`. */
  key: string | undefined;
  /**
   * A hash of the calls and the text alone, which back-references use, and under which format 1 stored the decision. It
   * differs from `key` where call ids repeat: `key` then also covers the preceding messages.
   */
  contentKey: string | undefined;
  /** Whether no assistant turn follows it yet. */
  isNew: boolean;
  /** Whether the result must not be changed, evicted, stored or referred to. Set by `compressConversation`. */
  isProtected?: boolean;
}

export type KeyedEntry = KeyedCall | KeyedResult | CompactionBoundary;

/** Creates the iteration state of `assignDecisionKeys`, from which a later call can resume. */
export const createKeyCursor = () => ({
  position: 0,
  calls: new Map<string, KeyedCall>(),
  previousCallKey: '',
  /** A rolling hash of the user and assistant texts, without those in `unhashedMessages`. */
  messageHash: '',
  unhashedMessages: [] as TextMessage[],
  task: '',
  lastAssistantText: '',
  turnNumber: 0,
  isInAssistantTurn: false,
});

export type KeyCursor = ReturnType<typeof createKeyCursor>;

function assignCallKey(call: ToolCallEntry, cursor: KeyCursor): KeyedCall {
  const metadata = getCallMetadata(call);
  // A unique id identifies the call, even if the client reserializes the arguments when it resends the history.
  cursor.previousCallKey = metadata.hasUniqueId
    ? computeEntryKey(call, '', call.id, call.name)
    : computeEntryKey(call, cursor.previousCallKey, call.id, metadata.signature);
  const { previousCallKey: id, turnNumber, task, lastAssistantText } = cursor;
  const keyedCall: KeyedCall = { kind: 'call', metadata, id, turnNumber, task, lastAssistantText, resultCount: 0 };
  cursor.calls.set(call.id, keyedCall);
  return keyedCall;
}

/** Hashes lazily, because a conversation with unique call ids never needs it. */
function updateMessageHash(cursor: KeyCursor): string {
  for (const message of cursor.unhashedMessages.splice(0)) {
    if (!message.text.startsWith(SESSION_CONTEXT_PREFIX))
      cursor.messageHash = computeEntryKey(message, cursor.messageHash, message.kind, message.text);
  }
  return cursor.messageHash;
}

function assignResultKey(result: ToolResultEntry, cursor: KeyCursor, isAfterLastAssistantTurn: boolean): KeyedResult {
  const { callId, text } = result;
  const call = cursor.calls.get(callId);
  const hasUniqueId = call?.metadata.hasUniqueId ?? isUniqueId(callId);
  const discriminator = call ? call.resultCount++ : callId;
  const previousKey = call?.id ?? (hasUniqueId ? '' : cursor.previousCallKey);
  const contentKey =
    result.key ??
    (text.length < MIN_COMPRESSIBLE_CHARS ? undefined : computeEntryKey(result, previousKey, discriminator, text));
  const key =
    result.key || hasUniqueId || !contentKey ? contentKey : hashText(`${updateMessageHash(cursor)} ${contentKey}`);
  const isNew = result.isNew ?? isAfterLastAssistantTurn;
  return { kind: 'result', result, call, partOrdinal: call?.resultCount, key, contentKey, isNew };
}

/** Returns the keyed entries from `cursor.position` to the end of the conversation, and advances `cursor`. */
export function assignDecisionKeys({ entries }: Conversation, cursor = createKeyCursor()): KeyedEntry[] {
  const lastAssistantIndex = entries.findLastIndex(isAssistantEntry);
  const keyedEntries: KeyedEntry[] = [];
  for (const entry of entries.slice(cursor.position)) {
    if (isAssistantEntry(entry) && !cursor.isInAssistantTurn) {
      cursor.turnNumber++;
      cursor.lastAssistantText = '';
    }
    cursor.isInAssistantTurn = isAssistantEntry(entry);
    if (entry.kind === 'call') keyedEntries.push(assignCallKey(entry, cursor));
    else if (entry.kind === 'result')
      keyedEntries.push(assignResultKey(entry, cursor, cursor.position > lastAssistantIndex));
    else if (entry.kind === 'horizon') keyedEntries.push(entry);
    else if (entry.text) {
      cursor[entry.kind === 'user' ? 'task' : 'lastAssistantText'] = entry.text;
      cursor.unhashedMessages.push(entry);
    }
    cursor.position++;
  }
  return keyedEntries;
}
