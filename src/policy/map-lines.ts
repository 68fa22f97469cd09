// Expresses what compression and deduplication removed as line ranges of the original.
import { stripAnsiCodes } from '../engine/text/strip-ansi-codes.ts';
import type { Compressed, LineRange } from '../engine/types.ts';
import type { LineMap } from '../store/annotations.ts';
import { LINE_NUMBERS_TRANSFORM } from './compress-tool-result.ts';

/** Bounds the search for a run in a text whose lines repeat. */
const MAX_COMPARISONS_PER_LINE = 8;

export interface LineTrace {
  compressed: Compressed;
  deduplicatedText: string;
  /** Lines of `compressed.text`. Undefined if a comparison with an earlier run of the call replaced that text. */
  referencedLines: LineRange[] | undefined;
}

/** Finds `ranges` of `compressed.text` in `original`, in order. A transform may have removed the start of each line. */
function locateRanges(ranges: LineRange[], { text, transforms, omissions }: Compressed, original: string): LineRange[] {
  if (ranges.length === 0 || transforms.every((name) => name === LINE_NUMBERS_TRANSFORM)) return ranges;
  const compressedLines = text.split('\n');
  const originalLines: (string | undefined)[] = stripAnsiCodes(original).split('\n');
  for (const range of omissions?.lines ?? []) originalLines.fill(undefined, ...range);
  let [cursor, remainingComparisons] = [0, MAX_COMPARISONS_PER_LINE * originalLines.length];
  return ranges.flatMap(([start, end]): LineRange[] => {
    const run = compressedLines.slice(start, end).map((line) => line.trimStart());
    for (let index = cursor; index < originalLines.length && remainingComparisons > 0; index++) {
      if (!run.every((line, offset) => remainingComparisons-- && originalLines[index + offset]?.endsWith(line)))
        continue;
      cursor = index + run.length;
      return [[index, cursor]];
    }
    return [];
  });
}

/** Removes from `omitted` the lines that the hunks of a comparison in `text` show. */
function excludeShownLines(omitted: LineRange[], text: string): LineRange[] {
  let ranges = omitted;
  for (const [, firstLine, hunk = ''] of text.matchAll(/^@@ L(\d+)((?:\n[-+ ][^\n]*)*)/gm)) {
    const hunkStart = Number(firstLine) - 1;
    const hunkEnd = hunkStart + hunk.split(/\n[+ ]/).length - 1;
    ranges = ranges
      .flatMap(([start, end]): LineRange[] => [
        [start, Math.min(end, hunkStart)],
        [Math.max(start, hunkEnd), end],
      ])
      .filter(([start, end]) => start < end);
  }
  return ranges;
}

export function createLineMap({ compressed, deduplicatedText, referencedLines }: LineTrace, original: string): LineMap {
  const { lines: omitted = [], hasUnlocated: hasUnlocatedOmissions = false } = compressed.omissions ?? {};
  const referenced = locateRanges(referencedLines ?? [], compressed, original);
  const hasUnlocatedReferences = referencedLines
    ? referenced.length < referencedLines.length
    : deduplicatedText.length < compressed.text.length;
  return {
    omitted: referencedLines ? omitted : excludeShownLines(omitted, deduplicatedText),
    referenced,
    hasUnlocatedOmissions,
    hasUnlocatedReferences,
  };
}
