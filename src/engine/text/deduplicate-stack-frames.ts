// Lossless: a sequence of stack frames that occurs several times is written once with a number, and then referred to.
import type { RenderContext } from '../format.ts';
import { getLinePrefix } from '../source-text.ts';
import { ANNOTATION_LOOKALIKE } from './compact-lines.ts';
import type { FlaggedLines } from './flagged-lines.ts';
import { STACK_FRAME } from './parse-log-events.ts';

/** The characters that the repetitions of a sequence must save, beyond the cost of their references. */
const MIN_SAVED_CHARS = 150;
const REFERENCE_CHARS = 30;
const MARKER_START = '[frames #';
const CARET_LINE = /^\s+[~^]+$/;

/** Returns the indexes of indented frames, and of the indented source line and carets under a frame. */
function findFrameIndexes({ lines, verbatimFlags }: FlaggedLines): number[] {
  const frameIndexes: number[] = [];
  let lastFrameIndex = Number.NaN;
  lines.forEach((line, index) => {
    if (!(line.charCodeAt(0) <= 32) || verbatimFlags[index]) return;
    if (STACK_FRAME.test(getLinePrefix(line))) lastFrameIndex = index;
    const distance = index - lastFrameIndex;
    if (distance <= 1 || (distance === 2 && CARET_LINE.test(line))) frameIndexes.push(index);
  });
  return frameIndexes;
}

/** Splits stack traces where the frequency of their lines changes, which separates shared frames from the others. */
function findSequences(input: FlaggedLines): { start: number; end: number }[] {
  const frameIndexes = findFrameIndexes(input);
  const occurrences = Map.groupBy(frameIndexes, (index) => input.lines[index]);
  const getFrequency = (index: number) => occurrences.get(input.lines[index])?.length;
  const sequences: { start: number; end: number }[] = [];
  for (const index of frameIndexes) {
    const lastSequence = sequences.at(-1);
    if (lastSequence?.end === index && getFrequency(index) === getFrequency(index - 1)) lastSequence.end++;
    else sequences.push({ start: index, end: index + 1 });
  }
  return sequences.filter(({ start, end }) => end - start > 1);
}

export function deduplicateStackFrames(input: FlaggedLines, context: RenderContext): FlaggedLines {
  if (!context.isTransformEnabled('duplicates')) return input;
  const groups = [...Map.groupBy(findSequences(input), ({ start, end }) => input.lines.slice(start, end).join('\n'))]
    .filter(([text, { length }]) => (length - 1) * text.length - length * REFERENCE_CHARS >= MIN_SAVED_CHARS)
    .map(([, sequences]) => sequences);
  if (groups.length === 0 || input.lines.some((line) => ANNOTATION_LOOKALIKE.test(line) || line.includes(MARKER_START)))
    return input;
  context.recordTransform('duplicates', 'repeated stack frames written once');
  const sequencesByStart = new Map(
    groups.flatMap((sequences, groupIndex) =>
      sequences.map(({ start, end }, rank) => [start, { end, number: groupIndex + 1, isFirst: rank === 0 }] as const),
    ),
  );
  const lines: string[] = [];
  const verbatimFlags: boolean[] = [];
  let verbatimEnd = 0;
  for (let index = 0; index < input.lines.length; index++) {
    const sequence = sequencesByStart.get(index);
    if (sequence) {
      const { end, number, isFirst } = sequence;
      verbatimFlags[lines.push(`${MARKER_START}${number}${isFirst ? `: next ${end - index} lines` : ' again'}]`) - 1] =
        true;
      verbatimEnd = end;
      if (!isFirst) {
        index = end - 1;
        continue;
      }
    }
    lines.push(input.lines[index] as string);
    verbatimFlags.push(index < verbatimEnd || Boolean(input.verbatimFlags[index]));
  }
  return { lines, verbatimFlags };
}
