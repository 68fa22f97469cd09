import { FONT, LINE_END, ROW_HEIGHT } from './font.ts';
import type { ImagePrice } from './image-prices.ts';

export const MARGIN = 4;
/** Providers document lower accuracy for images with an edge shorter than this many pixels. */
const MIN_HEIGHT = 200;
/** A word with its trailing spaces. A word that could exceed the row width is matched in several parts. */
const WORD = new RegExp(`[^ ${LINE_END}]{1,60} {0,60}${LINE_END}?| {1,60}|${LINE_END}`, 'g');

export interface PageLayout {
  width: number;
  height: number;
  rows: string[];
}

const measureTextWidth = (text: string) =>
  [...text].reduce((sum, character) => sum + (FONT.get(character)?.width ?? 0), 0);

/** Wraps `text` into rows and pages. The concatenated rows equal `text`, with `LINE_END` for each line break. */
export function layOutPages(text: string, width: number, { maxHeight }: ImagePrice): PageLayout[] {
  const rows: string[] = [];
  let remainingWidth = 0;
  for (const word of text.replaceAll('\n', LINE_END).match(WORD) ?? []) {
    for (const segment of measureTextWidth(word) > width / 2 ? word : [word]) {
      const segmentWidth = measureTextWidth(segment);
      if (segmentWidth > remainingWidth) {
        rows.push('');
        remainingWidth = width - 2 * MARGIN;
      }
      rows[rows.length - 1] += segment;
      remainingWidth -= segmentWidth;
    }
  }
  const rowsPerPage = Math.floor((maxHeight - 2 * MARGIN) / ROW_HEIGHT);
  return Array.from({ length: Math.ceil(rows.length / rowsPerPage) }, (_, pageIndex) => {
    const pageRows = rows.slice(pageIndex * rowsPerPage, (pageIndex + 1) * rowsPerPage);
    return { width, height: Math.max(MIN_HEIGHT, pageRows.length * ROW_HEIGHT + 2 * MARGIN), rows: pageRows };
  });
}
