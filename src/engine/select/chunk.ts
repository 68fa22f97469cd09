/** The smallest part of a text that is selected or omitted: a record, a log event, a search hit or a paragraph. */
export interface Chunk {
  text: string;
  /**
   * Set if the query adds to `text`, such as a match inside a truncated line. The selector replaces `text` with the
   * result after the rules that ignore the query, so that the additions displace no other chunk.
   */
  renderForQuery?(): string;
  /** The half-open range [`start`, `end`) in the source, in lines or items. */
  start: number;
  end: number;
  /** True if the chunk is only part of a line. Its omission marker then counts characters. */
  isPartial?: boolean;
  /** Similar chunks share a template. */
  template?: string;
  /** The index of an earlier chunk that is selected with this one as its context, such as its heading. */
  parentIndex?: number;
  /** Indexes of chunks that identify this one, such as the `name` key of a configuration block. */
  labelIndexes?: number[];
  severity?: Severity;
  /** True if the chunk is always selected, and rendered verbatim. */
  isPinned?: boolean;
  /** True if the chunk is always selected, but lossless transforms may apply to it. */
  isRequired?: boolean;
  /** True if the chunk is selected only when it matches the query, such as a passed test. */
  isLowPriority?: boolean;
  /** A few words that identify the chunk in an omission marker. */
  shortLabel?: string;
}

export const WARNING = 1;
export const FAILURE = 2;
export type Severity = 0 | typeof WARNING | typeof FAILURE;

/** The values of one field across the chunks that have it. */
export interface Column {
  name: string;
  chunkIndexes: number[];
  values: string[];
}

export function addCell(columns: Map<string, Column>, name: string, chunkIndex: number, value: string): void {
  let column = columns.get(name);
  if (!column) {
    column = { name, chunkIndexes: [], values: [] };
    columns.set(name, column);
  }
  column.chunkIndexes.push(chunkIndex);
  column.values.push(value);
}
