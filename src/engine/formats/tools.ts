// A catalog of tool definitions; never auto-detected. Names, types, enums, defaults and required fields are preserved.
import { assertString, EngineError } from '../engine-error.ts';
import type { Format } from '../format.ts';
import { isString, type JsonNode, parseJson, printObject, stripQuotes } from '../json/parse-json.ts';
import { formatOmissionMarker } from '../render/markers.ts';

const ANNOTATION_KEYWORDS = new Set(['title', 'examples', 'example', '$schema', '$comment']);
/**
 * Keywords whose keys are user-defined names, and keywords whose values are data. Their keys are never treated as
 * annotations.
 */
const NAME_MAP_KEYWORDS = new Set(['properties', 'patternProperties', '$defs', 'definitions', 'dependentSchemas']);
const DATA_KEYWORDS = new Set(['enum', 'const', 'default', 'required', 'dependentRequired']);
const SENTENCE_END = /(?<=[.!?])(?<!\b(?:e\.g|i\.e|etc|vs)\.)\s+|(?<=。)|\n+/;
const CONSTRAINT =
  /\b(?:must|never|only|required?|cannot|not|don't|default|max(?:imum)?|min(?:imum)?|at (?:most|least)|format)\b/i;
const MIN_OMISSION_CHARS = 40;

/** Keeps the first sentence and every sentence that states a constraint. */
function compressDescription(node: JsonNode): string {
  const description: string = JSON.parse(node.text);
  const sentences = description.split(SENTENCE_END).filter((sentence) => sentence.trim());
  const keptSentences = sentences.filter((sentence, index) => index === 0 || CONSTRAINT.test(sentence));
  const compressed = keptSentences.join(' ');
  if (keptSentences.length === sentences.length || description.length - compressed.length < MIN_OMISSION_CHARS)
    return node.text;
  return JSON.stringify(`${compressed} ${formatOmissionMarker(sentences.length - keptSentences.length, 'sentence')}`);
}

function compressSchema(node: JsonNode, hasUserDefinedKeys = false): string {
  const { keys, values } = node;
  if (!values) return node.text;
  if (!keys) return `[${values.map((value) => compressSchema(value)).join(',')}]`;
  const keptIndexes = [...keys.keys()].filter(
    (index) => hasUserDefinedKeys || !ANNOTATION_KEYWORDS.has(stripQuotes(keys[index] as string)),
  );
  const members = keptIndexes.map((index) => {
    const [key, value] = [stripQuotes(keys[index] as string), values[index] as JsonNode];
    if (hasUserDefinedKeys) return compressSchema(value);
    if (DATA_KEYWORDS.has(key)) return value.text;
    return key === 'description' && isString(value)
      ? compressDescription(value)
      : compressSchema(value, NAME_MAP_KEYWORDS.has(key));
  });
  return printObject(
    keptIndexes.map((index) => keys[index] as string),
    members,
  );
}

/**
 * Compresses a catalog of MCP, Anthropic, OpenAI or Gemini tool definitions.
 *
 * @param jsonText - The catalog, as JSON text.
 * @returns Minified JSON text with the same structure.
 * @throws {EngineError} `invalid_argument` if `jsonText` is not a string; `invalid_tool_catalog` if it is not a JSON
 *   array or object, or has a duplicate key.
 */
export function shrinkToolCatalog(jsonText: string): string {
  assertString(jsonText, 'jsonText');
  const node = parseJson(jsonText.replace(/^\uFEFF/, ''));
  if (!node?.values)
    throw new EngineError(
      'invalid_tool_catalog',
      'jsonText',
      'A tool catalog must be a JSON array or object with no duplicate keys.',
    );
  return compressSchema(node);
}

export const toolsFormat: Format = {
  name: 'tools',
  explicitOnly: true,
  parse({ text }) {
    const node = parseJson(text);
    if (!node?.values) return undefined;
    return {
      compressLossless(context) {
        context.recordTransform('minify');
        return node.text;
      },
      compressLossy(context) {
        context.recordTransform('minify');
        return compressSchema(node);
      },
    };
  },
};
