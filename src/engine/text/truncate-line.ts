import type { RenderContext } from '../format.ts';
import { formatOmissionMarker } from '../render/markers.ts';
import type { Chunk } from '../select/chunk.ts';
import { foldCase } from '../select/parse-query.ts';

const MIN_TRUNCATED_CHARS = 200;
const WINDOW_CHARS = 160;
/** A shorter omission saves less than its marker costs. */
const MIN_OMISSION_CHARS = 80;
const BLOB_PREFIX_CHARS = 32;
const BLOB = /(?<![\w+/=-])[\w+/=-]{200}[\w+/=-]*/g;
const FAILURE_WORDS = ['error', 'fail', 'exception', 'fatal'];
const WORD_SEARCH_CHARS = 24;

/** Returns the nearest offset at or before `offset` that splits no surrogate pair and, if possible, no word. */
export function findSplitOffset(text: string, offset: number): number {
  if (offset <= 0 || offset >= text.length) return Math.max(0, Math.min(offset, text.length));
  const searchStart = Math.max(0, offset - WORD_SEARCH_CHARS);
  const spaceIndex = text.slice(searchStart, offset).lastIndexOf(' ');
  if (spaceIndex >= 0) return searchStart + spaceIndex + 1;
  return (text.codePointAt(offset - 1) as number) > 0xffff ? offset - 1 : offset;
}

function keepWindows(text: string, maxChars: number, queryStems: string[]): string {
  const lowerCaseText = foldCase(text);
  const windows: [number, number][] = [
    [0, maxChars * 0.5],
    [text.length - maxChars * 0.2, text.length],
  ];
  // Failure words and query terms have separate limits, so that a query displaces no window.
  for (const words of [FAILURE_WORDS, queryStems]) {
    const offsets = words
      .values()
      .map((word) => lowerCaseText.indexOf(word, maxChars * 0.5))
      .filter((offset) => offset >= 0)
      .take(Math.min(words.length, Math.ceil((maxChars * 0.5) / WINDOW_CHARS)));
    for (const offset of offsets) windows.push([offset - WINDOW_CHARS / 2, offset + WINDOW_CHARS]);
  }
  let truncated = '';
  let consumedOffset = 0;
  for (const [from, to] of windows.sort((a, b) => a[0] - b[0])) {
    const [start, end] = [findSplitOffset(text, Math.floor(from)), findSplitOffset(text, Math.ceil(to))];
    if (start - consumedOffset >= MIN_OMISSION_CHARS) {
      truncated += formatOmissionMarker(start - consumedOffset, 'char');
      consumedOffset = start;
    }
    if (end > consumedOffset) truncated += text.slice(consumedOffset, end);
    consumedOffset = Math.max(consumedOffset, end);
  }
  return truncated;
}

/**
 * Truncates encoded blobs, then keeps about `maxChars` characters: both ends, and windows around query terms and
 * failure words.
 */
export function truncateLine(text: string, maxChars: number, context: RenderContext): string {
  if (text.length < MIN_TRUNCATED_CHARS || !context.isTransformEnabled('clip')) return text;
  let truncated = text.replace(BLOB, (blob) =>
    blob.split('/').length > blob.length / 20
      ? blob
      : blob.slice(0, BLOB_PREFIX_CHARS) + formatOmissionMarker(blob.length - BLOB_PREFIX_CHARS, 'char'),
  );
  if (truncated.length > maxChars + MIN_OMISSION_CHARS) {
    truncated = keepWindows(
      text,
      maxChars,
      context.parsedQuery.terms.map(({ stem }) => stem),
    );
  }
  if (truncated !== text) context.recordTransform('clip');
  return truncated;
}

/** Applies `truncateLine` to each line of `chunk`. The windows around query terms are added by `renderForQuery`. */
export function truncateChunk(chunk: Chunk, maxChars: number, context: RenderContext): void {
  if (chunk.text.length < MIN_TRUNCATED_CHARS) return;
  const lines = chunk.text.split('\n');
  const renderLines = (lineContext: RenderContext) =>
    lines.map((line) => truncateLine(line, maxChars, lineContext)).join('\n');
  const text = renderLines(context.withoutQuery());
  if (text !== chunk.text) chunk.renderForQuery = () => renderLines(context);
  chunk.text = text;
}
