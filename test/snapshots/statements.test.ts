// "Truthfulness": every statement in a replacement is checked against its original by an independent program.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { compress } from '../../src/engine/index.ts';
import { generateLines, getWord, SAMPLES } from '../../src/engine/samples.fixture.ts';
import { createToolTurn, openPolicyHarness } from '../../src/policy/compress-conversation.fixture.ts';
import { CASES } from './cases.ts';
import { checkStatements } from './statements/check-statements.ts';
import { resolveBackReferences } from './statements/resolve-back-references.ts';

const FUZZ_OPTIONS = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 30) };
const readFixture = (name) => readFileSync(join(import.meta.dirname, 'fixtures', `${name}.txt`), 'utf8');

function assertTruthful(original, task) {
  for (const lossy of [true, false])
    assert.deepEqual(checkStatements(original, compress(original, { lossy, query: { task } })).falseStatements, []);
}

test('every statement about a real output is true', () => {
  for (const [name, task] of CASES) assertTruthful(readFixture(name), task);
});

test('every statement about a generated sample is true', () => {
  for (const { generate } of Object.values(SAMPLES)) assertTruthful(generate(900), 'the largest zeppelin');
});

const CELL_GENERATORS = [
  (n) => String((n * 7919) % 9973),
  (n) => (n % 3 ? '' : String(n - 200)),
  (n) => (n % 50 ? String((n * 31) % 977) : 'timeout'),
  (n) => `3.${n % 14}`,
  (n) => ((n * 7919) % 256).toString(16).padStart(2, '0'),
  (n) => new Date(1_772_400_000_000 + n * 977_000).toISOString().replace('Z', ['Z', '+09:00', '-08:00'][n % 3]),
  ...['fr-FR', 'de-DE', 'de-CH'].map((locale) => (n) => (((n * 7919) % 99_991) * 0.37 - 900).toLocaleString(locale)),
  getWord,
];

test('every statement about a generated table is true', () => {
  const resultSetArbitrary = fc.tuple(
    fc.integer({ min: 400, max: 900 }),
    fc.array(fc.constantFrom(...CELL_GENERATORS), { minLength: 3, maxLength: 3 }),
  );
  const resultSetsArbitrary = fc.array(resultSetArbitrary, { minLength: 1, maxLength: 2 });
  fc.assert(
    fc.property(fc.constantFrom(';', '\t', '|'), resultSetsArbitrary, (delimiter, resultSets) => {
      const tables = resultSets.map(([rowCount, generators]) => {
        const rows = generateLines(rowCount, (n) => [n, ...generators.map((generate) => generate(n))].join(delimiter));
        return `${['id', 'first', 'second', 'third'].join(delimiter)}\n${rows}`;
      });
      assertTruthful(tables.join('\n'), 'the largest');
    }),
    FUZZ_OPTIONS,
  );
});

test('the back-references in a changed output resolve to that output', async () => {
  await using harness = await openPolicyHarness();
  const editArbitrary = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom([], ['changed'], [' ', 'added']));
  const nameArbitrary = fc.constantFrom('sqlite-csv', 'cat-source', 'python-logging', 'ls-long', 'yaml-dump');
  let resolvedCount = 0;
  await fc.assert(
    fc.asyncProperty(nameArbitrary, fc.array(editArbitrary, { maxLength: 4 }), async (name, edits) => {
      const earlier = readFixture(name);
      const lines = earlier.split('\n');
      for (const [index, removedCount, added] of edits)
        lines.splice(index % (lines.length - 3), removedCount, ...added);
      const history = [earlier, 'ok', lines.join('\n')].flatMap((text) =>
        createToolTurn(text, { input: { command: text === 'ok' ? './update' : './report' } }),
      );
      for (const length of [2, 4]) await harness.compressHistory(history.slice(0, length));
      const { texts } = await harness.compressHistory(history);
      const resolved = resolveBackReferences(texts[2], { original: earlier, text: texts[0] });
      if (resolved === undefined) return;
      resolvedCount++;
      const expected = lines.join('\n');
      if (resolved !== expected) assert.equal(resolved, compress(expected, { lossy: false }).text);
    }),
    FUZZ_OPTIONS,
  );
  assert.ok(resolvedCount > FUZZ_OPTIONS.numRuns / 2);
});

const FALSIFICATIONS = [
  ['sqlite-csv', /\[… (\d+) lines/, '[… 1$1 lines'],
  ['sqlite-csv', /to 9120\.5/, 'to 9120'],
  ['sqlite-json', /chargeback ×1/, 'chargeback ×2'],
  ['http-server', /^\[(\d+)×\]/m, '[1$1×]'],
  ['git-diff-lockfile', / → (\d)/, ' → 1$1'],
];

test('the checker reports a false count, range or version', () => {
  for (const [name, pattern, replacement] of FALSIFICATIONS) {
    const original = readFixture(name);
    const result = compress(original);
    const falsified = { ...result, text: result.text.replace(pattern, replacement) };
    assert.notDeepEqual(checkStatements(original, falsified).falseStatements, [], String(pattern));
  }
});
