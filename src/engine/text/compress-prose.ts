// Lossy compression of documents by section. Headings are kept as an outline, and passages relevant to the query are
// kept in full.
import type { RenderContext } from '../format.ts';
import { renderChunks } from '../render/render-chunks.ts';
import type { Chunk } from '../select/chunk.ts';
import { selectChunks } from '../select/select-chunks.ts';
import { findSplitOffset, truncateLine } from './truncate-line.ts';

const MAX_PASSAGE_CHARS = 900;
const MAX_OUTLINE_RATIO = 0.25;
/** A longer code block is treated as a source file rather than an example. */
const MAX_EXAMPLE_LINES = 60;
const FENCE = /^\s*(?:```|~~~)/;
const LIST_ITEM = /^\s{0,3}(?:[-*+•] |\d+[.)] |\|)|^ {2,8}--?[A-Za-z]/;
const UNDERLINE = /^(?:={3,}|-{3,}|~{3,})\s*$/;
const PLAIN_HEADING = /^(?:[A-Z][A-Z \d/&-]{2,50}|\d+(?:\.\d+)*\.? +[A-Z].{0,70}[^.,\s])\s*$/;

/** Returns the heading level of `lines[index]`, from 1 for a top-level heading, or 0 if it is not a heading. */
function getHeadingLevel(lines: string[], index: number): number {
  const line = lines[index] as string;
  if (line.length > 200) return 0;
  const hashCount = /^#{1,6}(?= )/.exec(line)?.[0].length;
  if (hashCount) return hashCount;
  if (lines[index - 1]?.trim()) return 0;
  if (UNDERLINE.test(lines[index + 1] ?? '')) return lines[index + 1]?.[0] === '=' ? 1 : 2;
  return PLAIN_HEADING.test(line) && (!/^\d/.test(line) || !lines[index + 1]?.trim()) ? 7 : 0;
}

/** Splits a passage that is too long for one chunk, such as a page on a single line, at sentence boundaries. */
function* splitLongPassage(chunk: Chunk): Generator<Chunk> {
  const { text } = chunk;
  if (chunk.isPinned || text.length <= MAX_PASSAGE_CHARS * 2 || chunk.end - chunk.start > 2) return yield chunk;
  for (let start = 0, end = 0; start < text.length; start = end) {
    const searchStart = start + MAX_PASSAGE_CHARS / 2;
    const sentenceEnd = text.slice(searchStart, searchStart + MAX_PASSAGE_CHARS).search(/(?<=[.!?] |[。！？])/);
    end = sentenceEnd > 0 ? searchStart + sentenceEnd : findSplitOffset(text, searchStart + MAX_PASSAGE_CHARS / 2);
    yield { ...chunk, text: text.slice(start, end), isPartial: true };
  }
}

function splitIntoPassages(lines: string[], protectedMask: Uint8Array): { chunks: Chunk[]; headings: Chunk[] } {
  const chunks: Chunk[] = [];
  const headings: Chunk[] = [];
  const openHeadings: { level: number; index: number }[] = [];
  for (let start = 0, end = 1; start < lines.length; start = end++) {
    const firstLine = lines[start] as string;
    const isFenced = FENCE.test(firstLine);
    const level = protectedMask[start] && firstLine[0] !== '#' ? 0 : getHeadingLevel(lines, start);
    let isPinned = !isFenced && !level && protectedMask[start] === 1;
    if (isFenced) {
      while (end < lines.length && !FENCE.test(lines[end++] as string));
      isPinned = end - start > MAX_EXAMPLE_LINES && protectedMask[(start + end) >> 1] === 1;
    } else if (level) end += Number(UNDERLINE.test(lines[end] ?? ''));
    else {
      for (let size = firstLine.length; size < MAX_PASSAGE_CHARS && end < lines.length; end++) {
        const line = lines[end] as string;
        if (!line.trim() || line[0] === '#' || LIST_ITEM.test(line) || FENCE.test(line)) break;
        size += line.length;
        isPinned ||= protectedMask[end] === 1;
      }
    }
    while (end < lines.length && !lines[end]?.trim()) end++;
    while (level && (openHeadings.at(-1)?.level ?? 0) >= level) openHeadings.pop();
    const text = lines.slice(start, end).join('\n');
    const chunk: Chunk = {
      text: isPinned ? text : text.trimEnd(),
      start,
      end,
      parentIndex: openHeadings.at(-1)?.index,
      isPinned,
    };
    if (level) openHeadings.push({ level, index: chunks.length });
    if (level) headings.push(chunk);
    for (const part of splitLongPassage(chunk)) chunks.push(part);
  }
  return { chunks, headings };
}

/** `queriedLines` has each of `lines` with what the query adds to it. */
export function compressProse(
  lines: string[],
  protectedMask: Uint8Array,
  context: RenderContext,
  budget: number,
  queriedLines?: string[],
): string {
  const { chunks, headings } = splitIntoPassages(lines, protectedMask);
  for (const chunk of chunks) {
    const { start, end, isPinned, isPartial } = chunk;
    const truncateBlobs = (text: string) => (isPinned ? text : truncateLine(text, Number.POSITIVE_INFINITY, context));
    chunk.text = truncateBlobs(chunk.text);
    if (queriedLines && !isPartial)
      chunk.renderForQuery = () => truncateBlobs(queriedLines.slice(start, end).join('\n').trimEnd());
  }
  const outlineChars = headings.reduce((sum, { text }) => sum + text.length + 20, 0);
  const includeOutline = outlineChars <= budget * MAX_OUTLINE_RATIO;
  if (includeOutline) for (const heading of headings) heading.isPinned = true;
  const selection = selectChunks(chunks, {
    budget: budget - (includeOutline ? outlineChars : 0),
    parsedQuery: context.parsedQuery,
    neighborDecay: 0.5,
    fillRatio: 0.35,
  });
  return renderChunks(chunks, selection, context).join('\n');
}
