import { styleText } from 'node:util';

/**
 * Names come from clients and history files, so control characters are replaced to prevent terminal escape injection.
 */
export const replaceControlCharacters = (text: string): string => text.replace(/[\p{Cc}\p{Cf}]/gu, '?');

export const formatHeading = (text: string): string => styleText('bold', text);

/** Columns whose index is in `textColumns` are left-aligned. All others are right-aligned. */
export function formatTable(header: string[], rows: string[][], textColumns = [0]): string {
  const allRows = [header, ...rows.map((row) => row.map(replaceControlCharacters))];
  const widths = header.map((_, column) => allRows.reduce((max, row) => Math.max(max, row[column]?.length ?? 0), 0));
  const [first = '', ...rest] = allRows.map((row) =>
    widths
      .map((width, column) => (row[column] ?? '')[textColumns.includes(column) ? 'padEnd' : 'padStart'](width))
      .join('  ')
      .trimEnd(),
  );
  return [formatHeading(first), ...rest].join('\n');
}
