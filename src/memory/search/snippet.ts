import { truncateEnd } from '../truncate.ts';

const MAX_SCANNED_CHARS = 20_000;
const HEADING_CHARS = 100;
const STEM_CHARS = 5;

/** Splits at line and sentence ends, so that a snippet never separates a statement from its negation. */
const SEGMENT_BOUNDARY = /(?<=\n|[.!?] |[。！？])/;

/** Returns true if the lower-case `text` contains the stem of every word in `term`. */
export const containsTermStems = (text: string, term: string): boolean =>
  term.split(' ').every((word) => text.includes(word.slice(0, Math.max(STEM_CHARS, word.length - 3))));

/**
 * Returns the part of `content` that matches the most `terms`, prefixed with the first segment, which identifies the
 * text.
 */
export function createSnippet(content: string, terms: string[], maxChars: number): string {
  if (content.length <= maxChars) return content;
  const segments = content.slice(0, MAX_SCANNED_CHARS).split(SEGMENT_BOUNDARY);
  const matchCounts = segments
    .map((segment) => segment.toLowerCase())
    .map((segment) => terms.filter((term) => containsTermStems(segment, term)).length);
  const bestIndex = matchCounts.indexOf(Math.max(...matchCounts));
  const start = segments.slice(0, bestIndex).join('').length;
  if (bestIndex === 0 || start + (segments[bestIndex] as string).length <= maxChars)
    return truncateEnd(content, maxChars);
  const heading = truncateEnd((segments[0] as string).trim(), HEADING_CHARS).replace(/ …$/, '');
  return `${heading} … ${truncateEnd(content.slice(start).trimStart(), maxChars - heading.length)}`;
}
