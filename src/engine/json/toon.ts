// Converts between JSON text and TOON text. Number literals are preserved exactly and never converted to floats.
import { decode, encode, rawString } from '@toon-format/toon';
import { getErrorMessage } from '../../util/user-error.ts';
import { assertString, EngineError } from '../engine-error.ts';
import { isString, JSON_STRING, type JsonNode, parseJson } from './parse-json.ts';

const BOM = /^\uFEFF/;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?/.source;
const STRING_OR_NUMBER = new RegExp(`${JSON_STRING.source}|(?<![\\w.+-])${NUMBER}`, 'g');

function convertToPlainValue(node: JsonNode): unknown {
  const values = node.values?.map(convertToPlainValue);
  if (node.keys) return Object.fromEntries(node.keys.map((key, index) => [JSON.parse(key), values?.[index]]));
  return values ?? (isString(node) ? JSON.parse(node.text) : rawString(node.text));
}

export const encodeNodeAsToon = (node: JsonNode): string => encode(convertToPlainValue(node));

/**
 * Converts JSON to TOON. Number literals are preserved exactly.
 *
 * @param jsonText - One JSON value, as text.
 * @returns The TOON text.
 * @throws {EngineError} `invalid_argument` if `jsonText` is not a string; `invalid_json` if it is not JSON, has a
 *   duplicate key or is nested more than 100 levels deep.
 */
export function toonEncode(jsonText: string): string {
  assertString(jsonText, 'jsonText');
  const text = jsonText.replace(BOM, '');
  try {
    JSON.parse(text);
    const node = parseJson(text);
    if (!node) throw new Error('it has a duplicate key in one object, or is nested more than 100 levels deep');
    return encodeNodeAsToon(node);
  } catch (error) {
    throw new EngineError('invalid_json', 'jsonText', `Cannot encode this JSON as TOON: ${getErrorMessage(error)}`, {
      cause: error,
    });
  }
}

/**
 * Converts TOON to JSON. Number literals are preserved exactly.
 *
 * @param toonText - A TOON document.
 * @returns Minified JSON text.
 * @throws {EngineError} `invalid_argument` if `toonText` is not a string; `invalid_toon` if it cannot be decoded.
 */
export function toonDecode(toonText: string): string {
  assertString(toonText, 'toonText');
  const text = toonText.replace(BOM, '');
  // A number that a float cannot round-trip is decoded as a string, prefixed with a random tag that does not occur in
  // the text.
  const tag = `exact${crypto.randomUUID().replaceAll('-', '')}`;
  const tagInexactNumber = (token: string) =>
    token[0] === '"' || String(Number(token)) === token ? token : tag + token;
  const tagged = text
    .split('\n')
    .map((line) => line.replace(STRING_OR_NUMBER, tagInexactNumber))
    .join('\n');
  try {
    return JSON.stringify(decode(tagged))
      .replace(new RegExp(`(?<!\\\\)"${tag}(${NUMBER})"(?!:)`, 'g'), '$1')
      .replaceAll(tag, '');
  } catch (error) {
    const message = `Cannot decode this TOON: ${getErrorMessage(error).replaceAll(tag, '')}`;
    throw new EngineError('invalid_toon', 'toonText', message, { cause: error });
  }
}
