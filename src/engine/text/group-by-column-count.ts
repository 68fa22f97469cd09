interface ColumnCountGroups {
  /** The most common column count. In a tie, the one that occurs first. */
  columnCount: number;
  /** The lines that have `columnCount` columns. */
  rows: string[];
  rowsByColumnCount: Map<number, string[]>;
}

/** Groups `lines`, which must not be empty, by the number of cells that `splitCells` returns. */
export function groupByColumnCount(lines: string[], splitCells: (line: string) => string[]): ColumnCountGroups {
  const rowsByColumnCount = Map.groupBy(lines, (line) => splitCells(line).length);
  const [columnCount, rows] = [...rowsByColumnCount].reduce((a, b) => (b[1].length > a[1].length ? b : a));
  return { columnCount, rows, rowsByColumnCount };
}
