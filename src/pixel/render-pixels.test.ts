import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { PNG } from 'pngjs';
import { estimateTokens } from '../engine/estimate-tokens.ts';
import { extractIdentifiers } from './extract-identifiers.ts';
import { FONT, LINE_END } from './font.ts';
import { getImagePrice } from './image-prices.ts';
import { layOutPages } from './lay-out-pages.ts';
import { renderPixels } from './render-pixels.ts';
import { generateReport } from './sample-text.fixture.ts';

const CLAUDE = 'claude-sonnet-4-5';
const renderWithDefaults = (text, overrides) =>
  renderPixels({
    text,
    textTokens: estimateTokens(text),
    model: CLAUDE,
    maxPages: 4,
    marker: '[marker]',
    ...overrides,
  });
const assertProperty = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: 200 });
const fragments = [
  'a',
  'W'.repeat(70),
  ' ',
  ' '.repeat(70),
  '\n',
  '\t',
  '{#1}',
  '{#',
  '}',
  '9f2c41e7ab',
  '10.0.0.7',
  '.',
  '7',
];
const textArbitrary = fc.array(fc.constantFrom(...fragments), { size: 'large' }).map((parts) => parts.join(''));

test("prices match the providers' own examples, and an unknown model has none", () => {
  assert.equal(getImagePrice('us.anthropic.claude-opus-4-7').countTokens(1000, 1000), 1296);
  assert.equal(getImagePrice(CLAUDE).countTokens(1092, 1092), 1521);
  assert.equal(getImagePrice('gpt-5.4').countTokens(1024, 1024), 1229);
  assert.equal(getImagePrice('gpt-4o-2024-08-06').countTokens(768, 768), 765);
  for (const model of ['gpt-4o-mini', 'gemini-2.5-pro', 'llama-3', '']) assert.equal(getImagePrice(model), undefined);
});

test('the token count covers the rendered pages and the caption, and is below that of the text', () => {
  for (const model of [CLAUDE, 'gpt-5.4', 'gpt-4.1']) {
    const text = generateReport(400);
    const pixels = renderWithDefaults(text, { model });
    const price = getImagePrice(model);
    const sizes = pixels.pages.map((page) => PNG.sync.read(page));
    assert.ok(sizes.every(({ width, height }) => width <= price.maxWidth && height <= price.maxHeight));
    const billedTokens = sizes.reduce(
      (sum, { width, height }) => sum + price.countTokens(width, height),
      estimateTokens(pixels.text),
    );
    assert.ok(billedTokens <= pixels.tokens && pixels.tokens < estimateTokens(text) / 2, model);
    assert.equal(renderWithDefaults(text, { model, textTokens: pixels.tokens }), undefined);
  }
});

test('renders no pages for text that is too short, too long, has an unsupported character or is mostly hashes', () => {
  assert.equal(renderWithDefaults(generateReport(20)), undefined);
  assert.equal(renderWithDefaults(generateReport(3000)), undefined);
  assert.equal(renderWithDefaults(generateReport(200), { maxPages: 0 }), undefined);
  for (const character of ['é', '漢', '😀', '\0', '\r', '\ud800', LINE_END])
    assert.equal(renderWithDefaults(generateReport(200) + character), undefined);
  assert.equal(renderWithDefaults(Array.from({ length: 200 }, () => crypto.randomUUID()).join('\n')), undefined);
  assert.deepEqual(
    renderWithDefaults(generateReport(200).replaceAll('\n', '\r\n')).pages,
    renderWithDefaults(generateReport(200)).pages,
  );
});

test('identifiers are listed once each in the caption, and words stay on the pages', () => {
  const identifiers = ['9f2c41e', '123e4567-e89b-12d3-a456-426614174000', '10.0.0.7', '1799088480695', 'x9fK2mQz'];
  const words = 'sha256sum Utf8Decoder 2027-01-05T10:00:00Z 0.29547213 internationalization';
  assert.deepEqual(extractIdentifiers(`${identifiers.join(' ')} ${words} 9f2c41e`), {
    text: `{#1} {#2} {#3} {#4} {#5} ${words} {#1}`,
    identifiers,
  });
  assert.match(renderWithDefaults(`${generateReport(200)} commit 9f2c41e`).text, /^\[marker\]\n.*\n1 9f2c41e$/s);
});

test('substituting the identifiers for their placeholders restores the text', () =>
  assertProperty(textArbitrary, (original) => {
    const { text, identifiers } = extractIdentifiers(original);
    assert.equal(
      text.replace(/\{#(\d+)\}/g, (_, number) => identifiers[number - 1]),
      original,
    );
  }));

test('the rows contain the entire text, and each row fits the page width', () =>
  assertProperty(textArbitrary, (text) => {
    const rows = layOutPages(text, 504, getImagePrice(CLAUDE)).flatMap((page) => page.rows);
    assert.equal(rows.join('').replaceAll(LINE_END, '\n'), text);
    for (const row of rows) assert.ok([...row].reduce((sum, character) => sum + FONT.get(character).width, 0) <= 496);
  }));

test('no two characters have the same glyph', () => {
  assert.equal(new Set(FONT.values().map((glyph) => JSON.stringify(glyph))).size, FONT.size);
});
