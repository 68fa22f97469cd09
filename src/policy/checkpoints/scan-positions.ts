// Finds the positions of a conversation: the points at which a request ended. A stored checkpoint is looked up by its
// position's key, so the key derivation is part of the store's format. Thinking and cache breakpoints do not affect a
// key, and neither does anything before the last call with a unique id.
import { getCallMetadata, hashText } from '../call-metadata.ts';
import { type Entry, isAssistantEntry } from '../conversation.ts';
import { type KeyedResult, SESSION_CONTEXT_PREFIX } from '../decision-keys.ts';

/** For text that is only weighed against other text, and is not worth a pass of `estimateTokens`. */
export const CHARS_PER_TOKEN = 3.5;

export interface Position {
  key: string;
  /** The number of earlier positions. */
  index: number;
  /** The numbers of entries and of result entries before the position. */
  entryCount: number;
  resultCount: number;
  /** The estimated tokens of all earlier messages and calls, and the provider's tokens of all earlier thinking. */
  messageTokens: number;
  thinkingTokens: number;
  /** Whether the request ends with the user's message, and answers no call. */
  isUserTurn: boolean;
  /** Whether the request continues a tool loop that has thinking, which the provider requires to be sent back. */
  isInThinkingLoop: boolean;
}

/** `owner` prefixes every position's key, so that principals with the same history share no checkpoint. */
export const createPositionCursor = (owner = '') => ({
  owner,
  key: '',
  index: 0,
  entryCount: 0,
  resultCount: 0,
  messageTokens: 0,
  thinkingTokens: 0,
  isUserTurn: true,
  isInThinkingLoop: false,
  isAfterInput: false,
});

export type PositionCursor = ReturnType<typeof createPositionCursor>;

const createPosition = ({ isAfterInput, owner, ...cursor }: PositionCursor): Position => ({
  ...cursor,
  key: owner + cursor.key,
  isInThinkingLoop: cursor.isInThinkingLoop && !cursor.isUserTurn,
});

/**
 * Advances `cursor` to the end of `entries`. `keyedResults` are the results that it passes. Returns the positions that
 * an assistant turn follows, and the request's own position unless it ends in an assistant turn.
 */
export function scanPositions(entries: readonly Entry[], keyedResults: KeyedResult[], cursor: PositionCursor) {
  const answeredPositions: Position[] = [];
  const firstResultIndex = cursor.resultCount;
  const extendKey = (text: string) => Object.assign(cursor, { key: hashText(`${cursor.key} ${text}`) });

  for (const entry of entries.slice(cursor.entryCount)) {
    if (isAssistantEntry(entry) && cursor.isAfterInput) {
      const position = createPosition(cursor);
      answeredPositions.push(position);
      Object.assign(cursor, { index: cursor.index + 1, isUserTurn: true, isInThinkingLoop: position.isInThinkingLoop });
    }
    if (entry.kind !== 'horizon') cursor.isAfterInput = !isAssistantEntry(entry);
    if (entry.kind === 'call' || entry.kind === 'result') cursor.isUserTurn = false;

    if (entry.kind === 'call') {
      const { hasUniqueId, signature, argumentStrings } = getCallMetadata(entry);
      if (hasUniqueId) cursor.key = '';
      extendKey(`call ${entry.id} ${hasUniqueId ? '' : signature}`);
      for (const text of argumentStrings) cursor.messageTokens += text.length / CHARS_PER_TOKEN;
    } else if (entry.kind === 'result') {
      extendKey(`result ${keyedResults[cursor.resultCount++ - firstResultIndex]?.contentKey ?? entry.text}`);
    } else if (entry.kind !== 'horizon') {
      if (entry.text && !entry.text.startsWith(SESSION_CONTEXT_PREFIX)) extendKey(`${entry.kind} ${entry.text}`);
      cursor.messageTokens += entry.text.length / CHARS_PER_TOKEN;
      cursor.thinkingTokens += entry.thinkingTokens ?? 0;
      cursor.isInThinkingLoop ||= entry.thinkingTokens !== undefined;
    }
    cursor.entryCount++;
  }
  return { answeredPositions, currentPosition: cursor.isAfterInput ? createPosition(cursor) : undefined };
}
