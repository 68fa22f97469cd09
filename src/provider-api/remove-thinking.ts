// Removes the thinking that Claude would reject after a checkpoint, and preserves every other byte.
import { coerceObject, coerceObjectArray, coerceString } from './api-format.ts';
import type { ParsedRequest } from './parse-request.ts';
import type { ByteEdit } from './splice.ts';

const NO_BYTES = new Uint8Array();
/** Claude 3, Haiku 4.5, Sonnet up to 4.5 and Opus up to 4.1. A date is no minor version. */
const THINKING_DROPPING_MODEL = /claude-(?:3|haiku-4|sonnet-4(?![-.][6-9])|opus-4(?![-.][5-9]))/;

/** Returns true if the provider drops the thinking of earlier turns, and does not bill it. */
export function isThinkingDropped({ conversation, getField }: ParsedRequest): boolean {
  const clearing = coerceObjectArray(coerceObject(getField('context_management')).edits).find(({ type }) =>
    coerceString(type).startsWith('clear_thinking'),
  );
  if (!clearing) return THINKING_DROPPING_MODEL.test(conversation.model ?? '');
  return (coerceObject(clearing.keep).type ?? clearing.keep) !== 'all';
}

/** Returns the edits that remove the thinking in the first `entryCount` entries of the conversation. */
export function createThinkingEdits(
  { items, historyStart, conversation }: ParsedRequest,
  entryCount: number,
): ByteEdit[] {
  const edits: ByteEdit[] = [];
  // Counted from the end, because the first entries may be in server-side history and not in `items`.
  let entryIndex = conversation.entries.length;
  for (let index = entryCount > 0 ? items.length - 1 : -1; index >= 0; index--) {
    const [item, nextItem] = [items[index], items[index + 1]];
    entryIndex -= item?.entries?.length ?? 0;
    if (!item?.thinking || !nextItem || entryIndex >= entryCount) continue;
    // The API rejects a message with no content, so one that has only thinking is removed whole.
    for (const { start, end } of item.thinking.spans ?? [{ start: item.start, end: nextItem.start }])
      edits.push({ start: historyStart + start, end: historyStart + end, bytes: NO_BYTES });
  }
  return edits;
}
