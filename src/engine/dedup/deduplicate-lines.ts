// Replaces runs of lines that the model has already received with a back-reference. The first and last line of each run
// are kept. Lines match only if they are equal, so a file never refers into a diff, whose lines have signs.
import { estimateTokens } from '../estimate-tokens.ts';
import type { Listing } from '../line-numbers.ts';
import type { LineRange } from '../types.ts';
import { type DuplicateRun, findUniqueStart, formatBackReference } from './duplicate-run.ts';
import {
  addLineToIndex,
  createLineIndex,
  type IndexedSource,
  type LineIndex,
  type LineLocation,
  MIN_ANCHOR_CHARS,
  parseComparableLines,
} from './line-index.ts';

/** A back-reference makes the model look up earlier text, so it must save this many tokens beyond its own size. */
const MIN_GAIN_TOKENS = 40;
/** Fewer lines are easier to read again than to look up. */
const MIN_REFERENCED_LINES = 4;
/** Only this many of a line's most recent locations are tried, which avoids quadratic time for very frequent lines. */
const MAX_LOCATIONS_PER_LINE = 6;
/** A sentinel for a line that the model does not receive. No real line can equal it. */
const OMITTED_LINE = '\n';
/** A sentinel for a line that differs from the original. No other line can equal it. */
const MODIFIED_LINE = '\n\n';
/** A line of this length, such as minified JSON, gets its own back-reference. Its prefix is kept. */
const LONG_LINE_CHARS = 600;
const LINE_START = /^.{60}/su;
/** The part of `LINE_START` that follows any line number. */
const LINE_START_CONTENT_CHARS = 48;

/** Caveman's markers are meaningful only at their own position, and an agent's reminders are meant to be read again. */
const NEVER_DEDUPLICATED = /^(?:\[caveman|\[… |<\/?system-reminder>)/;

const LOSSY_MARKER = /^\[caveman: shortened;/m;

/** Describes the location of the text with `id`, or returns undefined if the request no longer contains it. */
export type DescribeSource = (id: string) => string | undefined;

export interface DeduplicationResult {
  text: string;
  /** The ids of the earlier texts that `text` refers to. */
  referencedSourceIds: string[];
  /** The lines of the input that back-references replace. */
  referencedLines?: LineRange[];
  savedTokens: number;
}

function extendRun(
  listing: Listing,
  anchorIndex: number,
  minIndex: number,
  { source, line }: LineLocation,
): DuplicateRun {
  const { contents, lineNumbers } = listing;
  const [sourceOffset, number] = [line - anchorIndex, lineNumbers[anchorIndex] ?? 0];
  // Line numbers must be consecutive within a run; otherwise its range would not determine each line's number.
  const isPartOfRun = (index: number) =>
    contents[index] === source.contents[index + sourceOffset] &&
    (lineNumbers[index] ?? 0) === (number && number + index - anchorIndex) &&
    !NEVER_DEDUPLICATED.test(contents[index] as string);
  let [firstIndex, lastIndex] = [anchorIndex, anchorIndex];
  while (firstIndex > minIndex && isPartOfRun(firstIndex - 1)) firstIndex--;
  while (lastIndex + 1 < contents.length && isPartOfRun(lastIndex + 1)) lastIndex++;
  return { source, sourceOffset, firstIndex, lastIndex };
}

/** Returns true if the start of the line at `index`, which `run` covers, fits no other line of the source. */
function hasUniquePrefix({ source, sourceOffset }: DuplicateRun, index: number): boolean {
  const content = source.contents[index + sourceOffset] as string;
  const prefix = content.slice(0, LINE_START_CONTENT_CHARS);
  return source.siblings.every(({ contents }) =>
    contents.every((line) => line === content || !line.startsWith(prefix)),
  );
}

/**
 * Pass `original` if `text` is a lossy replacement. Only the lines that it kept verbatim are then compared, because two
 * originals may differ in what was omitted or summarized.
 */
export function deduplicateLines(
  text: string,
  lineIndex: LineIndex,
  describeSource: DescribeSource,
  original?: string,
): DeduplicationResult {
  // A hook's output is already lossy, and its original is not known here.
  if (original === undefined && LOSSY_MARKER.test(text)) return { text, referencedSourceIds: [], savedTokens: 0 };
  const lines = text.split('\n');
  const listing = parseComparableLines(text, lines);
  if (original !== undefined) {
    const originalLines = new Set(original.split('\n'));
    for (const [index, line] of lines.entries()) if (!originalLines.has(line)) listing.contents[index] = MODIFIED_LINE;
  }
  const { contents, lineNumbers } = listing;
  // Indexes the lines of `text` that are already in `output`. Only numbered lines are added, because a back-reference
  // has no other way to locate them.
  const currentTextIndex = createLineIndex();
  const currentSource: IndexedSource = {
    id: '',
    name: 'output',
    contents: Array(lines.length).fill(OMITTED_LINE),
    lineNumbers,
    positions: [],
    siblings: [],
  };
  currentSource.siblings.push(currentSource);
  const descriptions = new Map<IndexedSource, string | undefined>([[currentSource, 'this result, above']]);
  const getSourceDescription = (source: IndexedSource) =>
    descriptions.getOrInsertComputed(source, ({ id }) => describeSource(id));
  const output: string[] = [];
  const referencedSourceIds = new Set<string>();
  const referencedLines: LineRange[] = [];
  let savedTokens = 0;
  let minIndex = 0;

  function findLongestRun(
    index: number,
    latestLocation: LineLocation | undefined,
    best?: DuplicateRun,
  ): DuplicateRun | undefined {
    for (
      let location = latestLocation, attemptCount = 0;
      location && attemptCount < MAX_LOCATIONS_PER_LINE;
      location = location.previous, attemptCount++
    ) {
      const { source, line } = location;
      if (source.contents[line] === OMITTED_LINE || !getSourceDescription(source)) continue;
      const run = extendRun(listing, index, minIndex, location);
      // A run must not overlap the lines that it refers to.
      if (source === currentSource) run.lastIndex = Math.min(run.lastIndex, run.firstIndex - run.sourceOffset - 1);
      if (run.lastIndex >= index && (!best || run.lastIndex - run.firstIndex > best.lastIndex - best.firstIndex))
        best = run;
    }
    return best;
  }

  function findRunAtLine(index: number): DuplicateRun | undefined {
    const content = contents[index] as string;
    if (index < minIndex || content.length < MIN_ANCHOR_CHARS) return undefined;
    const run = findLongestRun(
      index,
      currentTextIndex.locations.get(content),
      findLongestRun(index, lineIndex.locations.get(content)),
    );
    return run && !NEVER_DEDUPLICATED.test(content) ? run : undefined;
  }

  function tryRecordSaving(omittedText: string, backReference: string, { source }: DuplicateRun): boolean {
    if (omittedText.length < backReference.length) return false;
    const gain = estimateTokens(omittedText) - estimateTokens(backReference);
    if (gain < MIN_GAIN_TOKENS) return false;
    savedTokens += gain;
    if (source !== currentSource) referencedSourceIds.add(source.id);
    return true;
  }

  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] as string;
    const run = findRunAtLine(index);
    const isLongEnough = () => run && run.lastIndex - run.firstIndex > MIN_REFERENCED_LINES;
    if (run && isLongEnough()) run.firstIndex = findUniqueStart(run);
    // The search resumes at the line that identifies the run.
    if (run && run.firstIndex > index) minIndex = run.firstIndex;
    const backReference =
      run &&
      run.firstIndex <= index &&
      isLongEnough() &&
      formatBackReference(listing, run, getSourceDescription(run.source) as string);
    if (
      run &&
      backReference &&
      tryRecordSaving(lines.slice(run.firstIndex + 1, run.lastIndex).join('\n'), backReference, run)
    ) {
      referencedLines.push([run.firstIndex + 1, run.lastIndex]);
      output.length -= index - run.firstIndex;
      output.push(lines[run.firstIndex] as string, backReference);
      currentSource.contents.fill(OMITTED_LINE, run.firstIndex + 1, index);
      // The next run may start at the last line of this one.
      minIndex = run.lastIndex;
      index = run.lastIndex - 1;
      continue;
    }
    const linePrefix =
      run && line.length >= LONG_LINE_CHARS && hasUniquePrefix(run, index) && LINE_START.exec(line)?.[0];
    const truncatedLine =
      run &&
      linePrefix &&
      `${linePrefix}… [caveman: rest of line same as in ${run.source.name} of ${getSourceDescription(run.source)}]`;
    if (run && truncatedLine && tryRecordSaving(line, truncatedLine, run)) {
      referencedLines.push([index, index + 1]);
      output.push(truncatedLine);
      minIndex = Math.max(minIndex, index + 1);
      continue;
    }
    output.push(line);
    if (!lineNumbers[index] || contents[index] === MODIFIED_LINE) continue;
    currentSource.contents[index] = contents[index] as string;
    addLineToIndex(currentTextIndex, currentSource, index);
  }
  return {
    text: savedTokens > 0 ? output.join('\n') : text,
    referencedSourceIds: [...referencedSourceIds],
    referencedLines,
    savedTokens,
  };
}
