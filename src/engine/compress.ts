import { assertString, EngineError } from './engine-error.ts';
import { estimateTokens } from './estimate-tokens.ts';
import type { Format } from './format.ts';
import { FORMATS } from './formats/index.ts';
import { isCompressed } from './render/markers.ts';
import { type PipelineOptions, type PipelineResult, runPipeline } from './run-pipeline.ts';
import { type ParsedQuery, parseQuery } from './select/parse-query.ts';
import { TRANSFORM_NAMES } from './transforms.ts';
import type { Compressed, CompressOptions } from './types.ts';

/** Every name that `options.disabled` accepts: the transform names, then the format names. */
export const TRANSFORMS: readonly string[] = [...TRANSFORM_NAMES, ...FORMATS.map(({ name }) => name)];

function getFormatByName(type: string): Format {
  const format = FORMATS.find(({ name }) => name === type);
  if (format) return format;
  throw new EngineError(
    'unknown_type',
    'options.type',
    `Unknown type "${type}". Use one of: ${FORMATS.map(({ name }) => name).join(', ')}.`,
  );
}

function tryRunPipeline(text: string, options: PipelineOptions): PipelineResult | undefined {
  try {
    return isCompressed(text) ? undefined : runPipeline(text, options);
  } catch (error) {
    // A RangeError means that `text` exceeded a runtime limit on stack, string or regex size. It passes through
    // unmodified.
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/**
 * Compresses a tool's output. Deterministic: the same `text` and `options` always give the same result.
 *
 * @param text - The tool's output.
 * @param options - The query that guides selection, and the transforms that may apply.
 * @returns The compressed text and its estimated token counts. The original is not stored: keep it if `lossy` is true.
 * @throws {EngineError} `invalid_argument` if `text` is not a string; `unknown_type` if `options.type` is not a format
 *   name.
 */
export function compress(text: string, options: CompressOptions = {}): Compressed {
  assertString(text, 'text');
  const { query, marker, type } = options;
  const disabled = new Set(options.disabled);
  let parsedQuery: ParsedQuery | undefined;
  const result = tryRunPipeline(text, {
    lossy: options.lossy !== false && !disabled.has('select'),
    disabled,
    dataFile: options.dataFile === true,
    callArguments: query?.call ?? '',
    getParsedQuery: () => (parsedQuery ??= parseQuery(query)),
    markerTokens: marker ? estimateTokens(marker) + 1 : 0,
    format: type === undefined ? undefined : getFormatByName(type),
    depth: 0,
  });
  const format = result?.format ?? 'text';
  const tokensBefore = result?.tokensBefore ?? estimateTokens(text);
  if (result && result.text !== text) {
    const lossy = result.transforms.has('select');
    const compressedText = lossy && marker ? `${marker}\n${result.text}` : result.text;
    const tokensAfter = estimateTokens(compressedText);
    const transforms = TRANSFORM_NAMES.filter((transform) => result.transforms.has(transform));
    const compressed = { text: compressedText, format, transforms, lossy, tokensBefore, tokensAfter };
    if (tokensAfter < tokensBefore) return lossy ? { ...compressed, omissions: result.omissions } : compressed;
  }
  return { text, format, transforms: [], lossy: false, tokensBefore, tokensAfter: tokensBefore };
}
