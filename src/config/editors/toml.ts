// Parses TOML, and replaces entire tables in it. Adding a table and removing it restores the original text.
import { isDeepStrictEqual } from 'node:util';
import { parse, patch } from '@decimalturn/toml-patch';
import { isRecord, type JsonObject } from '../../util/is-record.ts';
import { UserError } from '../../util/user-error.ts';
import { getRecordAt, getValueAt } from './values.ts';

const TABLE_HEADER = /^[ \t]*\[.*\][ \t]*(?:#.*)?\r?$/gm;
/** Comments and blank lines at the end of a table belong to the next table. */
const TRAILING_TRIVIA = /(?<=\n)(?:[ \t]*(?:#.*)?\r?(?:\n|$))*$/;

const quoteString = (text: string) => JSON.stringify(text).replaceAll('\x7f', '\\u007f');
const formatKey = (key: string) => (/^[\w-]+$/.test(key) ? key : quoteString(key));
const formatKeyValuePairs = (table: JsonObject) =>
  Object.entries(table).flatMap(([key, value]) =>
    value === undefined ? [] : `${formatKey(key)} = ${formatInlineToml(value)}`,
  );

export function formatInlineToml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(formatInlineToml).join(', ')}]`;
  if (typeof value === 'string') return quoteString(value);
  return isRecord(value) ? `{ ${formatKeyValuePairs(value).join(', ')} }` : String(value);
}

export function tryParseToml(text: string): JsonObject | undefined {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

export function parseToml(text: string, sourceName: string): JsonObject {
  const value = tryParseToml(text);
  // The parser's error message is discarded because it quotes the file, which may contain a secret.
  if (!value) throw new UserError(`${sourceName} is not valid TOML. Fix the syntax error and retry.`);
  return value;
}

/** Removes empty tables recursively, because they carry no settings. */
function pruneEmptyTables(value: unknown): unknown {
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, child]) => [key, pruneEmptyTables(child)]);
  const nonEmptyEntries = entries.filter(([, child]) => child !== undefined);
  return nonEmptyEntries.length > 0 ? Object.fromEntries(nonEmptyEntries) : undefined;
}

function replaceTable(document: JsonObject, [key = '', ...rest]: string[], table: JsonObject | undefined): JsonObject {
  const { [key]: _replaced, ...others } = document;
  const value = rest.length > 0 ? replaceTable(getRecordAt(document, key), rest, table) : table;
  return pruneEmptyTables(value) ? { ...document, [key]: value } : others;
}

function removeSections(text: string, path: string[]): string {
  const headers = [...text.matchAll(TABLE_HEADER)];
  return headers.reduceRight((edited, header, index) => {
    if (getValueAt(tryParseToml(header[0].trim()), ...path) === undefined) return edited;
    const section = text.slice(header.index, headers[index + 1]?.index).replace(TRAILING_TRIVIA, '');
    const [before, after] = [edited.slice(0, header.index), edited.slice(header.index + section.length)];
    const separator = section.endsWith('\n') ? /(?<=\n)\r?\n$/ : /(?:\r?\n){1,2}$/;
    return before ? before.replace(separator, '') + after : after.replace(/^\r?\n/, '');
  }, text);
}

/** Sets the table at `path`, or removes it if `table` is undefined. `text` must be valid TOML. */
export function setTomlTable(text: string, path: string[], table: JsonObject | undefined): string {
  const document = tryParseToml(text) ?? {};
  if (isDeepStrictEqual(pruneEmptyTables(getValueAt(document, ...path)), pruneEmptyTables(table))) return text;
  const expectedDocument = replaceTable(document, path, table);
  const remainingText = removeSections(text, path);
  // Preserve the presence or absence of a final line break.
  const [separator, terminator] = !remainingText
    ? ['', '\n']
    : remainingText.endsWith('\n')
      ? ['\n', '\n']
      : ['\n\n', ''];
  const section = table
    ? `${separator}[${path.map(formatKey).join('.')}]\n${formatKeyValuePairs(table).join('\n')}${terminator}`
    : '';
  const edited = remainingText + (text.includes('\r\n') ? section.replaceAll('\n', '\r\n') : section);
  const result = tryParseToml(edited);
  // Inline tables and dotted keys have no sections to add or remove, so those documents are patched instead.
  return result && isDeepStrictEqual(pruneEmptyTables(result), pruneEmptyTables(expectedDocument))
    ? edited
    : patch(text, expectedDocument);
}
