// Claude caches a prompt only up to a breakpoint. A tool loop that sets none pays the full input price for its history
// on every turn, so three are added: after the system prompt, at the end of the previous request, and at the end.
import { isRecord } from '../util/is-record.ts';
import type { BreakpointFormat } from './api-format.ts';
import { findValueEnd, OPEN_ARRAY, parseSpan, type Span, scanMembers } from './json-scan.ts';
import type { ParsedRequest } from './parse-request.ts';
import type { ByteEdit } from './splice.ts';

/**
 * Bedrock rejects a breakpoint for a model without prompt caching, so only Claude 3.5 Haiku and 3.7 or later get any.
 */
const CACHING_MODEL_PATTERN = /claude-(?:3-7-|3-5-haiku|[a-z]{3,}-(?:[4-9]|\d\d)(?!\d))/;

interface BreakpointContext extends Pick<ParsedRequest, 'body' | 'items' | 'historyStart'> {
  format: BreakpointFormat;
  isDirectCall(id: unknown): boolean;
}

const createInsertion = (offset: number, text: string): ByteEdit => ({
  start: offset,
  end: offset,
  bytes: Buffer.from(text),
});

/** Returns the members of the array or object at `start`, by index or key. */
function getMemberSpans(body: Buffer, start: number): Map<string | number, Span> {
  const spans = new Map<string | number, Span>();
  scanMembers(body, start, (key, memberStart) => {
    const end = findValueEnd(body, memberStart);
    spans.set(key, { start: memberStart, end });
    return end;
  });
  return spans;
}

/** Returns the edits that add a breakpoint after the last eligible block of `content`, a string or an array of blocks. */
function createContentEdits({ body, format, isDirectCall }: BreakpointContext, content: Span | undefined): ByteEdit[] {
  if (!content) return [];
  const { marker, isBlock, canFollowBlock } = format;
  const json = JSON.stringify(marker);
  if (body[content.start] !== OPEN_ARRAY) {
    if (isBlock || !canFollowBlock({ type: 'text', text: parseSpan(body, content) }, isDirectCall)) return [];
    return [
      createInsertion(content.start, '[{"type":"text","text":'),
      createInsertion(content.end, `,${json.slice(1)}]`),
    ];
  }
  const blockSpan = [...getMemberSpans(body, content.start).values()].findLast((span) => {
    const block = parseSpan(body, span);
    return isRecord(block) && canFollowBlock(block, isDirectCall);
  });
  if (!blockSpan) return [];
  return [
    isBlock ? createInsertion(blockSpan.end, `,${json}`) : createInsertion(blockSpan.end - 1, `,${json.slice(1, -1)}`),
  ];
}

/** Returns the last position for a breakpoint in the non-assistant items before `endIndex`. */
export function findLastBreakpoint(context: BreakpointContext, endIndex: number): { index: number; edits: ByteEdit[] } {
  const { body, items, historyStart, format } = context;
  for (let index = endIndex - 1; index >= 0; index--) {
    const item = items[index];
    if (!item || item.isAssistantItem) continue;
    const members = getMemberSpans(body, historyStart + item.start);
    const isExcluded = format.excludedMessageKey !== undefined && members.has(format.excludedMessageKey);
    const edits = isExcluded ? [] : createContentEdits(context, members.get('content'));
    if (edits.length > 0) return { index, edits };
  }
  return { index: 0, edits: [] };
}

/** Returns undefined if the request must get no breakpoints. */
export function createBreakpointContext(request: ParsedRequest): BreakpointContext | undefined {
  const {
    body,
    items,
    historyStart,
    conversation,
    apiFormat: { breakpoints: format },
  } = request;
  if (!format || !request.isWellFormed || !CACHING_MODEL_PATTERN.test(conversation.model ?? '')) return undefined;
  // A programmatic call has no entry.
  const callIds = new Set<unknown>();
  for (const entry of conversation.entries) if (entry.kind === 'call') callIds.add(entry.id);
  return { body, items, historyStart, format, isDirectCall: (id) => callIds.has(id) };
}

export function createBreakpointEdits(request: ParsedRequest): ByteEdit[] {
  const { items } = request;
  const context = request.hasClientBreakpoints ? undefined : createBreakpointContext(request);
  if (!context) return [];
  // A cache write costs 25% more than plain input, so wait until a tool result shows that the request is part of a
  // loop.
  if (!items.some(({ hasToolResults }) => hasToolResults)) return [];

  try {
    const last = findLastBreakpoint(context, items.length);
    // The provider searches only 20 blocks back for the previous request's cache entry. A turn of parallel calls can
    // exceed that.
    const turnIndex = items.findLastIndex(({ isAssistantItem }, index) => isAssistantItem && index < last.index);
    const previous = findLastBreakpoint(context, turnIndex);
    return [...createContentEdits(context, request.getFieldSpan('system')), ...previous.edits, ...last.edits];
  } catch {
    return [];
  }
}
