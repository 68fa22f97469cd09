// Parses JSON into a tree of source text, which preserves number literals, escapes and key order exactly.

const MAX_DEPTH = 100;
export const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;
const STRING_OR_SPACE = new RegExp(`(${JSON_STRING.source})|\\s+`, 'g');
const SCALAR = /[^,\]}]*/y;

export interface JsonNode {
  /** The minified source text. */
  text: string;
  /** For an object: its keys, including their quotes. */
  keys?: string[];
  /** For an object or an array: its values. */
  values?: JsonNode[];
  /** The offset of `text` in the minified document. Absent for a node that was not parsed. */
  offset?: number;
  /** For an array built from one value per line: the zero-based index of the first line. */
  startLineIndex?: number;
}

export type JsonObject = JsonNode & { keys: string[]; values: JsonNode[] };

export const isObject = (node: JsonNode): node is JsonObject => node.keys !== undefined;
export const isString = (node: JsonNode): boolean => node.text[0] === '"';
/** Returns a scalar's text without its quotes. Escapes are not decoded. */
export const stripQuotes = (text: string): string => (text[0] === '"' ? text.slice(1, -1) : text);
export const printObject = (keys: string[], values: string[]): string =>
  `{${keys.map((key, index) => `${key}:${values[index]}`).join(',')}}`;

/** Returns the offset after the closing quote of the string that opens at `start`, or -1 if it is unterminated. */
export function findStringEnd(text: string, start: number): number {
  const quote = text[start] as string;
  for (let end = text.indexOf(quote, start + 1); end >= 0; end = text.indexOf(quote, end + 1)) {
    let backslashCount = 0;
    while (text.charCodeAt(end - 1 - backslashCount) === 92) backslashCount++;
    if (backslashCount % 2 === 0) return end + 1;
  }
  return -1;
}

function buildTree(text: string): JsonNode | undefined {
  let offset = 0;
  const parseNode = (depth: number): JsonNode | undefined => {
    const start = offset;
    const firstChar = text[offset];
    if (firstChar !== '{' && firstChar !== '[') {
      SCALAR.lastIndex = offset;
      if (firstChar === '"') offset = findStringEnd(text, offset);
      else if (SCALAR.test(text)) offset = SCALAR.lastIndex;
      return { text: text.slice(start, offset), keys: undefined, values: undefined, offset: start };
    }
    if (depth > MAX_DEPTH) return undefined;
    const keys: string[] | undefined = firstChar === '{' ? [] : undefined;
    const values: JsonNode[] = [];
    if (text[offset + 1] === '}' || text[offset + 1] === ']') offset++;
    while (text[offset] === ',' || offset === start) {
      offset++;
      if (keys) {
        const end = findStringEnd(text, offset);
        keys.push(text.slice(offset, end));
        offset = end + 1;
      }
      const value = parseNode(depth + 1);
      if (!value) return undefined;
      values.push(value);
    }
    if (keys && keys.length > 1 && new Set(keys).size < keys.length) return undefined;
    return { text: text.slice(start, ++offset), keys, values, offset: start };
  };
  return parseNode(0);
}

/**
 * Returns undefined for malformed JSON, duplicate keys or nesting beyond `MAX_DEPTH`. Such text must not be modified.
 */
export function parseJson(text: string): JsonNode | undefined {
  try {
    JSON.parse(text);
  } catch {
    return undefined;
  }
  return buildTree(text.replace(STRING_OR_SPACE, '$1'));
}
