// Text that is mostly one quoted string, as in a Python repr or JSON that an agent truncated. The string is unescaped.
import type { Format, RenderContext } from '../format.ts';
import { findStringEnd } from '../json/parse-json.ts';

const MIN_CHARS = 300;
const MIN_STRING_RATIO = 0.6;
const MAX_HEAD_CHARS = 600;
const STRING_START = /(?:=|": ?|': )['"]/g;
const ESCAPE = /\\(?:u(?i:d[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|[\da-f]{4})|x[\da-fA-F]{2}|.)/g;
/** An escape that stands for a character. Any other, such as one that the agent truncated, has no meaning to lose. */
const CHARACTER_ESCAPE = /^\\[\dA-Za-z]/;
const SIMPLE_ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r', '"': '"', "'": "'", '\\': '\\', '/': '/' };

/**
 * Lone surrogates and control characters other than ESC are not decoded. Neither is `\\x80` or above, which in a byte
 * string is part of a character.
 */
function decodeEscapeSequence(sequence: string): string {
  if (sequence.length === 2) return SIMPLE_ESCAPES[sequence[1] as string] ?? sequence;
  const isByte = sequence[1] === 'x';
  const text: string = JSON.parse(`"${isByte ? sequence.replace('x', 'u00') : sequence}"`);
  return (text === '\x1b' || text >= ' ') && text.isWellFormed() && !(isByte && text > '~') ? text : sequence;
}

/** Returns true if an escape that stays encoded could not be told from a backslash that was decoded. */
function isDecodingAmbiguous(content: string): boolean {
  const sequences = new Set(content.match(ESCAPE));
  return (
    sequences.has('\\\\') &&
    sequences
      .values()
      .some((sequence) => CHARACTER_ESCAPE.test(sequence) && decodeEscapeSequence(sequence) === sequence)
  );
}

export function findDominantString(text: string): { start: number; end: number } | undefined {
  for (const { index, 0: opening } of text.slice(0, MAX_HEAD_CHARS).matchAll(STRING_START)) {
    const start = index + opening.length;
    const stringEndOffset = findStringEnd(text, start - 1);
    const end = stringEndOffset < 0 ? text.length : stringEndOffset - 1;
    if (end - start < text.length * MIN_STRING_RATIO) continue;
    const content = text.slice(start, end);
    return content.includes('\\n') && !content.includes('\n') ? { start, end } : undefined;
  }
  return undefined;
}

export const escapedFormat: Format = {
  name: 'escaped',
  requiredTransform: 'unescape',
  parse({ text }) {
    const range = text.length >= MIN_CHARS ? findDominantString(text) : undefined;
    if (!range) return undefined;
    const escapedContent = text.slice(range.start, range.end);
    if (isDecodingAmbiguous(escapedContent)) return {};
    const renderUnescaped = (context: RenderContext) => {
      context.recordTransform('unescape', 'string unescaped');
      const content = escapedContent.replace(ESCAPE, decodeEscapeSequence);
      return text.slice(0, range.start) + context.compressNested(content) + text.slice(range.end);
    };
    return { compressLossless: renderUnescaped, compressLossy: renderUnescaped };
  },
};
