import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { createLocator, findValueEnd, MalformedJsonError, parseSpan, scanMembers } from './json-scan.ts';

const propertyOptions = { seed: 5, numRuns: 300 };
const specialCharacterString = fc.string({ unit: fc.constantFrom(...'"\\{}[],: \né😀a'), maxLength: 8 });
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { depthSize: 'small' },
    fc.oneof(specialCharacterString, fc.integer(), fc.constantFrom(null, true, 1e-7)),
    fc.array(tie('value'), { maxLength: 4 }),
    fc.dictionary(specialCharacterString, tie('value'), { maxKeys: 4, noNullPrototype: true }),
  ),
}));
const indent = fc.constantFrom('', ' ', '\t', '\r\n');

const listPaths = (node, path = []) => [
  [path, node],
  ...(node && typeof node === 'object'
    ? Object.entries(node).flatMap(([key, child]) =>
        listPaths(child, [...path, Array.isArray(node) ? Number(key) : key]),
      )
    : []),
];

test('every value is located, with any JSON whitespace', async () => {
  await fc.assert(
    fc.property(value, indent, (inner, space) => {
      const bytes = Buffer.from(JSON.stringify([inner], null, space));
      assert.equal(findValueEnd(bytes, 0), bytes.length);
      const locate = createLocator(bytes, { start: 0, end: bytes.length });
      for (const [path, expected] of listPaths([inner])) assert.deepEqual(parseSpan(bytes, locate(path)), expected);
    }),
    propertyOptions,
  );
});

test('a container truncated at any offset is rejected', async () => {
  await fc.assert(
    fc.property(value, fc.nat(), (inner, cutOffset) => {
      const completeBytes = Buffer.from(JSON.stringify({ inner }));
      const bytes = completeBytes.subarray(0, cutOffset % completeBytes.length);
      assert.throws(() => findValueEnd(bytes, 0), MalformedJsonError);
      assert.throws(() => scanMembers(bytes, 0, (_, start) => findValueEnd(bytes, start)), MalformedJsonError);
    }),
    propertyOptions,
  );
});

test('for a duplicate key, escaped or not, the last value is used and flagged', () => {
  const bytes = Buffer.from(String.raw`{"a":{"b":1,"\u0062":2},"c":3}`);
  const locate = createLocator(bytes, { start: 0, end: bytes.length });
  assert.equal(parseSpan(bytes, locate(['a', 'b'])), 2);
  assert.deepEqual([locate(['a', 'b']).hasDuplicateKey, locate(['c']).hasDuplicateKey], [true, false]);
});
