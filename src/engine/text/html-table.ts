/** A span of more columns than this is for layout. The limit keeps the output proportional to the input. */
const MAX_MERGED_COLUMNS = 40;
const MAX_REPEATED_CHARS = 60;

/** Renders the cells of an HTML table in order, and fills each position that a merged cell covers. */
export class HtmlTable {
  /** For each column, the merged cell that covers it in the next `rowCount` rows. */
  readonly #mergedCells: ({ text: string; rowCount: number } | undefined)[] = [];
  #columnIndex = 0;

  /** A `rowSpan` of 0 extends to the end of the table. */
  renderCell(text: string, rowSpan: number, columnSpan: number): string {
    let output = '';
    while (this.#mergedCells[this.#columnIndex]?.rowCount) output += this.#renderCoveredPosition();
    const mergedText = text && text.length <= MAX_REPEATED_CHARS ? `${text} (merged)` : '(merged)';
    const rowCount = rowSpan === 0 ? Infinity : Math.max(0, Math.floor(rowSpan) - 1 || 0);
    for (let offset = 0; offset === 0 || offset < Math.min(columnSpan, MAX_MERGED_COLUMNS); offset++) {
      if (this.#columnIndex < MAX_MERGED_COLUMNS) this.#mergedCells[this.#columnIndex] = { text: mergedText, rowCount };
      this.#columnIndex++;
      output += ` | ${offset === 0 ? text : mergedText}`;
    }
    return output;
  }

  /** Returns the positions after the row's last cell that cells of earlier rows cover. */
  endRow(): string {
    const lastIndex = this.#mergedCells.findLastIndex((cell) => cell?.rowCount);
    let output = '';
    while (this.#columnIndex <= lastIndex) output += this.#renderCoveredPosition();
    this.#columnIndex = 0;
    return output;
  }

  #renderCoveredPosition(): string {
    const cell = this.#mergedCells[this.#columnIndex++];
    if (!cell?.rowCount) return ' | ';
    cell.rowCount--;
    return ` | ${cell.text}`;
  }
}
