// Omits function bodies from source code. It runs only on request, and loads the parser lazily.
import { getErrorMessage } from '../../util/user-error.ts';
import { assertString, EngineError } from '../engine-error.ts';
import { estimateTokens } from '../estimate-tokens.ts';
import { formatLineRange, formatOmissionMarker, isCompressed } from '../render/markers.ts';
import type { Compressed } from '../types.ts';
import { LANGUAGES } from './languages.ts';

const MIN_BODY_LINES = 3;
const DETECTION_SAMPLE_CHARS = 20_000;

export interface OutlineOptions {
  /**
   * A language name or file extension. If neither this nor `path` identifies a language, the grammar that parses best
   * is used.
   */
  language?: string;
  /** The file's path, whose extension identifies the language. The file is not read. */
  path?: string;
  /** The first line of the output, which says how to retrieve the original. */
  marker?: string;
}

const findGrammarByName = (name = '') =>
  Object.entries(LANGUAGES).find(([grammar, aliases]) => [grammar, ...aliases].includes(name.toLowerCase()))?.[0];

async function findFunctionBodies(text: string, grammar: string) {
  try {
    return await (await import('./find-function-bodies.ts')).findFunctionBodies(text, grammar);
  } catch (cause) {
    throw new EngineError('parser_failed', 'text', `The ${grammar} parser failed: ${getErrorMessage(cause)}`, {
      cause,
    });
  }
}

async function detectGrammar(text: string): Promise<string> {
  const sample = text.slice(0, DETECTION_SAMPLE_CHARS);
  let best = { grammar: '', score: -1 };
  for (const grammar of Object.keys(LANGUAGES)) {
    const { bodies, unparsedChars } = await findFunctionBodies(sample, grammar);
    if (unparsedChars === 0 && bodies.length > 0) return grammar;
    const score = bodies.length / (1 + unparsedChars / 1000);
    if (score > best.score) best = { grammar, score };
  }
  return best.grammar;
}

/**
 * Replaces function bodies with omission markers that give their line ranges.
 *
 * @param text - The source code.
 * @param options - The language, and the marker to put on the first line.
 * @returns The outline, or `text` itself if the outline would save 10% of the tokens or less.
 * @throws {EngineError} `invalid_argument` if `text` is not a string; `unsupported_language` if `options.language` has
 *   no grammar; `parser_failed` if the parser cannot be loaded or run.
 */
export async function outlineCode(text: string, { language, path, marker }: OutlineOptions = {}): Promise<Compressed> {
  assertString(text, 'text');
  if (language !== undefined && !findGrammarByName(language)) {
    throw new EngineError(
      'unsupported_language',
      'options.language',
      `Unsupported outline language "${language}". Use one of: ${Object.keys(LANGUAGES).join(', ')}.`,
    );
  }
  const tokensBefore = estimateTokens(text);
  const passthroughResult = {
    text,
    format: 'code',
    transforms: [],
    lossy: false,
    tokensBefore,
    tokensAfter: tokensBefore,
  };
  if (isCompressed(text)) return passthroughResult;

  const grammar = findGrammarByName(language ?? path?.split('.').at(-1)) ?? (await detectGrammar(text));
  const lines = text.split('\n');
  const parts = marker ? [marker] : [];
  let nextLineIndex = 0;
  for (const { start, end } of (await findFunctionBodies(text, grammar)).bodies) {
    if (end - start < MIN_BODY_LINES) continue;
    const indent = /^[ \t]*/.exec(lines.slice(start, end).find((line) => line.trim()) ?? '')?.[0];
    parts.push(
      lines.slice(nextLineIndex, start).join('\n'),
      indent + formatOmissionMarker(end - start, 'line', formatLineRange(1, start, end)),
    );
    nextLineIndex = end;
  }
  const outline = [...parts, ...lines.slice(nextLineIndex)].join('\n');
  const tokensAfter = estimateTokens(outline);
  return nextLineIndex > 0 && tokensAfter < tokensBefore * 0.9
    ? { ...passthroughResult, text: outline, transforms: ['outline'], lossy: true, tokensAfter }
    : passthroughResult;
}
