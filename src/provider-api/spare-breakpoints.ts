// Uses the cache breakpoints that a request leaves unused. Claude finds a cached prefix only within 20 blocks before a
// breakpoint, so one goes before a turn that is longer than that, and one after the region that checkpoints evicted: the
// next checkpoint then rewrites only what follows it.
import type { ToolResultEntry } from '../policy/conversation.ts';
import { coerceObject } from './api-format.ts';
import { createBreakpointContext, findLastBreakpoint } from './cache-breakpoints.ts';
import { type ClientBreakpoint, findClientBreakpoints } from './client-cache.ts';
import type { ParsedRequest } from './parse-request.ts';
import type { ByteEdit } from './splice.ts';

const MAX_BREAKPOINTS = 4;
const LOOP_BREAKPOINT_COUNT = 3;
/** Each call adds two blocks. The rest of the 20 are left for thinking, text and reminders. */
const MIN_LONG_TURN_CALLS = 7;
const COMMA = 0x2c;

/** Returns the index of the item that ended the previous request, if the turn after it is a long one. */
function findItemBeforeLongTurn({ items }: ParsedRequest): number | undefined {
  const turnIndex = items.findLastIndex(({ isAssistantItem }) => isAssistantItem);
  const callCount = items[turnIndex]?.parts.filter(({ kind }) => kind === 'call').length ?? 0;
  return callCount >= MIN_LONG_TURN_CALLS ? turnIndex - 1 : undefined;
}

/** Returns the edit that removes the first of two breakpoints in the system prompt, which the second one covers. */
function createRedundantBreakpointEdit(request: ParsedRequest, breakpoints: ClientBreakpoint[]): ByteEdit | undefined {
  const system = request.getFieldSpan('system');
  const [first, second] = breakpoints.filter(({ start }) => system && start > system.start && start < system.end);
  const isRemovable = first && second && request.body[first.start - 1] === COMMA;
  return isRemovable ? { start: first.start - 1, end: first.end, bytes: new Uint8Array() } : undefined;
}

/**
 * `evictedResults` end the evicted regions: two of them in the request that makes a checkpoint after an earlier one.
 * `loopEdits` are those of `createBreakpointEdits` that the request also gets.
 */
export function createSpareBreakpointEdits(
  request: ParsedRequest,
  evictedResults: ToolResultEntry[],
  loopEdits: ByteEdit[],
): ByteEdit[] {
  const hasLoopBreakpoints = loopEdits.length > 0;
  const { items, historyStart } = request;
  const itemIndexes = new Set(
    evictedResults.map((evicted) =>
      items.findIndex((item) => item.resultLocations.some(({ result }) => result === evicted)),
    ),
  );
  const longTurnIndex = hasLoopBreakpoints ? undefined : findItemBeforeLongTurn(request);
  const candidates = [...(longTurnIndex === undefined ? itemIndexes : new Set([longTurnIndex, ...itemIndexes]))];
  const context = candidates.length > 0 && createBreakpointContext(request);
  if (!context) return [];

  const { format } = context;
  const clientBreakpoints = [...findClientBreakpoints(request)].reverse();
  const topLevelBreakpoint = coerceObject(request.getField(format.key));
  const historyEnd = historyStart + (items.at(-1)?.end ?? 0);
  const createEdits = (index: number): ByteEdit[] => {
    const item = items[index];
    if (!item) return [];
    const next = clientBreakpoints.find(({ start }) => start > historyStart + item.start && start < historyEnd);
    // Without a later breakpoint, the client does not cache its history.
    if (next ? next.start < historyStart + item.end : !hasLoopBreakpoints && !topLevelBreakpoint.type) return [];
    // A longer lifetime must not follow a shorter one.
    const ttl = (next ?? topLevelBreakpoint).ttl || undefined;
    const marker = { [format.key]: { ...coerceObject(format.marker[format.key]), ttl } };
    const found = findLastBreakpoint({ ...context, format: { ...format, marker } }, index + 1);
    const isDuplicate = loopEdits.some(({ start }) => start === found.edits[0]?.start);
    return found.index === index && !isDuplicate ? found.edits : [];
  };

  try {
    const editGroups = candidates.map(createEdits).filter((edits) => edits.length > 0);
    const spareCount = MAX_BREAKPOINTS - (hasLoopBreakpoints ? LOOP_BREAKPOINT_COUNT : clientBreakpoints.length);
    const removal =
      evictedResults.length > 1 &&
      editGroups.length > spareCount &&
      createRedundantBreakpointEdit(request, clientBreakpoints);
    return editGroups
      .slice(0, Math.max(0, spareCount + (removal ? 1 : 0)))
      .flat()
      .concat(removal || []);
  } catch {
    return [];
  }
}
