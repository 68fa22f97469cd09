// Tables with a delimiter: CSV, TSV, and the piped or boxed tables of databases and Markdown.

import type { Format, RenderContext } from '../format.ts';
import { compilePatternTable } from '../pattern-table.ts';
import { getLinePrefix, type SourceText, sampleEvenly } from '../source-text.ts';
import { FILE_LINE } from '../text/compact-lines.ts';
import { compressRows } from '../text/compress-rows.ts';
import { groupByColumnCount } from '../text/group-by-column-count.ts';
import { isSeparatorLine, removeCellPadding, SEPARATOR_LINE } from '../text/remove-cell-padding.ts';
import type { Row } from '../text/split-result-sets.ts';

const MIN_ROWS = 5;
const MIN_ROW_RATIO = 0.8;
const MAX_PINNED_LINES = 20;
const PAIRED_QUOTES = /^[^"]*(?:"[^"]*"[^"]*)*$/;
const QUOTED = /"[^"]*"/g;
const LOG_LINE = compilePatternTable([
  {
    producer: 'timestamped logs',
    pattern: /^\S*(?:\t[^\t]*\t)?\d{4}-\d\d-\d\d[T ][\d:.,]+Z? +[^\d\s|]/,
    example: '2026-03-04 10:00:00,123 started',
  },
  { producer: 'Docker Compose', pattern: /^\S+ +\| +\S*\d\d:\d\d/, example: 'db-1  | 10:00:00 ready' },
  {
    producer: 'Loguru',
    pattern: /\d\d:\d\d:\d\d\S*[ |]+\[?(?:INFO|DEBUG|WARN|ERROR)/,
    example: '2026-03-04 10:00:00.123 | INFO | ready',
  },
  { producer: 'tsc, MSBuild', pattern: /^\S+\(\d+,\d+\)/, example: 'a.ts(3,7): error TS2322' },
]);
/** Sentences, statements and indented code can also contain one or two delimiters per line. */
const NON_TABULAR_LINE = /[,;] |[{(]$/;
/** Ends a statement or an item of a list in code. Under a header, it precedes an empty last cell. */
const TRAILING_DELIMITER = /[,;]$/;
const GUTTER = /^\s*\d+ ?[|│]/;
const isPipe = (delimiter: string) => '|│┃'.includes(delimiter);

function splitCells(line: string, delimiter: string): string[] {
  if (isPipe(delimiter)) return line.split(delimiter).map((cell) => cell.trim());
  if (!line.includes('"') || delimiter === '\t') return line.split(delimiter);
  const cells = [''];
  // The parts at odd indexes are between quotes.
  line.split('"').forEach((part, index) => {
    const [first = '', ...others] = index % 2 ? [part] : part.split(delimiter);
    cells[cells.length - 1] += first;
    for (const cell of others) cells.push(cell);
  });
  return cells;
}

function detectLayout(source: SourceText): { delimiter: string; columnCount: number } | undefined {
  const { lines } = source;
  if (lines.length < MIN_ROWS) return undefined;
  const samples = sampleEvenly(lines, 30).filter(
    (line) => line.length < 20_000 && /^[^#]/.test(line) && !SEPARATOR_LINE.test(getLinePrefix(line)),
  );
  for (const delimiter of ['│', '┃', '|', '\t', ';', ',']) {
    if (samples.filter((line) => line.includes(delimiter)).length < Math.max(3, samples.length * MIN_ROW_RATIO))
      continue;
    const { columnCount, rows, rowsByColumnCount } = groupByColumnCount(samples, (line) => splitCells(line, delimiter));
    // TSV writers often drop an empty last cell.
    const raggedRows =
      delimiter === '\t' && columnCount > 2
        ? (rowsByColumnCount.get(columnCount + 1) ?? rowsByColumnCount.get(columnCount - 1) ?? [])
        : [];
    if (
      columnCount < 2 ||
      rows.length + raggedRows.length < samples.length * MIN_ROW_RATIO ||
      source.getMatchRatio(LOG_LINE) > 0.5
    )
      continue;
    const [firstLine = ''] = lines;
    const hasHeader = splitCells(firstLine, delimiter).length === columnCount && !TRAILING_DELIMITER.test(firstLine);
    const isCodeOrProse = (line: string) =>
      NON_TABULAR_LINE.test(line) || (!hasHeader && TRAILING_DELIMITER.test(line));
    const nonTabularRows = rows.filter((line) =>
      isPipe(delimiter)
        ? (columnCount < 3 && GUTTER.test(line)) || FILE_LINE.test(getLinePrefix(line))
        : /^\s/.test(line) || (columnCount < 4 && delimiter !== '\t' && isCodeOrProse(line.replace(QUOTED, ''))),
    );
    if (nonTabularRows.length < rows.length / 2) return { delimiter, columnCount };
  }
  return undefined;
}

export const tableFormat: Format = {
  name: 'table',
  tokenBudget: { ratio: 0.25, minTokens: 2500 },
  parse(source) {
    const layout = detectLayout(source);
    // Line numbers from `cat -n` and similar tools make any file look like a two-column table.
    if (!layout || (layout.columnCount < 3 && source.protectedMask.includes(1))) return undefined;
    const { delimiter, columnCount } = layout;
    const isVerbatim = (index: number) =>
      source.protectedMask[index] && splitCells(source.lines[index] as string, delimiter).length !== columnCount;
    const unpaddedLines = isPipe(delimiter) ? removeCellPadding(source.lines, delimiter, columnCount) : source.lines;
    const renderLine = (line: string, index: number, context: RenderContext) => {
      if (unpaddedLines[index] === line || isVerbatim(index) || !context.isTransformEnabled('padding')) return line;
      context.recordTransform('padding', 'padding removed');
      return unpaddedLines[index] as string;
    };
    return {
      compressLossless: (context) => source.lines.map((line, index) => renderLine(line, index, context)).join('\n'),
      compressLossy(context, budget) {
        let nonRowCount = 0;
        const rows = source.lines.map((line, start): Row => {
          const cells = splitCells(line, delimiter);
          const isSeparator = isSeparatorLine(line);
          // An unpaired quote in CSV belongs to a record of several lines.
          const isFragment = ',;'.includes(delimiter) && line.includes('"') && !PAIRED_QUOTES.test(line);
          const hasColumns =
            cells.length === columnCount || (delimiter === '\t' && cells.length > 2 && line[0] !== '\t');
          const isRow = hasColumns && !isSeparator && !isFragment;
          const isLowPriority = isSeparator && start > 3;
          return {
            text: renderLine(line, start, context),
            start,
            end: start + 1,
            cells: isRow ? cells : undefined,
            isSeparator,
            isLowPriority,
            isPinned: !isRow && !isLowPriority && (nonRowCount++ < MAX_PINNED_LINES || Boolean(isVerbatim(start))),
          };
        });
        return compressRows(rows, { isFirstRowHeader: true }, context, budget);
      },
    };
  },
};
