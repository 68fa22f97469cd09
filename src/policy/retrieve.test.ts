import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { createNoisyLog } from '../../test/support/conversation.ts';
import { paginateText, retrievePage, selectText } from './retrieve.ts';

test('pages concatenate to the original, fit in 32,000 bytes and split no character', async () => {
  const text = fc
    .array(
      fc.tuple(fc.constantFrom('a', '😀', '字', 'é\r\n', 'line of text\n', '\0'), fc.integer({ min: 1, max: 15_000 })),
      { maxLength: 6 },
    )
    .map((runs) => runs.map(([unit, count]) => unit.repeat(count)).join(''));
  const property = fc.property(text, (original) => {
    const pages = paginateText(original);
    assert.equal(pages.join(''), original);
    for (const page of pages) assert.ok(page.isWellFormed() && Buffer.byteLength(page) <= 32_000);
  });
  await fc.assert(property, { seed: 2, numRuns: 100 });
});

test('a single page is returned unchanged, and multiple pages get a pagination header', () => {
  assert.equal(retrievePage('a\r\n\0\ud800', {}), 'a\r\n\0\ud800');
  assert.match(retrievePage(createNoisyLog(0, 1000), {}), /^\[caveman: page 1 of 2; for more, call again with page=2/);
  assert.ok(retrievePage(createNoisyLog(0, 1000), { page: 2 }).endsWith(createNoisyLog(0, 1000).slice(-200)));
  assert.throws(() => retrievePage('a', { page: 2 }), /Give a page from 1 to 1/);
});

test('a line range returns those lines with their line endings', () => {
  const selectLines = (range) => selectText('a\r\nb\nc\nd', { lines: range });
  assert.deepEqual(['1-2', '3', '3-', 'L2-L99', '2:3'].map(selectLines), [
    'a\r\nb\n',
    'c\n',
    'c\nd',
    'b\nc\nd',
    'b\nc\n',
  ]);
  for (const range of ['0-2', '5', '3-2', 'all']) assert.throws(() => selectLines(range), /between 1 and 4/);
});

test('a query returns the best-matching passages with their line numbers', () => {
  const passages = selectText(createNoisyLog(), { query: 'why was the connection refused?' });
  assert.match(passages, /^301\t.* ERROR payment 0 failed/m);
  assert.equal(passages.split('\n').length, 6);
  assert.match(selectText('第一行\n数据库连接失败\n', { query: '连接失败' }), /^2\t数据库连接失败/m);
  assert.match(selectText(createNoisyLog(), { query: 'zebra' }), /none of the 600 lines/);
});

test('a query with many matches returns each matching line and no other', () => {
  const expectedLines = createNoisyLog()
    .split('\n')
    .flatMap((line, index) => (line.includes('in 23 ms') ? `${index + 1}\t${line}` : []));
  assert.deepEqual(selectText(createNoisyLog(), { query: 'in 23 ms' }).split('\n'), [
    '[caveman: the best 86 of 86 matches in 600 lines, with line numbers]',
    ...expectedLines,
  ]);
});

test('a query finds its passage inside one very long line', () => {
  const json = JSON.stringify(
    Array.from({ length: 20_000 }, (_, id) => ({ id, name: id === 12_345 ? 'needle' : 'hay' })),
  );
  const passages = selectText(json, { query: 'needle' });
  assert.ok(passages.includes('needle') && passages.length < 3000);
});
