// The interface that each provider API format implements, and helpers for implementing it. Parsing, call pairing,
// caching and splicing are shared by all formats.

import type { Conversation, Entry, ToolResultEntry } from '../policy/conversation.ts';
import type { Usage } from '../types/usage.ts';
import { isRecord, type JsonObject } from '../util/is-record.ts';
import type { JsonPath } from './json-scan.ts';

/**
 * The results that follow belong to the call with this `id` or, if ids are missing, to the first unanswered call with
 * this `name`.
 */
export interface ToolResultHeader {
  kind: 'answer';
  id: string;
  name?: string;
}

/** `path` is the JSON path from the history item to the result's string. */
export type ResultPart = Omit<ToolResultEntry, 'callId'> & { path: JsonPath };

/** Tools that are added or removed inside the history. */
export interface ToolChange extends Pick<RequestEnvelope, 'retrieveNamespaces'> {
  kind: 'tools';
  names: string[];
  /** Namespaces that were defined earlier, and whose tools are all added or removed. */
  referencedNamespaces?: string[];
  isRemoved?: boolean;
  /** Whether every other tool is removed. */
  replacesAll?: boolean;
}

export type ItemPart =
  | Exclude<Entry, ToolResultEntry>
  | ToolResultHeader
  | ResultPart
  | ToolChange
  /** Content that the format does not recognize. New results in the same turn pass through. */
  | { kind: 'unknown' };

export interface RequestEnvelope extends Pick<Conversation, 'model' | 'forgetful'> {
  toolNames: string[];
  /** The namespaces whose definitions contain the retrieve tool. */
  retrieveNamespaces?: string[];
  /** The only tools that the model may choose in this turn, when the request limits them. */
  allowedTools?: string[];
  /** The id of the server-side history that the provider prepends to this request's history. */
  previousResponseId?: string;
  /** Whether the server-side history includes the tool definitions. */
  inheritsTools?: boolean;
  /** Whether the provider stores this request and its response, so that a later request can continue from them. */
  isStoredByProvider?: boolean;
}

/** A complete response: the ids by which a later request can continue it, and the items that it adds to the history. */
export interface ResponseOutput {
  ids: string[];
  items: JsonObject[];
}

/** The syntax with which a request asks the provider to cache the prompt up to a block. */
export interface BreakpointFormat {
  /** The JSON key whose presence shows that a request has a breakpoint. */
  key: string;
  marker: JsonObject;
  /** Whether `marker` is a separate block, rather than a member of the block that it follows. */
  isBlock: boolean;
  /** Returns true if a breakpoint may be added when `block` ends the cached prefix. `isDirectCall` takes a call id. */
  canFollowBlock(block: JsonObject, isDirectCall: (id: unknown) => boolean): boolean;
  /** The key of a message that must not contain a breakpoint. */
  excludedMessageKey?: string;
}

/** The thinking in one history item that the provider binds to the history before it. */
export interface BoundThinking {
  /** The path from the item to the array or object that contains it. */
  containerPath: JsonPath;
  /** For each member that is thinking, its key and the text that measures it: a signature, or encrypted data. */
  members: [key: string | number, signedText: string][];
}

export interface ProviderApiFormat {
  name: string;
  /**
   * The keys of the objects in which the request may be nested, outermost first. Their fields are treated as top-level.
   */
  wrapperKeys?: string[];
  /** The field that contains the history array. */
  historyKey: string;
  readItem(item: JsonObject): ItemPart[];
  findBoundThinking?(item: JsonObject): BoundThinking;
  /** `getField` parses one top-level field, other than the history. */
  readEnvelope(getField: (name: string) => unknown): RequestEnvelope;
  /** Reads a complete response or one stream event. Later counts replace earlier ones. */
  readUsage(response: JsonObject): Usage;
  /** For a provider with server-side history. The reader takes a complete response, or each stream event in order. */
  createOutputReader?(): (event: JsonObject) => ResponseOutput | undefined;
  /** Build a text block and a base64 PNG block for a tool result. */
  blockBuilders?: { text(text: string): JsonObject; image(png: string): JsonObject };
  breakpoints?: BreakpointFormat;
}

/** Every assistant turn needs an entry, even if it has no other content that is parsed. */
export const createAssistantEntry = (text = ''): ItemPart => ({ kind: 'assistant', text });

/** Returns no entry for a system reminder: agents inject those into user messages, and they are not the task. */
export const createUserEntries = (text: string): ItemPart[] =>
  text.startsWith('<system-reminder>') ? [] : [{ kind: 'user', text }];

/** Returns the object elements of `value` with their indexes, or an empty array if `value` is not an array. */
export const getIndexedObjects = (value: unknown): [number, JsonObject][] =>
  Array.isArray(value) ? [...value.entries()].filter((pair): pair is [number, JsonObject] => isRecord(pair[1])) : [];

export const coerceObjectArray = (value: unknown): JsonObject[] => (Array.isArray(value) ? value.filter(isRecord) : []);
export const coerceObject = (value: unknown): JsonObject => (isRecord(value) ? value : {});
export const coerceString = (value: unknown): string => (typeof value === 'string' ? value : '');
export const coerceNumber = (value: unknown): number | undefined => (typeof value === 'number' ? value : undefined);

/** Returns the text of `content`, which is a string or an array of parts. */
export const getTextContent = (content: unknown): string =>
  coerceString(content) ||
  coerceObjectArray(content)
    .flatMap((part) => coerceString(part.text) || [])
    .join('\n');

/** Returns the texts of a tool result whose `content`, located at `path`, is a string or an array of parts. */
export function extractResultParts(
  content: unknown,
  path: JsonPath,
  isKnownPart: (part: JsonObject) => boolean,
  flags: Pick<ToolResultEntry, 'isError' | 'takesImages'> = {},
): ItemPart[] {
  if (typeof content === 'string') return [{ kind: 'result', ...flags, text: content, path }];
  return getIndexedObjects(content).flatMap(([index, part]): ItemPart[] => {
    if (!isKnownPart(part)) return [{ kind: 'unknown' }];
    const { text } = part;
    return typeof text === 'string' ? [{ kind: 'result', ...flags, text, path: [...path, index, 'text'] }] : [];
  });
}

/** Parses JSON text, such as the arguments of a call. Returns `text` unchanged if it is not valid JSON. */
export function tryParseJson(text: unknown): unknown {
  try {
    return typeof text === 'string' ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}

/**
 * Converts usage from a provider whose `input` token count includes the tokens `read` from and `written` to the cache.
 */
export function splitCachedTokens(input: unknown, read: unknown, written?: unknown): Usage {
  const [totalTokens, cacheReadTokens = 0, cacheWriteTokens = 0] = [input, read, written].map(coerceNumber);
  if (totalTokens === undefined) return {};
  return {
    inputTokens: Math.max(0, totalTokens - cacheReadTokens - cacheWriteTokens),
    cacheReadTokens,
    cacheWriteTokens,
  };
}
