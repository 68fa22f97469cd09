// Locates values in JSON bytes without decoding them. It validates only the structure, and never recurses.
import { addValueCount, type ValueCounter } from './request-limits.ts';

const [QUOTE, BACKSLASH, COMMA, COLON] = [0x22, 0x5c, 0x2c, 0x3a];
export const [OPEN_ARRAY, OPEN_OBJECT] = [0x5b, 0x7b];
/** The character code of a closing bracket minus that of its opening bracket. */
const CLOSING_BRACKET_OFFSET = 2;
const [SHORT_STRING_BYTES, LONG_STRING_BYTES] = [32, 256];

export interface Span {
  start: number;
  end: number;
}

export type JsonPath = readonly (string | number)[];

export class MalformedJsonError extends Error {}

export function skipWhitespace(bytes: Buffer, offset: number): number {
  while (bytes[offset] === 0x20 || bytes[offset] === 0x0a || bytes[offset] === 0x0d || bytes[offset] === 0x09) offset++;
  return offset;
}

function findStringEnd(bytes: Buffer, start: number): number {
  // Most strings are short keys, for which a loop is faster than the call overhead of `indexOf`.
  let offset = start + 1;
  for (const limit = offset + SHORT_STRING_BYTES; offset < limit && bytes[offset] !== BACKSLASH; offset++) {
    if (bytes[offset] === QUOTE) return offset + 1;
  }
  for (let quote = bytes.indexOf(QUOTE, offset); quote >= 0; quote = bytes.indexOf(QUOTE, quote + 1)) {
    let backslashCount = 0;
    while (bytes[quote - 1 - backslashCount] === BACKSLASH) backslashCount++;
    if (backslashCount % 2 === 0) return quote + 1;
  }
  throw new MalformedJsonError();
}

/** The end offsets of long strings by start offset, for bytes that are scanned at several depths. */
export type StringEndCache = Map<number, number>;

function skipString(bytes: Buffer, start: number, stringEnds: StringEndCache | undefined): number {
  const end = stringEnds?.get(start) ?? findStringEnd(bytes, start);
  if (end - start > LONG_STRING_BYTES) stringEnds?.set(start, end);
  return end;
}

/** With `counter`, throws as soon as the request has too many values. */
export function findValueEnd(
  bytes: Buffer,
  start: number,
  stringEnds?: StringEndCache,
  counter?: ValueCounter,
): number {
  if (bytes[start] === QUOTE) return skipString(bytes, start, stringEnds);
  for (let offset = start, depth = 0; offset < bytes.length; offset++) {
    const byte = bytes[offset] as number;
    const isClosingBracket =
      byte === OPEN_ARRAY + CLOSING_BRACKET_OFFSET || byte === OPEN_OBJECT + CLOSING_BRACKET_OFFSET;
    if (depth === 0 && (isClosingBracket || byte === COMMA || byte <= 0x20)) {
      if (offset === start) break;
      return offset;
    }
    if (byte === QUOTE) offset = skipString(bytes, offset, stringEnds) - 1;
    else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) {
      depth++;
      if (counter && bytes[skipWhitespace(bytes, offset + 1)] !== byte + CLOSING_BRACKET_OFFSET)
        addValueCount(counter, 1);
    } else if (byte === COMMA && counter) addValueCount(counter, 1);
    else if (isClosingBracket && --depth === 0) return offset + 1;
  }
  throw new MalformedJsonError();
}

export const parseSpan = (bytes: Buffer, { start, end }: Span): unknown =>
  JSON.parse(bytes.toString('utf8', start, end));

/**
 * Iterates over the members of the array or object at `start`, and returns its end offset. `visit` receives each
 * member's key and start offset, and must return the member's end offset.
 */
export function scanMembers(
  bytes: Buffer,
  start: number,
  visit: (key: string | number, start: number) => number,
): number {
  const openingBracket = bytes[start];
  if (openingBracket !== OPEN_ARRAY && openingBracket !== OPEN_OBJECT) throw new MalformedJsonError();
  let offset = skipWhitespace(bytes, start + 1);
  if (bytes[offset] === openingBracket + CLOSING_BRACKET_OFFSET) return offset + 1;
  for (let index = 0; ; index++) {
    let key: string | number = index;
    if (openingBracket === OPEN_OBJECT) {
      if (bytes[offset] !== QUOTE) throw new MalformedJsonError();
      const end = findStringEnd(bytes, offset);
      key = bytes.toString('utf8', offset + 1, end - 1);
      if (key.includes('\\')) key = parseSpan(bytes, { start: offset, end }) as string;
      offset = skipWhitespace(bytes, end);
      if (bytes[offset] !== COLON) throw new MalformedJsonError();
      offset = skipWhitespace(bytes, offset + 1);
    }
    offset = skipWhitespace(bytes, visit(key, offset));
    if (bytes[offset] === openingBracket + CLOSING_BRACKET_OFFSET) return offset + 1;
    if (bytes[offset] !== COMMA) throw new MalformedJsonError();
    offset = skipWhitespace(bytes, offset + 1);
  }
}

export interface LocatedValue extends Span {
  /** The array or object that contains the value. */
  parent: Span;
  /** Whether an object on the path has a duplicate key. The last occurrence is used, as in `JSON.parse`. */
  hasDuplicateKey: boolean;
}

/** Returns a function that finds paths under `root`. Each container is scanned once, however many paths cross it. */
export function createLocator(
  bytes: Buffer,
  root: Span,
  stringEnds?: StringEndCache,
): (path: JsonPath) => LocatedValue {
  const containerCache = new Map<number, { members: Map<string | number, Span>; hasDuplicateKey: boolean }>();
  function scanContainer(start: number) {
    const container = { members: new Map<string | number, Span>(), hasDuplicateKey: false };
    scanMembers(bytes, start, (key, offset) => {
      const end = findValueEnd(bytes, offset, stringEnds);
      container.hasDuplicateKey ||= container.members.has(key);
      container.members.set(key, { start: offset, end });
      return end;
    });
    return container;
  }
  return (path) => {
    let located: LocatedValue = { start: root.start, end: root.end, parent: root, hasDuplicateKey: false };
    for (const key of path) {
      const { members, hasDuplicateKey } = containerCache.getOrInsertComputed(located.start, scanContainer);
      const span = members.get(key);
      if (!span) throw new MalformedJsonError();
      const parent = { start: located.start, end: located.end };
      located = {
        start: span.start,
        end: span.end,
        parent,
        hasDuplicateKey: located.hasDuplicateKey || hasDuplicateKey,
      };
    }
    return located;
  };
}
