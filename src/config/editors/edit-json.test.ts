import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { removeJsonValue, setJsonValue } from './edit-json.ts';
import { parseJsonc } from './read-jsonc.ts';

const key = fc.stringMatching(/^[a-z]{1,6}$/);
const value = fc
  .jsonValue({ maxDepth: 2, stringUnit: 'grapheme-ascii' })
  .map((json) => JSON.parse(JSON.stringify(json)));
const comment = fc.constantFrom('', ' // why, "not" }', ' /* , ] */');

/** An arbitrary JSON object with comments and varied formatting. */
const jsoncDocument = fc
  .record({
    entries: fc.uniqueArray(fc.tuple(key, value, comment), { selector: ([name]) => name, minLength: 1, maxLength: 4 }),
    indent: fc.constantFrom('  ', '\t', '    '),
    lineEnding: fc.constantFrom('\n', '\r\n'),
    trailingComma: fc.boolean(),
    oneLine: fc.boolean(),
  })
  .map(({ entries, indent, lineEnding, trailingComma, oneLine }) => {
    if (oneLine) return JSON.stringify(Object.fromEntries(entries));
    const lines = entries.map(([name, json, trailingComment], index) => {
      const comma = trailingComma || index < entries.length - 1 ? ',' : '';
      return `${indent}"${name}": ${JSON.stringify(json)}${comma}${trailingComment}`;
    });
    return ['// top', '{', ...lines, '}', ''].join(lineEnding);
  });

test('adding an entry and removing it restores the original text', async () => {
  await fc.assert(
    fc.property(jsoncDocument, value, (text, added) => {
      const edited = setJsonValue(text, ['OURS'], added);
      assert.deepEqual(parseJsonc(edited, 'x'), { ...parseJsonc(text, 'x'), OURS: added });
      assert.equal(removeJsonValue(edited, ['OURS']), text);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('removing any entry preserves the other entries and every comment', async () => {
  await fc.assert(
    fc.property(jsoncDocument, fc.nat(), (text, seedIndex) => {
      const names = Object.keys(parseJsonc(text, 'x'));
      const { [names[seedIndex % names.length]]: _removed, ...others } = parseJsonc(text, 'x');
      const edited = removeJsonValue(text, [names[seedIndex % names.length]]);
      assert.deepEqual(parseJsonc(edited, 'x'), others);
      assert.equal(edited.split('// why').length, text.split('// why').length);
    }),
    { seed: 2, numRuns: 300 },
  );
});

test('a comment stays on the line of its entry, and never comments out a bracket', () => {
  assert.equal(setJsonValue('{\n  "a": 1 // one\n}', ['b', 0], 2), '{\n  "a": 1, // one\n  "b": [\n    2\n  ]\n}');
  assert.deepEqual(parseJsonc(removeJsonValue('{ "a": 1, // one\n  "b": 2 }', ['b']), 'x'), { a: 1 });
  assert.deepEqual(parseJsonc(setJsonValue('// nothing yet', ['a'], 1), 'x'), { a: 1 });
});
