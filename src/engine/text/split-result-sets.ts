// Finds the result sets of a table, and separates their data rows from titles, headers and totals.
import type { Chunk } from '../select/chunk.ts';
import { findSums } from '../select/find-sums.ts';
import type { ColumnProfile } from '../select/profile-columns.ts';

const NUMERIC_CELL = /^[^\p{L}\d]{0,3}\d/u;
const YEAR = /^(?:19|20)\d\d$/;
const TOTAL_LABEL = /^(?:grand |sub-?)?totals?:?$/i;
/** More rows than this with no number are data, such as failed measurements, and not headers. */
const MAX_UNMARKED_HEADERS = 8;
const MAX_FOOTER_ROWS = 2;
const MIN_NUMERIC_ROW_RATIO = 0.9;

export interface Row extends Chunk {
  /** Undefined for a separator or any other line that has no cells. */
  cells?: string[];
  isSeparator?: boolean;
}

export interface ResultSet {
  /** Undefined if no row is known to name the columns. */
  headerIndex?: number;
  rowIndexes: number[];
}

const hasNumber = ({ cells }: Row) => Boolean(cells?.some((cell) => NUMERIC_CELL.test(cell)));
const getFilledCells = ({ cells = [] }: Row) => cells.filter(Boolean);

/** Returns true if `row` could name columns: its cells are distinct words, or years. */
function isHeaderLike(row: Row, isFirst: boolean): boolean {
  const cells = getFilledCells(row);
  const numericCells = cells.filter((cell) => NUMERIC_CELL.test(cell));
  if (isFirst) return numericCells.length !== 1 && numericCells.every((cell) => YEAR.test(cell));
  return numericCells.length === 0 && new Set(cells).size === cells.length && !/\d/.test(cells[0] ?? '');
}

/** A row with cells that is in no result set is a title, a header or a footer. */
export function splitResultSets(rows: Row[], isFirstRowHeader: boolean): ResultSet[] {
  const indexes = [...rows.keys()].filter((index) => rows[index]?.cells);
  const getRow = (index: number) => rows[index] as Row;
  const textIndexes = indexes.filter((index) => !hasNumber(getRow(index)));
  const isNumericTable = textIndexes.length <= indexes.length * (1 - MIN_NUMERIC_ROW_RATIO);
  const headerLikeIndexes = isNumericTable ? textIndexes.filter((index) => isHeaderLike(getRow(index), false)) : [];
  const unmarkedHeaders = new Set(headerLikeIndexes.length <= MAX_UNMARKED_HEADERS ? headerLikeIndexes : []);
  const hasSeparatorPerRow = rows.filter(({ isSeparator }) => isSeparator).length > indexes.length / 3;
  const resultSets: ResultSet[] = [{ rowIndexes: [] }];
  let headerText: string | undefined;
  for (const index of indexes) {
    const row = getRow(index);
    const current = resultSets.at(-1) as ResultSet;
    const isAtStart = resultSets.length === 1 && current.rowIndexes.length === 0;
    const isAfterRow = Boolean(rows[index - 1]?.cells);
    const isUnderlined = rows[index + 1]?.isSeparator && !hasSeparatorPerRow && (!isAfterRow || !hasNumber(row));
    const isTitle = isAtStart && getFilledCells(row).length < 2 && (row.cells as string[]).length > 2;
    if (isTitle) continue;
    const isFirstHeader = isAtStart && (isFirstRowHeader || isNumericTable) && isHeaderLike(row, true);
    const isHeader = isFirstHeader || row.text === headerText || (isUnderlined && (!isAfterRow || isNumericTable));
    if (isHeader || unmarkedHeaders.has(index)) {
      resultSets.push({ headerIndex: isHeader || !isAfterRow ? index : undefined, rowIndexes: [] });
      if (isHeader) headerText = row.text;
    } else current.rowIndexes.push(index);
  }
  for (const { rowIndexes } of hasSeparatorPerRow ? [] : resultSets) {
    const footerSize = rowIndexes.length - rowIndexes.findLastIndex((index) => rows[index - 1]?.isSeparator);
    if (footerSize <= MAX_FOOTER_ROWS && footerSize < rowIndexes.length) rowIndexes.length -= footerSize;
  }
  return resultSets.filter(({ rowIndexes }) => rowIndexes.length > 0);
}

/** Returns the indexes of the rows that total other rows, recognized by their sum or by an English label. */
export function findTotalRows(rows: Row[], rowIndexes: number[], profiles: ColumnProfile[]): Set<number> {
  const summedIndexes = profiles.flatMap(({ readings, chunkIndexes }) =>
    readings.flatMap(findSums).map((position) => chunkIndexes[position] as number),
  );
  const labelledIndexes = rowIndexes
    .slice(-MAX_FOOTER_ROWS)
    .filter((index) => rows[index]?.cells?.some((cell) => TOTAL_LABEL.test(cell)));
  return new Set([...summedIndexes, ...labelledIndexes]);
}
