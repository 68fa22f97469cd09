// Lossless but for order: consecutive diagnostics with the same message are written once, followed by every location.
import type { RenderContext } from '../format.ts';
import type { FlaggedLines } from './flagged-lines.ts';

const MIN_GROUP_SIZE = 3;
/** The groups are the path, the position and the message. Without a column, only a level marks a diagnostic. */
const LOCATED_MESSAGE =
  /^((?:[A-Za-z]:)?[^\s:(]{1,300})(:\d+:\d+|\(\d+,\d+\)|:\d+(?=: (?:error|warning|note)\b)): (\S.*)$/;
/** An entry under a file name, as ESLint prints it. Its path is empty. */
const LINTER_ENTRY = /^() +(\d+:\d+) +((?:error|warning) .*)$/;
/** The line under a message of rustc or Ruff. */
const ARROW_LOCATION = /^ *--> (\S+:\d+:\d+)$/;
/** A note explains the diagnostic above it, unless it names a rule of its own. */
const ATTACHED_NOTE = /^(?:note|help): (?!.*\[[\w-]+\]$)/;
/** GCC's line above the diagnostics of one function. The groups are the path and the scope. */
const SCOPE_HEADING = /^([^\s:]{1,300}): ((?:In|At) .{1,300}):$/;
const DETAIL_LINE = /^\s+\S|^\S+:\d+: {2}/;

interface Diagnostic {
  path: string;
  position: string;
  message: string;
  /** The index of the last `SCOPE_HEADING` above it. */
  headingIndex?: number;
  /** The scope in that heading, unless it names another file. */
  scope?: string;
  /** The half-open range of its lines, which include its notes and quoted source. */
  start: number;
  end: number;
}

/** Parses the consecutive diagnostics from the line at `start`. */
function parseRun({ lines, verbatimFlags }: FlaggedLines, start: number): Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  let heading: { index: number; path?: string; scope?: string } | undefined;
  for (let index = start; index < lines.length && !verbatimFlags[index]; index++) {
    const [, path, scope] = SCOPE_HEADING.exec(lines[index] as string) ?? [];
    if (path) {
      const [, nextPath, , nextMessage = ''] = LOCATED_MESSAGE.exec(lines[index + 1] ?? '') ?? [];
      if (nextPath !== path || ATTACHED_NOTE.test(nextMessage) || verbatimFlags[index + 1]) break;
      heading = { index: index++, path, scope };
    }
    const line = lines[index] as string;
    const match = LOCATED_MESSAGE.exec(line) ?? LINTER_ENTRY.exec(line);
    const message = match?.[3];
    const previous = diagnostics.at(-1);
    if (previous && (message ? ATTACHED_NOTE.test(message) : DETAIL_LINE.test(line))) previous.end++;
    else if (message)
      diagnostics.push({
        path: match[1] as string,
        position: match[2] as string,
        message,
        headingIndex: heading?.index,
        scope: heading?.path === match[1] ? heading?.scope : undefined,
        start: index,
        end: index + 1,
      });
    else break;
  }
  return diagnostics;
}

function renderGroup(group: Diagnostic[]): string[] {
  const locationLines = Array.from(
    Map.groupBy(group, ({ path, position, scope }) => `${path}\n${position[0] === '('}\n${scope}`),
    ([, members]) =>
      `  ${members[0]?.path}${members
        .map(({ position }) => position)
        .join(' ')
        .replaceAll(' :', ' ')}${members[0]?.scope ? ` ${members[0].scope}` : ''}`,
  );
  return [`${group[0]?.message} [at ${group.length} locations:]`, ...locationLines];
}

export function groupDiagnostics(input: FlaggedLines, context: RenderContext): FlaggedLines {
  if (!context.isTransformEnabled('group')) return input;
  const lines: string[] = [];
  const verbatimFlags: boolean[] = [];
  const appendLine = (line: string, isVerbatim: unknown) => {
    lines.push(line);
    verbatimFlags.push(Boolean(isVerbatim));
  };
  for (let index = 0; index < input.lines.length;) {
    const run = parseRun(input, index);
    if (run.length === 0) {
      appendLine(input.lines[index] as string, input.verbatimFlags[index++]);
      continue;
    }
    const groups = Map.groupBy(
      run.filter(({ start, end }) => end - start === 1),
      ({ message }) => message,
    );
    const hasGroup = groups.values().some(({ length }) => length >= MIN_GROUP_SIZE);
    if (hasGroup) context.recordTransform('group', 'diagnostics grouped by message, then by file');
    let writtenHeadingIndex: number | undefined;
    for (const diagnostic of run) {
      const { message, start, end, headingIndex } = diagnostic;
      const group = end - start === 1 ? (groups.get(message) as Diagnostic[]) : [];
      if (group.length < MIN_GROUP_SIZE) {
        // A group names the scope of each location, so only the other diagnostics need their heading.
        if (headingIndex !== undefined && headingIndex !== writtenHeadingIndex)
          appendLine(input.lines[headingIndex] as string, hasGroup);
        writtenHeadingIndex = headingIndex;
        for (const line of input.lines.slice(start, end)) appendLine(line, hasGroup);
      } else if (group[0] === diagnostic) {
        for (const line of renderGroup(group)) appendLine(line, true);
        writtenHeadingIndex = undefined;
      }
      index = end;
    }
  }
  return { lines, verbatimFlags };
}

/** Returns the location and message of the diagnostic `text` as one line, or undefined if it has no location. */
export function getDiagnosticLine(text: string): string | undefined {
  const [firstLine = '', secondLine = ''] = text.split('\n', 2);
  if (LOCATED_MESSAGE.test(firstLine)) return firstLine;
  const location = ARROW_LOCATION.exec(secondLine)?.[1];
  return location && `${location}: ${firstLine}`;
}

/** Estimates whether the diagnostics `texts` fit in `maxChars` characters if each path and message is written once. */
export function fitsWhenGrouped(texts: string[], maxChars: number): boolean {
  const writtenParts = new Set<string>();
  const countNewChars = (part = '') => (writtenParts.has(part) ? 0 : writtenParts.add(part) && part.length);
  let charCount = 0;
  return texts.every((text) => {
    const [, path, position, message] = LOCATED_MESSAGE.exec(text) ?? LINTER_ENTRY.exec(text) ?? [];
    charCount += position ? countNewChars(path) + position.length + countNewChars(message) : text.length;
    return charCount <= maxChars;
  });
}
