// Finds a program's repetitive progress lines in the output of a command that also printed a file. Nothing marks where
// the file starts, so only lines that are positively noise are found, and every other line stays verbatim.
import { getLinePrefix, type SourceText } from '../source-text.ts';
import { PASSED_TEST } from '../text/parse-log-events.ts';

const MIN_RUN_LINES = 20;
/** A line starts with a word or a timestamp that at least this many lines start with. */
const MIN_LINES_PER_START = 10;
/** Group 1 is the first word of a sentence that has a number. */
const PROGRESS_LINE = /^\s*([\p{L}[\d]\S*) +(?=.*\d)\S/u;
/** An assignment, a call, or the end of a statement or of a list item. */
const CODE_SYNTAX = / [:+-]?= |\w\(|[;,{([\\]\s*$/;
const PASSED_TEST_START = '✓';

function getNoiseStart(line: string): string | undefined {
  if (PASSED_TEST.test(line)) return PASSED_TEST_START;
  return CODE_SYNTAX.test(line) ? undefined : PROGRESS_LINE.exec(line)?.[1]?.replace(/\d+/g, '0');
}

/** Returns a mask with 1 for each line in a long run of noise. */
export function findNoiseLines({ lines, protectedMask }: SourceText): Uint8Array {
  const starts = lines.map((line, index) => (protectedMask[index] ? undefined : getNoiseStart(getLinePrefix(line))));
  const linesByStart = Map.groupBy(starts, (start) => start);
  const isNoise = (start: string | undefined) => start && (linesByStart.get(start)?.length ?? 0) >= MIN_LINES_PER_START;
  const mask = new Uint8Array(lines.length);
  let runStart = 0;
  for (let index = 0; index <= lines.length; index++) {
    if (isNoise(starts[index])) continue;
    if (index - runStart >= MIN_RUN_LINES) mask.fill(1, runStart, index);
    runStart = index + 1;
  }
  return mask;
}
