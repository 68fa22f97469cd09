// Removes the padding from a table with `|` or box-drawing delimiters. Only spaces that align a column are padding, so
// a line that is not aligned with the other rows is left as it is.
import { getLinePrefix } from '../source-text.ts';

export const SEPARATOR_LINE = /^[\s|+:=─-╿-]*[-=─━═]{3}[\s|+:=─-╿-]*$/;
const NON_SEPARATOR_CHAR = /[^\s|+:=─-╿-]/;
/** A character that may occupy zero or two columns, so that its cell's length differs from its width. */
const VARIABLE_WIDTH_CHAR = /[^ -\u02ff\u0370-\u04ff]/;

interface Column {
  width: number | undefined;
  isRightAligned: boolean;
}

export const isSeparatorLine = (line: string) =>
  SEPARATOR_LINE.test(getLinePrefix(line)) && !NON_SEPARATOR_CHAR.test(line);

/** Whether every delimiter has a space on each side that faces a cell. */
const isPadded = (cells: string[]) =>
  cells.every(
    (cell, index) =>
      (index === 0 || cell === '' || cell[0] === ' ') &&
      (index === cells.length - 1 || cell === '' || cell.endsWith(' ')),
  );

/** `dataCells` excludes the header, which is often centred. */
function measureColumn(dataCells: string[], isLast: boolean): Column {
  const width = dataCells.find((cell) => !VARIABLE_WIDTH_CHAR.test(cell))?.length;
  const endsAtColumnEdge = (cell: string) => (isLast ? cell.length === width : !cell.endsWith('  '));
  return { width, isRightAligned: dataCells.every((cell) => !cell.trim() || endsAtColumnEdge(cell)) };
}

function trimCell(cell: string, { isRightAligned }: Column, isLast: boolean): string {
  let end = cell.length;
  // No delimiter follows the last cell, so nothing shows that its trailing spaces are padding.
  while (!isLast && cell[end - 1] === ' ') end--;
  return cell.slice(0, end).replace(isRightAligned ? /^ +/ : /^ /, '');
}

/** Returns one line for each of `lines`. A horizontal rule becomes `---`. */
export function removeCellPadding(lines: string[], delimiter: string, columnCount: number): string[] {
  const lastIndex = columnCount - 1;
  const cellsByLine = lines.map((line) => {
    const cells = line.split(delimiter);
    return cells.length === columnCount && !isSeparatorLine(line) && isPadded(cells) ? cells : undefined;
  });
  const [firstRow, ...otherRows] = cellsByLine.filter((cells) => cells !== undefined);
  if (!firstRow) return lines;
  const firstRowIndex = cellsByLine.indexOf(firstRow);
  const header = isSeparatorLine(lines[firstRowIndex + 1] ?? '') ? firstRow : undefined;
  const dataRows = header ? otherRows : [firstRow, ...otherRows];
  const columns = firstRow.map((_, index) =>
    measureColumn(
      dataRows.map((cells) => cells[index] as string),
      index === lastIndex,
    ),
  );
  const isAligned = (cell: string, index: number) =>
    index === lastIndex || cell.length === columns[index]?.width || VARIABLE_WIDTH_CHAR.test(cell);
  const alignedRows = new Set(dataRows.filter((cells) => cells.every(isAligned)));
  if (alignedRows.size <= dataRows.length / 2) return lines;
  const outputDelimiter = lines.some((line) => line.includes('|')) ? delimiter : '|';
  return lines.map((line, lineIndex) => {
    // Below the header's rule, a padded line of dashes is a row of data.
    if (isSeparatorLine(line) && (lineIndex <= firstRowIndex + 1 || !line.includes(' '))) return '---';
    const cells = cellsByLine[lineIndex];
    if (cells && cells === header) return cells.map((cell) => cell.trim()).join(outputDelimiter);
    if (!cells || !alignedRows.has(cells)) return line;
    return cells
      .map((cell, index) => trimCell(cell, columns[index] as Column, index === lastIndex))
      .join(outputDelimiter);
  });
}
