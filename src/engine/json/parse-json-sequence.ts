// Parses a sequence of JSON values, as in NDJSON or `jq` output, interleaved with a small amount of other text.
import { type JsonNode, parseJson } from './parse-json.ts';

export const JSON_START = /^\s*(?:\{\s*["}]|\[\s*(?:[[{"\]]|-?\d[\d.]*\s*,))/;
/** A possible boundary between values. Pretty-printed JSON has only its outer brackets in the first column. */
const VALUE_BOUNDARY = /\n(?=[^\s}\]"])|(?<=\})(?=\{")|(?<=^[}\]])\n/m;
const MIN_JSON_RATIO = 0.7;
const MAX_TEXT_SEGMENTS = 40;
const MIN_ARRAY_LENGTH = 3;

export type JsonSegment = JsonNode | string;

/**
 * Merges adjacent values into one array, so that they can be encoded as records. Returns undefined if too much of
 * `text` is not JSON.
 */
export function parseJsonSequence(text: string): JsonSegment[] | undefined {
  const parts = text.split(VALUE_BOUNDARY);
  const isOneValuePerLine =
    parts.reduce((sum, part) => sum + part.length + 1, -1) === text.length &&
    !parts.some((part) => part.includes('\n'));
  const runs: ({ values: JsonNode[]; startLineIndex: number } | string)[] = [];
  let [textChars, textSegmentCount] = [0, 0];
  for (const [startLineIndex, part] of parts.entries()) {
    const node = JSON_START.test(part) ? parseJson(part) : undefined;
    const lastRun = runs.at(-1);
    if (node && typeof lastRun === 'object') lastRun.values.push(node);
    else runs.push(node ? { values: [node], startLineIndex } : part);
    if (node) continue;
    textChars += part.length;
    if (++textSegmentCount > MAX_TEXT_SEGMENTS || textChars > text.length * (1 - MIN_JSON_RATIO)) return undefined;
  }
  return runs.flatMap((run): JsonSegment | JsonSegment[] => {
    if (typeof run === 'string') return run;
    const { values, startLineIndex } = run;
    if (values.length < MIN_ARRAY_LENGTH) return values;
    return {
      text: `[${values.map((node) => node.text).join(',')}]`,
      values,
      startLineIndex: isOneValuePerLine ? startLineIndex : undefined,
    };
  });
}
