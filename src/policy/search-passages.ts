// Finds the lines of a text that best match a query. Terms are weighted by IDF, and the exact phrase wins outright.
import { computeIdf } from '../util/compute-idf.ts';

/** A few matches get their neighbouring lines. For more, that would multiply the size of the response. */
const MAX_MATCHES_WITH_CONTEXT = 3;
const CONTEXT_LINES = 2;
/** A match needs this fraction of the best score, so that lines with only the query's common words are left out. */
const MIN_SCORE_RATIO = 0.6;
const MAX_TERMS = 32;
/** A line longer than `LONG_LINE_CHARS`, such as minified JSON, is searched in segments. */
const SEGMENT_PATTERN = /.{1,400}(?:[,;>\s]|$)|.{1,400}/gsu;
const LONG_LINE_CHARS = 1000;
const TERM_PATTERN = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]{1,2}|[\p{L}\p{N}_]+/gu;

interface Segment {
  line: number;
  text: string;
  score: number;
}

function scoreSegments(original: string, query: string): Segment[] {
  const segments = original.split('\n').flatMap((line, index) => {
    const texts = line.length > LONG_LINE_CHARS ? (line.match(SEGMENT_PATTERN) ?? []) : [line];
    return texts.map((text) => ({ line: index + 1, text, score: 0 }));
  });
  const phrase = query.trim().toLowerCase();
  const lowercaseTexts = segments.map(({ text }) => text.toLowerCase());
  const hasPhrase = lowercaseTexts.some((text) => text.includes(phrase));
  for (const term of hasPhrase ? [phrase] : [...new Set(phrase.match(TERM_PATTERN))].slice(0, MAX_TERMS)) {
    const matchingSegments = segments.filter((_, index) => lowercaseTexts[index]?.includes(term));
    const weight = computeIdf(matchingSegments.length, segments.length);
    for (const segment of matchingSegments) segment.score += weight;
  }
  return segments;
}

export function searchPassages(original: string, query: string, maxBytes: number): string {
  const segments = scoreSegments(original, query);
  const getScore = (index: number) => segments[index]?.score ?? 0;
  const candidates = [...segments.keys()]
    .filter((index) => getScore(index) > 0)
    .sort((a, b) => getScore(b) - getScore(a));
  const hits = candidates.filter((index) => getScore(index) >= MIN_SCORE_RATIO * getScore(candidates[0] ?? 0));
  const lineCount = segments.at(-1)?.line ?? 0;
  if (hits.length === 0)
    return `[caveman: none of the ${lineCount} lines has a word of the query; try other words or lines]`;

  const selectedIndexes = new Set<number>();
  // 10% is reserved for the header.
  let remainingBytes = maxBytes * 0.9;
  const contextSize = hits.length <= MAX_MATCHES_WITH_CONTEXT ? CONTEXT_LINES : 0;
  for (const hit of hits) {
    const contextIndexes = Array.from({ length: 2 * contextSize + 1 }, (_, offset) => hit - contextSize + offset);
    const newIndexes = contextIndexes.filter((index) => segments[index] && !selectedIndexes.has(index));
    remainingBytes -= newIndexes.reduce(
      (sum, index) => sum + new TextEncoder().encode(segments[index]?.text).length + 10,
      0,
    );
    if (remainingBytes < 0 && selectedIndexes.size > 0) break;
    for (const index of newIndexes) selectedIndexes.add(index);
  }

  const body = [...selectedIndexes]
    .sort((a, b) => a - b)
    .map((index) => {
      const { line, text } = segments[index] as Segment;
      const isLineStart = segments[index - 1]?.line !== line;
      const start = isLineStart || !selectedIndexes.has(index - 1) ? `\n${line}\t${isLineStart ? '' : '…'}` : '';
      return start + text + (segments[index + 1]?.line === line && !selectedIndexes.has(index + 1) ? '…' : '');
    });
  const selectedHitCount = candidates.filter((index) => selectedIndexes.has(index)).length;
  return `[caveman: the best ${selectedHitCount} of ${candidates.length} matches in ${lineCount} lines, with line numbers]${body.join('')}`;
}
