// A run of lines that an earlier text contains, and the back-reference that names it so that only one run fits.
import type { Listing } from '../line-numbers.ts';
import type { IndexedSource } from './line-index.ts';

/** A line that occurs more often than this in a source does not tell the model where to look. */
const MAX_ANCHOR_OCCURRENCES = 4;

export interface DuplicateRun {
  source: IndexedSource;
  /** A line's index in the source minus its index in the new text. */
  sourceOffset: number;
  firstIndex: number;
  lastIndex: number;
}

/** Returns true if every line in the source that could be taken for the line at `startIndex` starts the same run. */
function isUniqueStart({ source, sourceOffset, lastIndex }: DuplicateRun, startIndex: number): boolean {
  const sourceStart = startIndex + sourceOffset;
  const [anchor, lineNumber] = [source.contents[sourceStart] as string, source.lineNumbers[sourceStart]];
  let occurrenceCount = 0;
  for (const { contents, lineNumbers } of source.siblings) {
    for (let start = contents.indexOf(anchor); start >= 0; start = contents.indexOf(anchor, start + 1)) {
      if (lineNumber && lineNumbers[start] !== lineNumber) continue;
      if (++occurrenceCount > MAX_ANCHOR_OCCURRENCES) return false;
      for (let offset = 1; offset < lastIndex - startIndex; offset++)
        if (contents[start + offset] !== source.contents[sourceStart + offset]) return false;
    }
  }
  return true;
}

/**
 * Returns the index of the first line that identifies `run` in its source, or `run.lastIndex` if none does. Models
 * locate text by its content, so a range alone is not enough.
 */
export function findUniqueStart(run: DuplicateRun): number {
  let startIndex = run.firstIndex;
  while (startIndex < run.lastIndex && !isUniqueStart(run, startIndex)) startIndex++;
  return startIndex;
}

/** Formats the reference to the lines between the first and last line of `run`. */
export function formatBackReference(
  listing: Listing,
  { source, sourceOffset, firstIndex, lastIndex }: DuplicateRun,
  sourceDescription: string,
): string {
  const lineCount = lastIndex - firstIndex - 1;
  const formatRange = (numbers: number[], offset: number) => {
    const [from = 0, to = 0] = [numbers[firstIndex + 1 + offset], numbers[lastIndex - 1 + offset]];
    return from && to - from === lineCount - 1 ? `lines ${from}-${to}` : undefined;
  };
  const positionRange = formatRange(source.positions, sourceOffset);
  const sourceRange =
    formatRange(source.lineNumbers, sourceOffset) ??
    (positionRange ? `${source.name} ${positionRange}` : `in ${source.name}`);
  return `[caveman: ${formatRange(listing.lineNumbers, 0) ?? `${lineCount} lines`} same as ${sourceRange} of ${sourceDescription}]`;
}
