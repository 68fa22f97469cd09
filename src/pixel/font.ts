// A proportional bitmap font with 7-pixel capitals. It covers printable ASCII and the few symbols that compressed
// output uses.
import sevenPlus from 'js-pixel-fonts/data/seven-plus.json' with { type: 'json' };

/** Represents a line break, so that short lines do not waste the rest of a row. */
export const LINE_END = '↵';
export const ROW_HEIGHT = 11;

const LETTER_SPACING = 1;

export interface Glyph {
  /** In pixels, including `LETTER_SPACING`. */
  width: number;
  dots: [x: number, y: number][];
}

const parseBitmap = (offset: number, rows: string) => ({
  offset,
  pixels: rows.split(' ').map((row) => [...row].map((dot) => Number(dot === '#'))),
});

const bitmaps = {
  ...sevenPlus.glyphs,
  // Overrides for glyphs that are misread in the original font, and additional symbols.
  1: parseBitmap(0, '.#. ##. .#. .#. .#. .#. ###'),
  4: parseBitmap(0, '...#. ..##. .#.#. #..#. ##### ...#. ...#.'),
  5: parseBitmap(0, '##### #.... ####. ....# ....# #...# .###.'),
  7: parseBitmap(0, '##### ....# ...#. ...#. ..#.. ..#.. ..#..'),
  8: parseBitmap(0, '.###. #...# #...# .###. #...# #...# .###.'),
  l: parseBitmap(0, '#. #. #. #. #. #. .#'),
  ':': parseBitmap(2, '## ## .. ## ##'),
  '\t': parseBitmap(0, '.........'),
  '…': parseBitmap(6, '#.#.#'),
  '×': parseBitmap(3, '#.# .#. #.#'),
  '→': parseBitmap(1, '...#.. ....#. ###### ....#. ...#..'),
  [LINE_END]: parseBitmap(
    0,
    '.........#.. .........#.. ....#....#.. ...##....#.. ..########.. ...##....... ....#.......',
  ),
};

export const FONT: ReadonlyMap<string, Glyph> = new Map(
  Object.entries(bitmaps).map(([character, { offset, pixels }]) => [
    character,
    {
      width: (pixels[0]?.length ?? 0) + LETTER_SPACING,
      dots: pixels.flatMap((row, y) => row.flatMap((dot, x): Glyph['dots'] => (dot ? [[x, y + offset]] : []))),
    },
  ]),
);

/**
 * Returns true if `FONT` has every character of `text`. Text that contains `LINE_END` is rejected, because it would be
 * ambiguous.
 */
export const canDrawText = (text: string): boolean =>
  !text.includes(LINE_END) && [...new Set(text)].every((character) => character === '\n' || FONT.has(character));
