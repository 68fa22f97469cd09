import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { distance } from 'fastest-levenshtein';
import { PNG } from 'pngjs';
import { renderPixels } from '../../../src/pixel/render-pixels.ts';
import { generateReport } from '../../../src/pixel/sample-text.fixture.ts';

/** Tesseract needs glyphs about 20 pixels high. Bilinear upscaling adds no information. */
function upscaleImage(png, scale = 3) {
  const { width, height, data } = PNG.sync.read(png);
  const getPixel = (x, y) => data[4 * (y * width + x)] ?? 255;
  const grey = Uint8Array.from({ length: width * height * scale ** 2 }, (_, index) => {
    const [x, y] = [(index % (width * scale)) / scale, Math.floor(index / (width * scale)) / scale];
    const [left, top] = [Math.floor(x), Math.floor(y)];
    const interpolateRow = (row) => getPixel(left, row) * (left + 1 - x) + getPixel(left + 1, row) * (x - left);
    return interpolateRow(top) * (top + 1 - y) + interpolateRow(top + 1) * (y - top);
  });
  return Buffer.concat([Buffer.from(`P5 ${width * scale} ${height * scale} 255\n`), grey]);
}

test('OCR recovers over 98% of the text of a rendered page', (t) => {
  // Use one line, because Tesseract cannot recognize the newline glyph.
  const text = generateReport(100).replaceAll('\n', ' ');
  const { pages } = renderPixels({ text, textTokens: 2000, model: 'claude-sonnet-4-5', maxPages: 1, marker: '' });
  const recognizedText = execFileSync('tesseract', ['-', '-', '--psm', '6'], {
    input: upscaleImage(pages[0]),
    env: { PATH: process.env.PATH, OMP_THREAD_LIMIT: '1' },
    stdio: 'pipe',
    encoding: 'utf8',
  });
  const accuracy = 1 - distance(text, recognizedText.replace(/\s+/g, ' ').trim()) / text.length;
  t.diagnostic(`${(100 * accuracy).toFixed(1)}% of ${text.length} characters`);
  assert.ok(accuracy > 0.98, recognizedText);
});
