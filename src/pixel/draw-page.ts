import { PNG } from 'pngjs';
import { FONT, ROW_HEIGHT } from './font.ts';
import { MARGIN, type PageLayout } from './lay-out-pages.ts';

const [BLACK, WHITE] = [0, 255];
const GRAYSCALE_PNG_OPTIONS = {
  colorType: 0,
  inputColorType: 0,
  inputHasAlpha: false,
  filterType: 0,
  deflateLevel: 6,
  deflateStrategy: 0,
} as const;

export function drawPage({ width, height, rows }: PageLayout): Buffer {
  const data = Buffer.alloc(width * height, WHITE);
  for (const [index, row] of rows.entries()) {
    let glyphOffset = (MARGIN + index * ROW_HEIGHT) * width + MARGIN;
    for (const character of row) {
      const glyph = FONT.get(character);
      for (const [x, y] of glyph?.dots ?? []) data[glyphOffset + y * width + x] = BLACK;
      glyphOffset += glyph?.width ?? 0;
    }
  }
  return PNG.sync.write({ width, height, data } as PNG, { ...GRAYSCALE_PNG_OPTIONS });
}
