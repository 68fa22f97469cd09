// One JSON value or a sequence of values, as in NDJSON, optionally surrounded by a few lines of other text.

import { deduplicateJsonValues } from '../dedup/deduplicate-json-values.ts';
import { estimateTokens } from '../estimate-tokens.ts';
import type { Format, ParsedDocument, RenderContext } from '../format.ts';
import { compressJsonLossless } from '../json/compress-json-lossless.ts';
import { compressJsonLossy } from '../json/compress-json-lossy.ts';
import { createLineLocator, type LineLocator } from '../json/create-line-locator.ts';
import { isObject, JSON_STRING, type JsonNode, parseJson } from '../json/parse-json.ts';
import { JSON_START, type JsonSegment, parseJsonSequence } from '../json/parse-json-sequence.ts';
import { isRecordArray, RESERVED_KEY } from '../json/records.ts';
import { encodeNodeAsToon } from '../json/toon.ts';
import { containsCode } from '../protect/contains-code.ts';
import { getLinePrefix } from '../source-text.ts';
import { findDominantString } from './escaped.ts';

const MAX_TOON_CHARS = 100_000;
/** The closing quote is optional, because the text may be truncated inside a string. */
const STRING_OR_WHITESPACE = new RegExp(String.raw`(${JSON_STRING.source}?)|(?<=[,:{[])\s+|\n[ \t]*(?=[}\]])`, 'g');
const MIN_UNESCAPE_CHARS = 1000;
/**
 * Code is always unescaped, because the agent will quote it. Other text must save this fraction, because the output is
 * no longer valid JSON.
 */
const MIN_UNESCAPE_SAVING_RATIO = 0.15;

const isFlatTable = ({ keys, values = [] }: JsonNode): boolean =>
  keys
    ? values.some(isFlatTable) && values.every((value) => !value.values || (!isObject(value) && isFlatTable(value)))
    : isRecordArray(values) && values.every((item) => item.values.every((value) => !value.values));

function encodeAsToonIfSmaller(node: JsonNode, json: string, context: RenderContext): string {
  if (
    !context.isTransformEnabled('toon') ||
    node.text.length > MAX_TOON_CHARS ||
    !isFlatTable(node) ||
    /\\ud[89a-f]/i.test(node.text)
  )
    return json;
  if (!node.text.isWellFormed()) return json;
  const toon = encodeNodeAsToon(node);
  if (estimateTokens(toon) >= estimateTokens(json)) return json;
  context.recordTransform('toon', 'JSON as TOON');
  return toon;
}

function unescapeLongStrings(json: string, context: RenderContext): string {
  if (!context.isTransformEnabled('unescape') || json.length < MIN_UNESCAPE_CHARS || !json.includes('\\n')) return json;
  return json.replace(JSON_STRING, (string) => {
    if (string.length < MIN_UNESCAPE_CHARS || !string.includes('\\n')) return string;
    const text: string = JSON.parse(string);
    if (text.includes('"""') || !text.isWellFormed()) return string;
    if (
      !containsCode({ text: string }) &&
      estimateTokens(text) > estimateTokens(string) * (1 - MIN_UNESCAPE_SAVING_RATIO)
    )
      return string;
    context.recordTransform('unescape', 'long strings unescaped, between """ lines');
    return `"""\n${text}\n"""`;
  });
}

function createJsonDocument(segments: JsonSegment[], locateLines?: LineLocator): ParsedDocument {
  const jsonChars = segments.reduce((sum, segment) => sum + (typeof segment === 'string' ? 0 : segment.text.length), 0);
  const renderSegments = (context: RenderContext, printNode: (node: JsonNode) => string) => {
    context.recordTransform(
      'minify',
      segments.some((segment) => typeof segment !== 'string' && 'startLineIndex' in segment)
        ? 'JSON values in a row are shown as one list'
        : undefined,
    );
    return segments.map((segment) => (typeof segment === 'string' ? segment : printNode(segment))).join('\n');
  };
  return {
    compressLossless: (context) =>
      renderSegments(context, (node) => {
        const deferredTransforms: Parameters<RenderContext['recordTransform']>[] = [];
        const json = compressJsonLossless(deduplicateJsonValues(node, true, context), {
          ...context,
          recordTransform: (...args) => deferredTransforms.push(args),
        });
        const best =
          json === node.text || json.length > node.text.length / 2 ? encodeAsToonIfSmaller(node, json, context) : json;
        if (best !== json) return best;
        for (const args of deferredTransforms) context.recordTransform(...args);
        return unescapeLongStrings(json, context);
      }),
    compressLossy: (context, budget) =>
      renderSegments(context, (node) =>
        unescapeLongStrings(
          compressJsonLossy(
            deduplicateJsonValues(node, false, context),
            Object.assign(context, { locateLines }),
            (budget * node.text.length) / jsonChars,
          ),
          context,
        ),
      ),
  };
}

export const jsonFormat: Format = {
  name: 'json',
  requiredTransform: 'minify',
  tokenBudget: { ratio: 0.25, minTokens: 2200 },
  parse(source) {
    const { text } = source;
    const startsWithJson = JSON_START.test(getLinePrefix(text));
    if (!startsWithJson && !/\n(?:\{\s*"|\[\s*[{"])/.test(text.slice(0, 4000))) return undefined;
    const rootNode = startsWithJson ? parseJson(text) : undefined;
    const segments = rootNode ? [rootNode] : parseJsonSequence(text);
    if (segments)
      return RESERVED_KEY.test(text) ? {} : createJsonDocument(segments, rootNode && createLineLocator(text));
    if (
      !startsWithJson ||
      findDominantString(text) ||
      (source.getMatchRatio(/^\s*(?:"|[[\]{}],?$|-?[\d.]+,?$)/) < 0.9 && source.lines.length > 1)
    )
      return undefined;
    // Nested invalid JSON is a tool response that was truncated inside its envelope. Top-level invalid JSON passes
    // through, so that the model sees the error.
    if (!source.isNested) return {};
    return {
      compressLossless(context) {
        context.recordTransform('minify');
        return text.replace(STRING_OR_WHITESPACE, '$1');
      },
    };
  },
};
