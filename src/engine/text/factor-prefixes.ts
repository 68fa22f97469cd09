// Factors out the common prefix of a run of lines and writes it once above them.
import type { RenderContext } from '../format.ts';

const MIN_PREFIX_CHARS = 10;
const MAX_PREFIX_CHARS = 160;
/** The number of characters that a run must save to offset its header line. */
const MIN_PREFIX_SAVING = 160;

/** The end of a field, such as a timestamp, log level or `name:`. A prefix that ends here splits no sentence or word. */
const FIELD_END = /(?:[:\]|│] |\t|\d:\d\d\S* |\d-\d\d[T ]|\b[A-Z]{4,7} |\w=\S+ )$/;
const PREFIX_END_SEARCH_CHARS = 24;

export function getCommonPrefixLength(a: string, b: string, maxLength = MAX_PREFIX_CHARS): number {
  const end = Math.min(a.length, b.length, maxLength);
  let length = 0;
  while (length < end && a.charCodeAt(length) === b.charCodeAt(length)) length++;
  return length;
}

function getFactorablePrefixLength(a: string, b: string, maxLength: number, prefixEndPattern: RegExp): number {
  let length = getCommonPrefixLength(a, b, maxLength);
  if (length < MIN_PREFIX_CHARS) return 0;
  const isPrefixEnd = (end: number) =>
    ' \tT'.includes(a[end - 1] as string) &&
    prefixEndPattern.test(a.slice(Math.max(0, end - PREFIX_END_SEARCH_CHARS), end));
  while (length > 0 && !isPrefixEnd(length)) length--;
  // Indentation after the common prefix stays with the line.
  while (length > 1 && a[length - 1] === ' ' && a[length - 2] === ' ') length--;
  return length;
}

/**
 * Finds the run from `start` with the largest saving. The run is extended while a shorter prefix over more lines saves
 * at least as much.
 */
function findBestPrefixRun(
  lines: string[],
  start: number,
  verbatimFlags: boolean[],
  prefixEndPattern: RegExp,
): { end: number; length: number } {
  const firstLine = lines[start] as string;
  const best = { end: start + 1, length: 0 };
  let length = MAX_PREFIX_CHARS;
  let prefix: string | undefined;
  for (let end = start + 1; end < lines.length && !verbatimFlags[end]; end++) {
    const line = lines[end] as string;
    if (prefix === undefined || !line.startsWith(prefix)) {
      length = getFactorablePrefixLength(firstLine, line, length, prefixEndPattern);
      prefix = firstLine.slice(0, length);
      if (prefix.trim().length < MIN_PREFIX_CHARS) break;
    }
    const saving = (end - start) * length;
    if (saving >= (best.end - start - 1) * best.length) Object.assign(best, { end: end + 1, length });
    else if ((best.end - start - 1) * best.length - saving > MIN_PREFIX_SAVING) break;
  }
  return best;
}

/** Parses the header that `factorPrefixes` writes above a run. */
export function parsePrefixHeader(line: string): { lineCount: number; prefix: string } | undefined {
  const match = /^\[next (\d+) lines start "(.*)"\]\r?$/s.exec(line);
  return match ? { lineCount: Number(match[1]), prefix: match[2] as string } : undefined;
}

/** A factored prefix must match `prefixEndPattern`. Lines flagged in `verbatimFlags` are not modified. */
export function factorPrefixes(
  lines: string[],
  verbatimFlags: boolean[],
  context: RenderContext,
  prefixEndPattern = FIELD_END,
): string[] {
  if (!context.isTransformEnabled('prefixes')) return lines;
  const output: string[] = [];
  for (let index = 0; index < lines.length;) {
    const { end, length } = verbatimFlags[index]
      ? { end: index + 1, length: 0 }
      : findBestPrefixRun(lines, index, verbatimFlags, prefixEndPattern);
    if ((end - index - 1) * length < MIN_PREFIX_SAVING) {
      output.push(lines[index++] as string);
      continue;
    }
    context.recordTransform('prefixes', 'shared line starts written once');
    output.push(`[next ${end - index} lines start "${lines[index]?.slice(0, length)}"]`);
    for (; index < end; index++) output.push((lines[index] as string).slice(length));
  }
  return output;
}
