// Pairs each result with its call. "Verbatim reads" depends on the call, so a result whose call is unknown passes
// through. An entry's pairing depends only on the preceding entries, so a reused entry is always paired the same way.
import { type Entry, isAssistantEntry } from '../policy/conversation.ts';
import type { ToolResultHeader } from './api-format.ts';
import type { HistoryItem, PairableCall } from './read-item.ts';

/** Further calls in the same turn are paired only by id. */
const MAX_PENDING_CALLS = 1024;

type PairableItem = Pick<HistoryItem, 'parts' | 'entries'>;

/** Returns the start index of the last turn that was paired in an earlier request. No call before it is pending. */
function findResumeIndex(items: readonly PairableItem[]): number {
  const firstUnpairedIndex = items.findIndex(({ entries }) => !entries);
  const isTurnStart = ({ parts }: PairableItem, index: number) => {
    const previousPart = items[index - 1]?.parts.at(-1);
    return (
      (firstUnpairedIndex < 0 || index <= firstUnpairedIndex) &&
      isAssistantEntry(parts[0]) &&
      previousPart &&
      !isAssistantEntry(previousPart)
    );
  };
  return Math.max(0, items.findLastIndex(isTurnStart));
}

export function pairCalls(items: readonly PairableItem[]): Entry[] {
  const pairedItems = items.slice(0, findResumeIndex(items));
  const entries: Entry[] = [];
  for (const item of pairedItems) for (const entry of item.entries ?? []) entries.push(entry);
  const getCallIds = ({ parts }: PairableItem) =>
    parts.flatMap((part) => (part.kind === 'call' && part.originalId) || []);
  let pairedCallIds: Set<string> | undefined;
  function wasCalledEarlier(id: string): boolean {
    pairedCallIds ??= new Set(pairedItems.flatMap(getCallIds));
    return pairedCallIds.has(id);
  }
  const turnByCallId = new Map<string, number>();
  const pendingCalls: PairableCall[] = [];
  let [turnNumber, turnCallCount, isInAssistantTurn] = [0, 0, false];
  let matchedCallId: string | undefined;

  function addCall(call: PairableCall): void {
    const { originalId } = call;
    // Gemini's calls may have no id, and some compatible servers give every call of a turn the same one.
    call.id = originalId && turnByCallId.get(originalId) !== turnNumber ? originalId : `${originalId}#${turnCallCount}`;
    if (originalId) turnByCallId.set(originalId, turnNumber);
    if (turnCallCount++ < MAX_PENDING_CALLS) pendingCalls.push(call);
  }

  function matchCall({ id, name }: ToolResultHeader): string | undefined {
    if (id && pendingCalls[0]?.originalId === id) return pendingCalls.shift()?.id;
    const isKnownId = id !== '' && (turnByCallId.has(id) || wasCalledEarlier(id));
    const index = pendingCalls.findIndex((call) =>
      isKnownId ? call.originalId === id : !(id && call.originalId) && (name ? call.name === name : !id),
    );
    if (index >= 0) return pendingCalls.splice(index, 1)[0]?.id;
    return isKnownId ? id : undefined;
  }

  let headerCallId = '';
  for (const item of items.slice(pairedItems.length)) {
    const firstEntryIndex = entries.length;
    for (const part of item.parts) {
      if (isAssistantEntry(part) && !isInAssistantTurn) {
        turnNumber++;
        turnCallCount = pendingCalls.length = 0;
      }
      isInAssistantTurn = isAssistantEntry(part);
      if (part.kind === 'answer') {
        headerCallId = part.id;
        matchedCallId = matchCall(part);
        continue;
      }
      if (part.kind === 'call') addCall(part);
      else if (part.kind === 'result') {
        part.callId = matchedCallId ?? headerCallId;
        if (matchedCallId === undefined) part.opaque = true;
      }
      entries.push(part);
    }
    item.entries = entries.slice(firstEntryIndex);
  }
  return entries;
}
