import assert from 'node:assert/strict';
import { test } from 'node:test';
import './index.ts';
import { joinPatternRows, PATTERN_TABLES } from './pattern-table.ts';

test('loading the engine registers its pattern tables', () => {
  assert.ok(PATTERN_TABLES.length > 0);
});

for (const { rows, options } of PATTERN_TABLES) {
  for (const row of rows) {
    test(`${row.producer}: ${JSON.stringify(row.example)} matches its own row and no other`, () => {
      const matchingRows = rows.filter((candidate) => joinPatternRows([candidate], options).test(row.example));
      assert.deepEqual(matchingRows, [row]);
      assert.match(row.example, joinPatternRows(rows, options));
      assert.equal(row.pattern.flags, '');
    });
  }
}
