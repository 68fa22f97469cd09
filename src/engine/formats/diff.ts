// Unified diffs. Every changed line of a hand-written file is kept; lockfiles and generated files are summarized.

import type { Format, RenderContext } from '../format.ts';
import { compilePatternTable } from '../pattern-table.ts';
import { formatLineRange, formatOmissionMarker } from '../render/markers.ts';
import { renderChunks } from '../render/render-chunks.ts';
import { type Chunk, FAILURE } from '../select/chunk.ts';
import { selectChunks } from '../select/select-chunks.ts';
import { parseLockfileChanges, parsePackageName } from '../text/parse-lockfile-changes.ts';
import { truncateChunk, truncateLine } from '../text/truncate-line.ts';

const HUNK_HEADER = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/;
const LOCKFILE_PATH =
  /(?:^|\/)(?:[\w.-]+\.lock(?:file|\.json)?|(?:package-lock|npm-shrinkwrap)\.json|pnpm-lock\.yaml|go\.sum)$/;
const GENERATED_PATH = compilePatternTable([
  {
    producer: 'minifiers, source maps',
    pattern: /\.(?:min\.(?:js|css)|(?:js|css)\.map)$/,
    example: 'public/app.min.js',
  },
  { producer: 'protoc', pattern: /\.pb\.(?:go|cc|h)$|_pb2\.pyi?$/, example: 'api/user.pb.go' },
  { producer: 'bundlers, Relay', pattern: /(?:^|\/)(?:dist|__generated__)\//, example: 'dist/index.js' },
  { producer: 'code generators', pattern: /[._]generated\./, example: 'zz_generated.deepcopy.go' },
]);
const GENERATED_COMMENT = /^[ +]\W{1,6}(?:Code generated .* DO NOT EDIT|@generated\b)/;
/**
 * `GENERATED_COMMENT` counts only at the top of a file. Further down, it is probably a string in the generator's
 * source.
 */
const FIRST_LINE_HUNK = /^@@ \S+ \+1\b/;
const CONFLICT_MARKER = /^[ +-](?:<{7}|>{7}) /;
const MIN_HUNK_RATIO = 0.4;
/** An agent quotes the context lines of a small diff in its edits, but only reads those of a large diff. */
const MIN_CHARS_TO_TRIM = 16_000;
const MIN_TRIMMED_CHARS = 60;
const MIN_GENERATED_LINES = 30;
const MAX_QUERIED_LINES = 120;
const GENERATED_BUDGET = { ratio: 0.08, minChars: 1200 };

/**
 * The lines in [`start`, `end`) are the hunks of the file at `path`, or the lines between files if `path` is undefined.
 */
interface DiffSection {
  path?: string;
  start: number;
  end: number;
}

function findHunkEnd(lines: string[], start: number): number {
  const [, oldCount = '1', newCount = '1'] = HUNK_HEADER.exec(lines[start] as string) ?? [];
  let [oldRemaining, newRemaining, index] = [Number(oldCount), Number(newCount), start + 1];
  for (; index < lines.length && (oldRemaining > 0 || newRemaining > 0 || lines[index]?.[0] === '\\'); index++) {
    const sign = lines[index]?.[0] ?? ' ';
    if (!' +-\\'.includes(sign)) break;
    if (sign === ' ' || sign === '-') oldRemaining--;
    if (sign === ' ' || sign === '+') newRemaining--;
  }
  return index;
}

function splitIntoSections(lines: string[]): DiffSection[] {
  const sections: DiffSection[] = [];
  for (let index = 0; index < lines.length;) {
    const lastSection = sections.at(-1);
    const isHunk = lines[index]?.[0] === '@' && HUNK_HEADER.test(lines[index] as string);
    const end = isHunk ? findHunkEnd(lines, index) : index + 1;
    if (lastSection && isHunk === (lastSection.path !== undefined)) lastSection.end = end;
    else {
      const fileHeader = [lines[index - 1], lines[index - 2]].find((line) =>
        /^(?:\+\+\+|---) (?!\/dev\/null)/.test(line ?? ''),
      );
      sections.push({ path: isHunk ? (fileHeader?.slice(4).split('\t')[0] ?? '') : undefined, start: index, end });
    }
    index = end;
  }
  return sections;
}

/** A Git header repeats the path four times. It is written once if all four are equal. */
function compactHeaders(lines: string[], context: RenderContext): string[] {
  if (!context.isTransformEnabled('group')) return lines;
  let path: string | undefined;
  return lines.flatMap((line) => {
    if (!line.startsWith('diff --git a/'))
      return path && (line === `--- a/${path}` || line === `+++ b/${path}`) ? [] : line;
    const name = line.slice('diff --git a/'.length, (line.length + 'diff --git a/'.length - ' b/'.length) / 2);
    path = line === `diff --git a/${name} b/${name}` ? name : undefined;
    if (!path) return line;
    context.recordTransform('group', 'diff headers name each file once');
    return `diff ${path}`;
  });
}

function trimContext(lines: string[], start: number, context: RenderContext): string[] {
  const output: string[] = [];
  const isContext = (index: number) => lines[index]?.[0] === ' ';
  const isChange = (index: number) => /^[-+]/.test(lines[index] ?? '');
  for (let index = 0, end = 1; index < lines.length; index = end++) {
    while (isContext(index) && isContext(end)) end++;
    const [from, to] = [index + Number(isChange(index - 1)), end - Number(isChange(end))];
    const shouldTrim = isContext(index) && lines.slice(from, to).join('').length >= MIN_TRIMMED_CHARS;
    if (shouldTrim) {
      context.recordTransform('context');
      context.recordOmission([start + from, start + to]);
    }
    const run = shouldTrim
      ? [...lines.slice(index, from), formatOmissionMarker(to - from, 'unchanged line'), ...lines.slice(to, end)]
      : lines.slice(index, end);
    for (const line of run) output.push(line);
  }
  return output;
}

/** Returns the changed lines of the lockfile entries that the query names. */
function selectQueriedEntries(lines: string[], context: RenderContext): string[] {
  const names = new Set(context.parsedQuery.terms.filter(({ weight }) => weight >= 0.5).map(({ stem }) => stem));
  const selectedLines: string[] = [];
  let isInQueriedEntry = false;
  for (const line of lines) {
    const name = parsePackageName(line.slice(1));
    if (name !== undefined || line[0] === '@') isInQueriedEntry = names.has(name?.toLowerCase() ?? '');
    if (isInQueriedEntry && (name || line[0] !== ' ')) selectedLines.push(truncateLine(line, 200, context));
  }
  return selectedLines.length > 0 && selectedLines.length <= MAX_QUERIED_LINES
    ? ['[of those lines, the entries that the task names:]', ...selectedLines]
    : [];
}

function summarizeGeneratedFile(
  lines: string[],
  { path = '', start }: DiffSection,
  context: RenderContext,
  budget: number,
): string[] {
  const countLinesWithSign = (sign: string) => lines.filter((line) => line[0] === sign).length;
  const diffStat = `+${countLinesWithSign('+')} -${countLinesWithSign('-')}`;
  const changes = LOCKFILE_PATH.test(path) ? parseLockfileChanges(lines) : [];
  if (changes.length > 0 && !lines.some((line) => CONFLICT_MARKER.test(line))) {
    const range = formatLineRange(context.firstLine, start, start + lines.length);
    context.recordOmission([start, start + lines.length]);
    return [
      formatOmissionMarker(
        lines.length,
        'lockfile line',
        diffStat,
        range,
        'with these changed entries among others; a package may have further, unchanged entries:',
      ),
      ...changes,
      ...selectQueriedEntries(lines, context),
    ];
  }
  const chunks = lines.map(
    (line, index): Chunk => ({
      text: line,
      start: start + index,
      end: start + index + 1,
      severity: CONFLICT_MARKER.test(line) ? FAILURE : 0,
    }),
  );
  for (const chunk of chunks) truncateChunk(chunk, 200, context);
  const selection = selectChunks(chunks, {
    budget,
    parsedQuery: context.parsedQuery,
    neighborDecay: 0.5,
    failureContextSize: 2,
    fillRatio: 0,
  });
  return [`[generated file, ${diffStat}]`, ...renderChunks(chunks, selection, context)];
}

export const diffFormat: Format = {
  name: 'diff',
  minSavingRatio: 0.1,
  parse({ text, lines }) {
    if (!text.includes('@@ -')) return undefined;
    const sections = splitIntoSections(lines);
    const hunkLineCount = sections.reduce(
      (sum, { path, start, end }) => sum + (path === undefined ? 0 : end - start),
      0,
    );
    if (hunkLineCount < lines.length * MIN_HUNK_RATIO) return undefined;
    const renderSections = (context: RenderContext, renderHunks: (lines: string[], section: DiffSection) => string[]) =>
      sections
        .flatMap((section) => {
          const sectionLines = lines.slice(section.start, section.end);
          return section.path === undefined
            ? compactHeaders(sectionLines, context)
            : renderHunks(sectionLines, section);
        })
        .join('\n');
    return {
      compressLossless: (context) => renderSections(context, (sectionLines) => sectionLines),
      compressLossy: (context, budget) =>
        renderSections(context, (sectionLines, section) => {
          const path = section.path as string;
          const isGenerated =
            LOCKFILE_PATH.test(path) ||
            GENERATED_PATH.test(path) ||
            (FIRST_LINE_HUNK.test(sectionLines[0] as string) &&
              sectionLines.slice(0, 6).some((line) => GENERATED_COMMENT.test(line.slice(0, 200))));
          if (
            isGenerated &&
            (sectionLines.length >= MIN_GENERATED_LINES || sectionLines.some((line) => line.length > 1000))
          ) {
            const fileBudget = (budget * GENERATED_BUDGET.ratio * sectionLines.length) / lines.length;
            return summarizeGeneratedFile(
              sectionLines,
              section,
              context,
              Math.max(GENERATED_BUDGET.minChars, fileBudget),
            );
          }
          return text.length >= MIN_CHARS_TO_TRIM && context.isTransformEnabled('context')
            ? trimContext(sectionLines, section.start, context)
            : sectionLines;
        }),
    };
  },
};
