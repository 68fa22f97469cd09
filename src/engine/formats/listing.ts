// Rows with whitespace-separated columns, as printed by `ls -l`, `ps`, `du` and one-line commit logs.

import type { Format } from '../format.ts';
import { getLinePrefix, type SourceText } from '../source-text.ts';
import { compactLines } from '../text/compact-lines.ts';
import { compressRows } from '../text/compress-rows.ts';
import { groupByColumnCount } from '../text/group-by-column-count.ts';
import { isSeparatorLine } from '../text/remove-cell-padding.ts';
import type { Row } from '../text/split-result-sets.ts';

const MIN_ROWS = 12;
const MIN_ROW_RATIO = 0.7;
const MAX_COLUMNS = 12;
const ROW_START = /^\s*(?:[-dlcbps][-rwxsStT]{9}\S? |[\d.,]+[KMGT]?i?B?\s+\S|[\da-f]{7,40} )/;
const COLUMN_END = /\s$/;
const DIRECTORY_HEADER = /^\S.*:$/;
const HEADER = /^\s*(?:[A-Z%][\w%/().:+-]*\s+){1,20}[A-Z%][\w%/().:+-]*$/;

/** Returns true if most lines have a column edge at the same offset, after two or more spaces. */
function isAligned({ sampleLines }: SourceText): boolean {
  const edgeCounts = new Map<number, number>();
  for (const line of sampleLines) {
    for (const { index, 0: gap } of line.matchAll(/(?<=\S) +(?=\S)/g)) {
      if (gap.length < 2) continue;
      const [left, right] = [index + gap.length, -line.indexOf(' ', index + gap.length)];
      for (const edge of [left, right]) edgeCounts.set(edge, (edgeCounts.get(edge) ?? 0) + 1);
    }
  }
  return edgeCounts.values().some((count) => count >= sampleLines.length * MIN_ROW_RATIO);
}

/** Cells may contain single spaces if splitting on wider gaps gives almost every row the same column count. */
function detectSeparator({ sampleLines }: SourceText): RegExp {
  const wideSeparator = /\s{2,}|\t/;
  const { columnCount, rows } = groupByColumnCount(sampleLines, (line) => line.trim().split(wideSeparator));
  return columnCount > 2 && rows.length >= sampleLines.length * 0.95 ? wideSeparator : /\s+/;
}

/**
 * Returns how many leading cells of `row` are under the column name with the same index. An empty cell, or one that
 * contains the separator, shifts the following cells.
 */
function countAlignedCells({ text, cells = [] }: Row, { text: headerText, cells: names = [] }: Row): number {
  if (text.includes('\t')) return cells.length === names.length ? names.length : 0;
  let [cellEnd, nameEnd] = [0, 0];
  for (const [index, cell] of cells.entries()) {
    const name = names[index] ?? '';
    const [cellStart, nameStart] = [text.indexOf(cell, cellEnd), headerText.indexOf(name, nameEnd)];
    // The previous cell may continue here, or its name may cover this cell too, so it is not reliable either.
    if (!name || cellStart >= nameStart + name.length || nameStart >= cellStart + cell.length)
      return text[cellStart - 2] === ' ' && cellStart >= nameEnd ? index : Math.max(0, index - 1);
    [cellEnd, nameEnd] = [cellStart + cell.length, nameStart + name.length];
  }
  return Infinity;
}

export const listingFormat: Format = {
  name: 'listing',
  tokenBudget: { ratio: 0.25, minTokens: 2500 },
  parse(source) {
    const { lines } = source;
    const hasRowStarts = source.getMatchRatio(ROW_START) >= MIN_ROW_RATIO - 0.1;
    if (lines.length < MIN_ROWS || (!hasRowStarts && !isAligned(source))) return undefined;
    return {
      // Under a header, removing a prefix would move each cell away from its column name.
      compressLossless: (context) =>
        compactLines(
          lines,
          (index) => source.protectedMask[index],
          context,
          () => !hasRowStarts,
          COLUMN_END,
        ),
      compressLossy(context, budget) {
        const separator = detectSeparator(source);
        let directoryIndex: number | undefined;
        const rows = lines.map((line, start): Row => {
          const linePrefix = getLinePrefix(line);
          const isDirectory = DIRECTORY_HEADER.test(linePrefix);
          if (isDirectory) directoryIndex = start;
          const isPinned = source.protectedMask[start] === 1;
          const isSeparator = isSeparatorLine(line);
          const isLowPriority = isSeparator || /^(?:total \S+)?$/.test(line);
          const hasCells = !isDirectory && !isPinned && !isLowPriority;
          return {
            text: line,
            start,
            end: start + 1,
            parentIndex: isDirectory ? undefined : directoryIndex,
            cells: hasCells ? linePrefix.trim().split(separator, MAX_COLUMNS) : undefined,
            isPinned,
            isSeparator,
            isLowPriority,
          };
        });
        const layout = {
          isFirstRowHeader: HEADER.test(getLinePrefix(lines[0] as string).trimEnd()),
          countReliableCells: (row: Row, header?: Row) => (header ? countAlignedCells(row, header) : Infinity),
        };
        return compressRows(rows, layout, context, budget);
      },
    };
  },
};
