// A regex with many alternatives is written as a table with one row each, and compiled into one regex.

interface PatternRow {
  /** The program, language or convention that produces the text. */
  producer: string;
  /** The flags of this regex are ignored; the table's `flags` apply. */
  pattern: RegExp;
  /** A text that only this row matches. `pattern-table.test.ts` checks it. */
  example: string;
}

interface PatternTableOptions {
  /** Must match directly before each row's pattern. */
  prefix?: RegExp;
  /** Must match directly after each row's pattern. */
  suffix?: RegExp;
  /** Whether group 1 captures the text between `prefix` and `suffix`. */
  capture?: boolean;
  flags?: string;
}

/** Every table in the loaded modules, so that none can be left out of the tests. */
export const PATTERN_TABLES: { rows: PatternRow[]; options: PatternTableOptions }[] = [];

export function joinPatternRows(rows: PatternRow[], { prefix, suffix, capture, flags }: PatternTableOptions): RegExp {
  const alternatives = rows.map(({ pattern }) => pattern.source).join('|');
  return new RegExp(`${prefix?.source ?? ''}(${capture ? '' : '?:'}${alternatives})${suffix?.source ?? ''}`, flags);
}

/** Returns a regex that tries `rows` in order. Call it only at module level, because it registers the table. */
export function compilePatternTable(rows: PatternRow[], options: PatternTableOptions = {}): RegExp {
  PATTERN_TABLES.push({ rows, options });
  return joinPatternRows(rows, options);
}
