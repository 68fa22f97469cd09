// Edits JSON with comments, changing only the target entry: adding an entry and removing it restores the original text.
import { createScanner, findNodeAtLocation, type JSONPath, type Node, parseTree } from 'jsonc-parser';

const spliceText = (text: string, start: number, end: number, insertion = '') =>
  text.slice(0, start) + insertion + text.slice(end);
const getNodeEnd = (node: Node) => node.offset + node.length;
const getLineIndent = (text: string, offset: number) =>
  /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', offset) + 1))?.[0] ?? '';
/** Returns the start of the whitespace run that ends at `offset`. */
const findWhitespaceStart = (text: string, offset: number) => text.slice(0, offset).trimEnd().length;

function findNode(text: string, path: JSONPath): Node | undefined {
  const root = parseTree(text, [], { allowTrailingComma: true });
  return root && findNodeAtLocation(root, path);
}

/** Returns true if the value at `path` is an object or array with no entries and no comments. */
export function isEmptyContainer(text: string, path: JSONPath): boolean {
  const node = findNode(text, path);
  return node !== undefined && /^[[{]\s*[\]}]$/.test(text.slice(node.offset, getNodeEnd(node)));
}

function findTrailingComma(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(getNodeEnd(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined;
}

function appendEntry(text: string, parent: Node, key: string | number, value: unknown): string {
  const last = parent.children?.at(-1);
  const name = typeof key === 'string' ? `${JSON.stringify(key)}: ` : '';
  const [closingOffset, parentText] = [getNodeEnd(parent) - 1, text.slice(parent.offset, getNodeEnd(parent))];
  const offset = findWhitespaceStart(text, closingOffset);
  const lineEnding = text.includes('\r\n') ? '\r\n' : '\n';
  const indentUnit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const parentLinePrefix = lineEnding + getLineIndent(text, parent.offset);
  const entry =
    last && !parentText.includes('\n')
      ? ` ${name}${JSON.stringify(value)}`
      : `\n${name}${JSON.stringify(value, null, indentUnit)}`.replaceAll('\n', parentLinePrefix + indentUnit);

  if (!last) return spliceText(text, offset, offset, parentText.includes('\n') ? entry : entry + parentLinePrefix);
  if (findTrailingComma(text, last) !== undefined) return spliceText(text, offset, offset, `${entry},`);
  return spliceText(spliceText(text, offset, offset, entry), getNodeEnd(last), getNodeEnd(last), ',');
}

/** Sets the value at `path`, creating missing ancestors. An index past the end of an array appends. */
export function setJsonValue(source: string, path: JSONPath, value: unknown): string {
  const text = findNode(source, []) ? source : `${source}${/[^\n]$/.test(source) ? '\n' : ''}{}\n`;
  const [existing, key] = [findNode(text, path), path.at(-1)];
  if (existing) return spliceText(text, existing.offset, getNodeEnd(existing), JSON.stringify(value));
  const parent = findNode(text, path.slice(0, -1));
  if (key === undefined) return text;
  if (!parent) return setJsonValue(text, path.slice(0, -1), typeof key === 'number' ? [value] : { [key]: value });
  const expectedType = typeof key === 'number' ? 'array' : 'object';
  if (parent.type !== expectedType) throw new TypeError(`"${path.slice(0, -1).join('.')}" is not an ${expectedType}`);
  return appendEntry(text, parent, key, value);
}

export function removeJsonValue(text: string, path: JSONPath): string {
  const value = findNode(text, path);
  const entry = value?.parent?.type === 'property' ? value.parent : value;
  const siblings = entry?.parent?.children;
  if (!entry || !siblings) return text;
  const previous = siblings[siblings.indexOf(entry) - 1];
  const [trailingComma, leadingComma] = [findTrailingComma(text, entry), previous && findTrailingComma(text, previous)];

  let edited = trailingComma === undefined ? text : spliceText(text, trailingComma, trailingComma + 1);
  // The line break before the entry may terminate a comment, so it is removed only if another line break follows.
  const startsLine = text.slice(findWhitespaceStart(text, entry.offset), entry.offset).includes('\n');
  const keepsWhitespace = startsLine && !/^[ \t]*\r?\n/.test(edited.slice(getNodeEnd(entry)));
  edited = spliceText(
    edited,
    keepsWhitespace ? entry.offset : findWhitespaceStart(text, entry.offset),
    getNodeEnd(entry),
  );
  if (trailingComma === undefined && leadingComma !== undefined)
    edited = spliceText(edited, leadingComma, leadingComma + 1);

  const parent = isEmptyContainer(edited, path.slice(0, -1)) && findNode(edited, path.slice(0, -1));
  return parent ? spliceText(edited, parent.offset + 1, getNodeEnd(parent) - 1) : edited;
}
