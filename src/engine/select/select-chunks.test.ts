import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { compress } from '../index.ts';
import { generateLines, getWord, SAMPLES } from '../samples.fixture.ts';

const FUZZ_OPTIONS = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 60) };
/** With these disabled, a selected line is rendered exactly. */
const REWRITING_TRANSFORMS = ['timestamps', 'prefixes', 'duplicates', 'group', 'padding'];

test('a query never hides a line that is shown without it', () => {
  const names = ['log', 'test', 'diagnostics', 'table', 'boxed', 'listing', 'markdown', 'prose', 'config', 'text'];
  const wordArbitrary = fc.oneof(fc.nat(99).map(getWord), fc.constantFrom('largest', 'served', 'zeppelin', '412'));
  return fc.assert(
    fc.property(
      fc.constantFrom(...names),
      fc.integer({ min: 600, max: 1500 }),
      fc.array(wordArbitrary, { minLength: 1, maxLength: 5 }),
      (name, size, words) => {
        const original = SAMPLES[name].generate(size);
        const getShownLines = (query) =>
          new Set(compress(original, { query, disabled: REWRITING_TRANSFORMS }).text.split('\n')).intersection(
            new Set(original.split('\n').filter(Boolean)),
          );
        assert.deepEqual([...getShownLines({}).difference(getShownLines({ task: words.join(' ') }))], []);
      },
    ),
    FUZZ_OPTIONS,
  );
});

test('all lines of the template that the query names are shown if they fit', () => {
  const log = generateLines(
    1800,
    (n) => `10:00:00 INFO ${n % 50 ? `${getWord(n % 3)} ${n} done` : `login of user${n}`}`,
  );
  assert.equal(compress(log, { query: { task: 'Who had a login?' } }).text.match(/login of user\d/g).length, 36);
});

const TEST_RUNNERS = {
  'go test -v': [
    (name) => `=== RUN   ${name}\n--- PASS: ${name} (0.00s)`,
    (name, message) =>
      `=== RUN   ${name}\n${generateLines(6, (n) => `    a_test.go:${n}: ${n ? 'x' : message}`)}\n--- FAIL: ${name} (0.00s)`,
  ],
  GoogleTest: [
    (name) => `[ RUN      ] ${name}\n[       OK ] ${name} (0 ms)`,
    (name, message) => `[ RUN      ] ${name}\n${message}\n[  FAILED  ] ${name} (0 ms)`,
  ],
  'cargo test': [
    (name) => `test ${name} ... ok`,
    (name, message) => `thread '${name}' panicked at a.rs:3:\n${message}`,
  ],
};
for (const [runner, [formatPass, formatFailure]] of Object.entries(TEST_RUNNERS)) {
  test(`${runner}: the message of every failed test is shown`, () => {
    const output = generateLines(900, (n) => (n % 15 ? formatPass : formatFailure)(`Test${n}`, `got ${n}, want 0`));
    const { text, lossy } = compress(output);
    assert.ok(lossy);
    for (let n = 0; n < 900; n += 15) assert.ok(text.includes(`got ${n}, want 0`), `${n}`);
  });
}

test('every diagnostic keeps its location while the progress lines around it are omitted', () => {
  const progress = generateLines(1500, (n) => `Compiling ${getWord(n)} v1.${n}.0`);
  const warnings = generateLines(900, (n) => `src/${getWord(n >> 5)}.c:${n + 5000}:7: warning: unused ${getWord(n)}`);
  const { text, lossy } = compress(`${progress}\n${warnings}`);
  assert.ok(lossy);
  assert.equal(new Set(text.match(/\b5\d{3}:7/g)).size, 900);
});

test('diagnostics that are too long with their quoted source keep their message and location', () => {
  const formatters = [
    (n) =>
      `src/a.c:${n}:7: warning: unused variable\n ${n} |   int ${getWord(n)} = read_${getWord(n + 1)}(0)\n      |       ^~~~~`,
    (n) => `warning: unused variable\n --> src/a.rs:${n}:7\n  |\n${n} |   let ${getWord(n)} = 0\n  |       ^^^^^\n`,
  ];
  for (const format of formatters) {
    const { text, lossy } = compress(generateLines(900, (n) => format(n + 5000)));
    assert.ok(lossy);
    assert.equal(new Set(text.match(/\b5\d{3}:7/g)).size, 900);
  }
});

/** Each word is followed by a label that occurs once, so that the test can tell which parts of a line are shown. */
const createSentence = (n, wordCount) =>
  Array.from({ length: wordCount }, (_, index) => `${getWord(n * 131 + index)} u${n}x${index}`).join(' ');
const createRecords = (count, createRecord) => JSON.stringify(Array.from({ length: count }, (_, n) => createRecord(n)));

const TEXTS_WITH_QUERIED_PARTS = {
  'JSON records': createRecords(400, (n) => ({ name: createSentence(n, 2), total: (n * 37) % 501 })),
  'logs in JSON strings': createRecords(12, (n) => ({
    log: generateLines(150, (line) => `10:00:00 INFO served ${getWord(line + n)}-${line} u${n}x${line}`),
  })),
  'search hits': generateLines(600, (n) => `src/a${n >> 4}.ts:${n}: ${createSentence(n, n % 5 ? 3 : 60)}`),
  'long log lines': generateLines(100, (n) => `10:00:00 INFO ${createSentence(n, n % 3 ? 4 : 200)}`),
  'long table rows': generateLines(200, (n) => `${n},${getWord(n)},${createSentence(n, n % 4 ? 2 : 120)}`),
  'an HTML page': `<html><head><meta name="order"></head>${generateLines(
    200,
    (n) => `<h2>${getWord(n)}</h2><p>${createSentence(n, 20)} <a href="/docs/pages/${n}">${getWord(n + 1)}</a></p>`,
  )}</html>`,
};

for (const [name, original] of Object.entries(TEXTS_WITH_QUERIED_PARTS)) {
  test(`a query never hides a part of ${name} that is shown without it`, () => {
    const getShownLabels = (query) =>
      new Set(
        compress(original, { query })
          .text.split('[omitted lines by template')[0]
          .match(/\bu\d+x\d+\b/g),
      );
    const baseLabels = getShownLabels({});
    assert.ok(compress(original).lossy && baseLabels.size > 0);
    const wordArbitrary = fc.oneof(fc.nat(99).map(getWord), fc.constantFrom('largest', 'links', 'meta'));
    fc.assert(
      fc.property(fc.array(wordArbitrary, { minLength: 1, maxLength: 4 }), (words) => {
        assert.deepEqual([...baseLabels.difference(getShownLabels({ task: words.join(' ') }))], []);
      }),
      { ...FUZZ_OPTIONS, numRuns: FUZZ_OPTIONS.numRuns / 10 },
    );
  });
}

const createStepName = (n) =>
  [0, 1, 2].map((index) => `шаг${'абвгдежзиклмнопрстуфхцч'[(n * (index + 1)) % 23]}${'абв'[index]}`).join(' ');

for (const [name, failureLevel] of [
  ['a rare level', 'ОШИБКА'],
  ['a rare template', 'ИНФО'],
]) {
  test(`the failures of a Russian log with many templates are all shown if they have ${name}`, () => {
    const log = generateLines(2400, (n) => {
      if (n % 100 === 7) return `10:00:00 ${failureLevel} заказ ${5000 + n} не сохранён`;
      return `10:00:00 ИНФО ${n % 2 ? 'пульс' : createStepName(n)} ${5000 + n}`;
    });
    const { text, lossy } = compress(log);
    assert.ok(lossy);
    assert.equal(text.match(/заказ \d+ не сохранён/g).length, 24);
  });
}

test('all records with a rare level are shown, whatever the language of their keys', () => {
  const log = generateLines(600, (n) =>
    JSON.stringify({ stufe: n % 30 === 7 ? 'FEHLER' : 'INFO', text: `Auftrag ${n} am Abend` }),
  );
  const { text, lossy } = compress(log);
  assert.ok(lossy);
  assert.equal(text.match(/"FEHLER"/g).length, 20);
});
