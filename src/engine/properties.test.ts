// Property tests of the engine's invariants, on samples of every format that are truncated, concatenated and mutated
// with edge-case characters.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';
import { compress, estimateTokens, TRANSFORMS } from './index.ts';
import { generateLines, MARKER, SAMPLES, SOURCE_CODE } from './samples.fixture.ts';
import { TRANSFORM_NAMES } from './transforms.ts';

const FUZZ_OPTIONS = {
  seed: Number(process.env.FUZZ_SEED ?? 1),
  numRuns: Number(process.env.FUZZ_RUNS ?? 120),
  endOnFailure: true,
};
const countO200kTokens = (text) => countTokens(text, { disallowedSpecial: new Set() });

const insertionArbitrary = fc.oneof(
  fc.constantFrom(
    '\n',
    '\r\n',
    '\r',
    '\t',
    '\0',
    '"',
    "'",
    '\\',
    '{',
    ']',
    '<',
    '|',
    ',',
    '```\n',
    '\x1b[31m',
    'İ',
    '$&',
  ),
  fc.constantFrom('😀', '\\ud83d', '&#xd83d;', '"""', '\n@@ -1 +1 @@\n', '\n\n\n', '😀'.repeat(700), '漢'.repeat(900)),
  fc.string({ unit: 'binary' }),
);
const sampleArbitrary = fc
  .tuple(
    fc.constantFrom(...Object.values(SAMPLES)),
    fc.oneof(fc.integer({ min: 4, max: 60 }), fc.integer({ min: 200, max: 420 })),
  )
  .map(([{ generate }, size]) => generate(size));
const editArbitrary = fc.tuple(fc.nat(1000), fc.constantFrom(0, 0, 1, 40, 100_000), insertionArbitrary);
const mutatedArbitrary = fc
  .tuple(fc.array(sampleArbitrary, { minLength: 1, maxLength: 2 }), fc.array(editArbitrary, { maxLength: 4 }))
  .map(([parts, edits]) =>
    edits
      .reduce((text, [position, removedLength, insertedText]) => {
        const offset = Math.floor((text.length * position) / 1000);
        return text.slice(0, offset) + insertedText + text.slice(offset + removedLength);
      }, parts.join('\n'))
      .toWellFormed(),
  );
const textArbitrary = fc.oneof(
  { arbitrary: mutatedArbitrary, weight: 4 },
  { arbitrary: mutatedArbitrary.map((output) => JSON.stringify({ output })), weight: 1 },
);
const optionsArbitrary = fc.record({
  lossy: fc.boolean(),
  marker: fc.constantFrom(MARKER, undefined),
  query: fc.record({ task: fc.oneof(fc.constantFrom('largest zeppelin order', '飞艇 😀'), fc.string()) }),
});

test('output has fewer o200k tokens and is well-formed, and compression is idempotent and deterministic', () =>
  fc.assert(
    fc.property(textArbitrary, optionsArbitrary, (input, options) => {
      const result = compress(input, options);
      if (result.text !== input) assert.ok(countO200kTokens(result.text) < countO200kTokens(input), 'smaller');
      assert.equal(result.transforms.length > 0, result.text !== input);
      assert.ok(result.text.isWellFormed(), 'well formed');
      assert.ok(options.lossy || !result.lossy);
      assert.ok(compress(result.text, options).text === result.text, 'idempotent');
      assert.ok(compress(input, options).text === result.text, 'deterministic');
    }),
    FUZZ_OPTIONS,
  ));

test('every format parser accepts arbitrary text', () =>
  fc.assert(
    fc.property(textArbitrary, fc.constantFrom(...TRANSFORMS.slice(TRANSFORM_NAMES.length)), (input, type) => {
      const result = compress(input, { type });
      assert.ok(result.text.isWellFormed() && result.tokensAfter <= result.tokensBefore);
    }),
    FUZZ_OPTIONS,
  ));

test('source code is preserved at any position in other output', () =>
  fc.assert(
    fc.property(sampleArbitrary, fc.nat(2), fc.boolean(), (otherOutput, position, lossy) => {
      const { text } = compress([otherOutput, otherOutput].toSpliced(position, 0, SOURCE_CODE).join('\n\n'), { lossy });
      for (const line of SOURCE_CODE.split('\n')) assert.ok(text.includes(line), line);
    }),
    FUZZ_OPTIONS,
  ));

test('the token estimate is within 25% of the o200k count', () => {
  const extraInputs = [
    generateLines(40, () => SOURCE_CODE),
    '每个订单都会先写入账本，然后再交给队列处理。'.repeat(50),
    'Съешь же ещё этих мягких булок. Каждый заказ сначала записывается в журнал. '.repeat(50),
    generateLines(80, (n) => process.getBuiltinModule('node:crypto').hash('sha256', `${n}`, n % 2 ? 'hex' : 'base64')),
  ];
  for (const input of [...Object.values(SAMPLES).map(({ generate }) => generate(100)), ...extraInputs]) {
    const ratio = estimateTokens(input) / countO200kTokens(input);
    assert.ok(ratio > 0.75 && ratio < 1.25, `${ratio} for ${input.slice(0, 60)}`);
  }
  assert.equal(estimateTokens(''), 0);
});
