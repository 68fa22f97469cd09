// Finds the line that identifies a failure in a command's output, and normalizes it to a signature.
import { truncateEnd } from '../truncate.ts';

const MAX_LINE_CHARS = 300;
/** A shorter line could come from any command. */
const MIN_DISTINCTIVE_CHARS = 30;
/** The maximum distance, in lines, between a failed test's name and its error. */
const MAX_DETAIL_DISTANCE = 15;
/** Output with no more lines than this consists of the error message, whatever its wording. */
const MAX_MESSAGE_LINES = 3;

/** The task name that a monorepo runner prints before each line: `[lint:go] ` or `web:test: `. */
const TASK_PREFIX = /^(?:\[[\w:@/-]{1,60}\] |[\w@/-]{1,60}:[a-z][\w:-]{0,30}: )/;
const FAILED_TEST =
  /^\s{0,8}(?:--- FAIL:|FAILED|FAIL(?= .* > )|FAIL:|\(fail\)|not ok \d+|[✖✗×●]) +\S|^test \S+ \.{3} FAILED/;
/** A compiler's or linter's message about a position in a file. */
const DIAGNOSTIC =
  /^\s{0,8}(?:vet: )?[\w@./\\:-]{1,200}\.\w{1,6}(?::\d+(?::\d+)?:|\(\d+,\d+\):|:\d+:\d+ -) (?!warning|note|\s)/;
const ERROR_MESSAGE =
  /^\s{0,8}(?:(?:fatal|panic|error)(?:\[\w+\])?:|Error:|ERROR\b|npm (?:ERR!|error)|ERR_\w|(?:E +)?[\w.]{1,80}(?:Error|Exception)(?: \[\w+\])?: )|: (?:command not found|not found$|No such file or directory|Permission denied|(?:fatal )?error\b)|\berror TS\d/;
/** rustc prints the file below a message that is often generic, such as "mismatched types". */
const SOURCE_LOCATION = /^ {1,8}--> \S/;
const LIKELY_ERROR =
  /error|exception|fail|cannot|can't|could not|unable|denied|refused|invalid|unknown|missing|not found|deprecated/i;

/** Lines that report a failure without its cause: a runner's footer. */
const GENERIC_LINES = [
  /\bexit(?:ed)? (?:with )?(?:code|status)\b|\bexited \(\d|complete log of this run|^make.*\*\*\*|ELIFECYCLE/i,
  /\b(?:task|run|script|command|build|tests?|compilation|checks?) failed\b|^\s*(?:FAIL(?:\s|$)|Failed: )|failing tests:/i,
  /\b\d+ (?:\w+ )?(?:fail(?:ed|ing|ures?)?|errors?|problems?|issues?)\b|errors (?:were|occurred)|could not compile/i,
  /^\s*(?:\$|>|ok|PASS|--- PASS:|=== RUN|\(pass\)|[✓✔])\s|^npm (?:ERR!|error) (?:code|errno|path|command|workspace|location)\b/,
  /^(?:BUILD FAILURE|COMPILATION ERROR|Execution failed for task|\* (?:What went wrong|Try):)/,
  /^Shell cwd was reset|\[no test files\]|: : # |^\* \w+: \d+$/,
];

/** Splits `output` into lines that are short enough to match in bounded time, without their task prefix. */
export const splitOutputLines = (output: string): string[] =>
  output.split('\n').map((line) => line.slice(0, MAX_LINE_CHARS * 2).replace(TASK_PREFIX, ''));

export const isErrorMessage = (line: string): boolean => ERROR_MESSAGE.test(line);
export const isFailedTestOrDiagnostic = (line: string): boolean => FAILED_TEST.test(line) || DIAGNOSTIC.test(line);

/**
 * Returns the indexes of the `lines` that identify the failure, in ascending order: a failed test's name and its error,
 * or else one error line. The result is empty if there are only generic lines.
 */
export function findErrorLineIndexes(lines: string[]): number[] {
  const isSpecific = (line: string) => /\w/.test(line) && !GENERIC_LINES.some((pattern) => pattern.test(line));
  const findIndexes = (pattern: RegExp) =>
    lines.flatMap((line, index) => (pattern.test(line) && isSpecific(line) ? index : []));
  const errorIndexes = [...findIndexes(DIAGNOSTIC), ...findIndexes(ERROR_MESSAGE)];
  const [testIndex] = findIndexes(FAILED_TEST);
  if (testIndex !== undefined) {
    const getDistance = (index: number) => Math.abs(index - testIndex - 0.25);
    const detailIndexes = errorIndexes
      .filter((index) => index !== testIndex && getDistance(index) <= MAX_DETAIL_DISTANCE)
      .sort((a, b) => getDistance(a) - getDistance(b));
    return [testIndex, ...detailIndexes.slice(0, 1)].sort((a, b) => a - b);
  }
  const messageIndexes = findIndexes(/\w/);
  const firstIndexes = [
    ...errorIndexes.filter((index) => (lines[index] as string).length >= MIN_DISTINCTIVE_CHARS),
    ...errorIndexes,
    ...findIndexes(LIKELY_ERROR),
    ...(messageIndexes.length <= MAX_MESSAGE_LINES ? messageIndexes.slice(-1) : []),
  ].slice(0, 1);
  return firstIndexes.flatMap((index) => (SOURCE_LOCATION.test(lines[index + 1] ?? '') ? [index, index + 1] : index));
}

/** Returns the text that identifies the failure in `output`, or an empty string if there is none. */
export function findErrorLine(output: string): string {
  const lines = splitOutputLines(output);
  const errorLines = findErrorLineIndexes(lines).map((index) => lines[index]?.trim());
  return truncateEnd(errorLines.join(' '), MAX_LINE_CHARS);
}

/**
 * Returns a signature that is equal for every occurrence of a failure: durations, line numbers, ids and directories are
 * normalized. Returns undefined if no line of `output` identifies the failure.
 */
export function computeFailureSignature(call: string, output: string): string | undefined {
  const line = findErrorLine(output)
    .toLowerCase()
    .replaceAll(/(?<=^|[\s'"(])(?:[a-z]:)?[/\\][^\s'"]*[/\\]/g, '')
    .replaceAll(/(?<!(?:http|status|error|code):? )\b(?:0x)?[0-9a-f]*\d[0-9a-f.]*(?:m?s)?\b/g, '#');
  if (!line) return undefined;
  return line.length >= MIN_DISTINCTIVE_CHARS ? line : `${call}: ${line}`;
}
