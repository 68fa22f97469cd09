// Hits from grep and similar tools, grouped by file. Every file name is kept, and each hit keeps its line number.

import type { Format, RenderContext } from '../format.ts';
import { compilePatternTable } from '../pattern-table.ts';
import { formatOmissionMarker } from '../render/markers.ts';
import { renderChunks, summarizeSeverity } from '../render/render-chunks.ts';
import type { Chunk } from '../select/chunk.ts';
import { extractLogTemplates } from '../select/extract-log-templates.ts';
import { findOmittedIdentifiers } from '../select/find-omitted-identifiers.ts';
import { selectChunks } from '../select/select-chunks.ts';
import { classifySeverity } from '../select/severity.ts';
import { getLinePrefix } from '../source-text.ts';
import { findCommonDirectory } from '../text/find-common-directory.ts';
import { truncateChunk } from '../text/truncate-line.ts';
import { DIAGNOSTIC } from './diagnostics.ts';

/** Group 1 is the path. */
const NUMBERED_HIT = compilePatternTable(
  [
    {
      producer: 'grep -n, git grep REVISION',
      pattern: /(?:[A-Za-z]:(?=[\\/])|[\w./^~@{}-]+:(?=[^\s:\d]))?[^\s:]*[./\\][^\s:]*/,
      example: 'HEAD~1:src/a.ts:3:let a;',
    },
    { producer: 'grep -n, a file with no extension', pattern: /[A-Z]\w*file/, example: 'Makefile:3:all:' },
    {
      producer: 'grep -n, a path with spaces',
      pattern: /[\w./~][^:\t]*\/[^:\t]*\.\w{1,5}/,
      example: 'my app/a.ts:3:let a;',
    },
  ],
  { prefix: /^/, suffix: /:(?=\d+:)/, capture: true },
);
const UNNUMBERED_HIT = /^([^\s:"']*\.[A-Za-z]\w{0,5}):(?![/:]|\d*$|[a-z][\w:-]*: )/;
const LOG_FILE = /\.(?:log|out)\b/;
const CONTEXT_LINE = /^(\S+?\.[A-Za-z]\w{0,9})-(?=\d+-)/;
const TIME_PREFIX = /^\S*\d\d:\d\d:\d\d/;
const HIT = { test: (line: string) => !TIME_PREFIX.test(line) && (NUMBERED_HIT.test(line) || CONTEXT_LINE.test(line)) };
const MIN_HIT_RATIO = 0.4;
const IDENTIFIER_BUDGET_RATIO = 0.25;
const MAX_HIT_CHARS = 240;

interface SearchLine {
  file?: string;
  /** The line without its file path. */
  content: string;
  isContext?: boolean;
}

/**
 * Claude Code prints a relative path on some lines and an absolute path on others. Two paths name one file if a context
 * line with one of them directly follows or precedes a line with the other.
 */
function unifyPaths(lines: SearchLine[]): SearchLine[] {
  const absolutePaths = new Map<string | undefined, string>();
  const getLineNumber = ({ content }: SearchLine) => Number.parseInt(content, 10);
  for (const [index, { file, isContext }] of lines.entries()) {
    if (!isContext || file?.[0] !== '/') continue;
    for (const offset of [-1, 1]) {
      const neighbor = lines[index + offset];
      if (
        neighbor &&
        file.endsWith(`/${neighbor.file}`) &&
        getLineNumber(neighbor) === getLineNumber(lines[index] as SearchLine) + offset
      )
        absolutePaths.set(neighbor.file, file);
    }
  }
  return lines.map((line) => ({ ...line, file: absolutePaths.get(line.file) ?? line.file }));
}

function parseSearchLines(lines: string[], isNumbered: boolean): SearchLine[] {
  let lastFile = '';
  return lines.map((line): SearchLine => {
    if (
      lastFile &&
      line.startsWith(lastFile) &&
      /^(?::\d+:|-\d+-)/.test(line.slice(lastFile.length, lastFile.length + 12))
    ) {
      return { file: lastFile, content: line.slice(lastFile.length + 1), isContext: line[lastFile.length] === '-' };
    }
    const linePrefix = getLinePrefix(line);
    const hitFile = (isNumbered ? NUMBERED_HIT : UNNUMBERED_HIT).exec(linePrefix)?.[1];
    const contextFile = isNumbered ? CONTEXT_LINE.exec(linePrefix)?.[1] : undefined;
    const isContext =
      contextFile !== undefined &&
      (hitFile === undefined || contextFile.length < hitFile.length - 12 || hitFile.includes(' '));
    const file = isContext ? contextFile : hitFile;
    if (file === undefined) return { content: line };
    if (isNumbered) lastFile = file;
    return { file, content: line.slice(file.length + 1), isContext };
  });
}

/** Returns true if a line that is not a hit would read as a hit of the file above it. */
function hasHitLookalike(lines: SearchLine[], isNumbered: boolean): boolean {
  let isUnderHeading = false;
  return lines.some(({ file, content }) => {
    if (file === undefined && isUnderHeading && (isNumbered ? /^\d+[:-]/ : /^ /).test(content)) return true;
    if (file !== undefined || content !== '--') isUnderHeading = file !== undefined || content.endsWith(':');
    return false;
  });
}

function createChunks(lines: SearchLine[], isNumbered: boolean, context: RenderContext): Chunk[] {
  const root = findCommonDirectory([...new Set(lines.flatMap(({ file }) => file ?? []))]);
  context.recordTransform(
    'group',
    `hits grouped by file${root && `, under ${root}`}${isNumbered ? '' : ', each after one added space'}`,
  );
  const chunks: Chunk[] = [];
  let heading: { file: string; index: number } | undefined;
  for (const [index, { file, content, isContext }] of lines.entries()) {
    const range = { start: index, end: index + 1 };
    if (file === undefined) {
      if (content !== '--') heading = undefined;
      chunks.push({ text: content, ...range, isPinned: true });
      continue;
    }
    if (!heading || heading.file !== file) {
      heading = { file, index: chunks.length };
      chunks.push({ text: `${file.slice(root.length)}:`, ...range, isPinned: true });
    }
    // Context lines were requested in order to read the code, so they and their hits are always kept.
    const isPinned = isContext || lines[index - 1]?.isContext || lines[index + 1]?.isContext;
    const text = isNumbered ? content : ` ${content}`;
    chunks.push({ text, ...range, parentIndex: heading.index, isPinned });
  }
  return chunks;
}

/** A file with one hit is rendered on one line with that hit. */
function joinSingleHitFiles(parts: string[], headings: Set<string>): string {
  let text = '';
  for (const [index, part] of parts.entries()) {
    const hasSingleHit = headings.has(part) && (index + 2 >= parts.length || headings.has(parts[index + 2] as string));
    text += index === parts.length - 1 || hasSingleHit ? part : `${part}\n`;
  }
  return text;
}

const getHeadings = (chunks: Chunk[]) =>
  new Set(chunks.flatMap(({ parentIndex }) => (parentIndex === undefined ? [] : (chunks[parentIndex] as Chunk).text)));

/** Counts the omitted hits of the current file, then lists the fully omitted files, grouped by directory. */
function renderHitOmission(omitted: Chunk[], chunks: Chunk[]): string {
  const hits = omitted.filter(({ parentIndex }) => parentIndex !== undefined);
  const files = [...Map.groupBy(hits, ({ parentIndex }) => chunks[parentIndex as number] as Chunk)];
  const currentFileHits = omitted[0] === hits[0] ? (files.shift()?.[1] ?? []) : [];
  const getDirectory = ({ text }: Chunk) => text.slice(0, text.lastIndexOf('/') + 1);
  const directories = Array.from(
    Map.groupBy(files, ([heading]) => getDirectory(heading)),
    ([directory, members]) => {
      const names = members.map(
        ([{ text }, { length }]) => `${text.slice(directory.length, -1)}${length > 1 ? ` ×${length}` : ''}`,
      );
      return names.length > 1 && directory ? `${directory}{${names.join(', ')}}` : directory + names.join(', ');
    },
  );
  const otherFileHits = hits.slice(currentFileHits.length);
  return [
    ...(currentFileHits.length > 0
      ? [formatOmissionMarker(currentFileHits.length, 'hit', summarizeSeverity(currentFileHits))]
      : []),
    ...(otherFileHits.length > 0
      ? [
          formatOmissionMarker(
            otherFileHits.length,
            'hit',
            summarizeSeverity(otherFileHits),
            `in ${directories.join('; ')}`,
          ),
        ]
      : []),
  ].join('\n');
}

export const searchFormat: Format = {
  name: 'search',
  requiredTransform: 'group',
  isWorkList: true,
  tokenBudget: { ratio: 0.33, minTokens: 1800 },
  parse(source) {
    const isNumbered = source.getMatchRatio(HIT) >= MIN_HIT_RATIO;
    if ((!isNumbered && source.getMatchRatio(UNNUMBERED_HIT) < 0.8) || source.getMatchRatio(DIAGNOSTIC) > 0.15)
      return undefined;
    const lines = unifyPaths(parseSearchLines(source.lines, isNumbered));
    if (hasHitLookalike(lines, isNumbered)) return {};
    return {
      compressLossless(context) {
        const chunks = createChunks(lines, isNumbered, context);
        return joinSingleHitFiles(
          chunks.map(({ text }) => text),
          getHeadings(chunks),
        );
      },
      compressLossy(context, budget) {
        const chunks = createChunks(lines, isNumbered, context);
        let reservedChars = 0;
        const templates = extractLogTemplates(chunks.map(({ text }) => getLinePrefix(text).replace(/^\d*:?\s*/, '')));
        for (const [index, chunk] of chunks.entries()) {
          if (chunks[index + 1]?.parentIndex === index) {
            // A file with no selected hit is listed in the omission marker instead.
            chunk.isPinned = false;
            chunk.isLowPriority = true;
            reservedChars += chunk.text.length / 2;
          } else if (chunk.isPinned) reservedChars += chunk.text.length;
          else {
            chunk.severity = LOG_FILE.test(chunks[chunk.parentIndex as number]?.text ?? '')
              ? classifySeverity(getLinePrefix(chunk.text))
              : 0;
            chunk.template = `${chunk.severity}${templates[index]}`;
            truncateChunk(chunk, MAX_HIT_CHARS, context);
          }
        }
        const selection = selectChunks(chunks, {
          budget: Math.max(budget / 2, budget * (1 - IDENTIFIER_BUDGET_RATIO) - reservedChars),
          parsedQuery: context.parsedQuery,
          smallGroupSize: 3,
          maxPerTemplate: 30,
        });
        const renderOmission = (omitted: Chunk[]) => renderHitOmission(omitted, chunks);
        const text = joinSingleHitFiles(
          renderChunks(chunks, selection, context, { renderOmission }),
          getHeadings(chunks),
        );
        const omittedIdentifiers = findOmittedIdentifiers(
          chunks,
          selection.levels,
          context.parsedQuery.terms,
          budget * IDENTIFIER_BUDGET_RATIO,
        );
        return omittedIdentifiers.length > 0
          ? `${text}\n[some names in the missing hits: ${omittedIdentifiers.join(' ')}]`
          : text;
      },
    };
  },
};
