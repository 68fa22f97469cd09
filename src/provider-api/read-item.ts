// Parses one history item: the entries that it adds to the conversation, and the offsets of its result strings.
import { isUtf8 } from 'node:buffer';
import { type Entry, isAssistantEntry, type ToolCallEntry, type ToolResultEntry } from '../policy/conversation.ts';
import { isRecord } from '../util/is-record.ts';
import type { ItemPart, ProviderApiFormat, ToolChange, ToolResultHeader } from './api-format.ts';
import {
  createLocator,
  findValueEnd,
  type JsonPath,
  type LocatedValue,
  parseSpan,
  type Span,
  type StringEndCache,
} from './json-scan.ts';
import { findRemovalSpans } from './remove-members.ts';
import type { ValueCounter } from './request-limits.ts';

/** A signature holds the encrypted thinking, so its length measures thinking whose text is omitted or summarized. */
export const SIGNATURE_CHARS_PER_TOKEN = 4;

/** The location of a result's string, relative to the start of the history array. */
export interface ResultLocation extends LocatedValue {
  result: ToolResultEntry;
  /** Whether the string is the text of a content block, rather than the result's entire content. */
  isInBlock: boolean;
}

/** `pairCalls` assigns a different `id` when `originalId` is empty or duplicated. */
export type PairableCall = ToolCallEntry & { originalId: string };

export interface HistoryItem extends Span, ValueCounter {
  parts: (Exclude<Entry, ToolCallEntry> | PairableCall | ToolResultHeader)[];
  /** Set once its results have been paired with their calls. */
  entries?: Entry[];
  resultLocations: ResultLocation[];
  toolChanges?: ToolChange[];
  /** Set if the item has bound thinking. `spans` are the bytes that remove it, or undefined if nothing else is left. */
  thinking?: { spans: Span[] | undefined };
  isAssistantItem: boolean;
  hasToolResults: boolean;
  hasUnknownPart: boolean;
}

/** Without `locate`, the item is not part of a request body, so it gets no replaceable results. */
export function createHistoryItem(
  parts: ItemPart[],
  span?: Span,
  locate?: (path: JsonPath) => LocatedValue,
): HistoryItem {
  const item: HistoryItem = {
    start: span?.start ?? 0,
    end: span?.end ?? 0,
    valueCount: 0,
    entries: undefined,
    parts: [],
    resultLocations: [],
    isAssistantItem: false,
    hasToolResults: false,
    hasUnknownPart: false,
  };
  for (const part of parts) {
    item.isAssistantItem ||= isAssistantEntry(part);
    item.hasToolResults ||= part.kind === 'answer';
    if (part.kind === 'unknown') item.hasUnknownPart = true;
    else if (part.kind === 'call') {
      const { kind, id, name, input } = part;
      item.parts.push({ kind, id, name, input, originalId: id });
    } else if (part.kind === 'tools') {
      item.toolChanges ??= [];
      item.toolChanges.push(part);
    } else if (part.kind !== 'result') item.parts.push(part);
    else if (locate) {
      // The fields are listed explicitly, so that all results share one V8 hidden class.
      const { kind, text, isError, opaque, takesImages, path } = part;
      const result: ToolResultEntry = { kind, callId: '', text, isError, opaque, takesImages };
      const { start, end, parent, hasDuplicateKey } = locate(path);
      item.parts.push(result);
      item.resultLocations.push({ start, end, parent, hasDuplicateKey, result, isInBlock: path.at(-1) === 'text' });
    }
  }
  return item;
}

export function readItem(
  bytes: Buffer,
  start: number,
  apiFormat: ProviderApiFormat,
  counter: ValueCounter,
): HistoryItem {
  const previousCount = counter.valueCount;
  const stringEnds: StringEndCache = new Map();
  const span = { start, end: findValueEnd(bytes, start, stringEnds, counter) };
  let parsed: unknown;
  try {
    parsed = parseSpan(bytes, span);
  } catch {}
  const locate = createLocator(bytes, span, stringEnds);
  const item = createHistoryItem(isRecord(parsed) ? apiFormat.readItem(parsed) : [{ kind: 'unknown' }], span, locate);
  // A request can end in a message that has only reminders or images, and needs an entry to have a position.
  if (isRecord(parsed) && parsed.role === 'user' && item.parts.every(({ kind }) => kind === 'answer'))
    item.parts.push({ kind: 'user', text: '' });
  const firstEntry = item.parts.find((part) => part.kind === 'assistant');
  const thinking = firstEntry && isRecord(parsed) ? apiFormat.findBoundThinking?.(parsed) : undefined;
  if (firstEntry?.kind === 'assistant' && thinking?.members.length) {
    const { containerPath, members } = thinking;
    const keys = new Set(members.map(([key]) => key));
    item.thinking = { spans: findRemovalSpans(bytes, locate(containerPath).start, keys, stringEnds) };
    firstEntry.thinkingTokens = Math.round(
      members.reduce((sum, [, text]) => sum + text.length, 0) / SIGNATURE_CHARS_PER_TOKEN,
    );
  }
  item.valueCount = counter.valueCount - previousCount;
  for (const location of item.resultLocations) {
    if (location.hasDuplicateKey || !isUtf8(bytes.subarray(location.start, location.end)))
      location.result.opaque = true;
  }
  return item;
}
