// "Truthfulness" for lossy replacements: every range, count and template is true of the original.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import * as fc from 'fast-check';
import { compress } from './index.ts';
import { generateLines, getWord } from './samples.fixture.ts';
import { parseLockfileChanges } from './text/parse-lockfile-changes.ts';

const FUZZ_OPTIONS = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 30) };
const ROW_COUNT = 1500;
const getSummaries = (text) => compress(text).text.match(/^\[over .*/gm) ?? [];
const generateRows = (createValue) => generateLines(ROW_COUNT, (n) => `${getWord(n)}-${n};${createValue(n)}`);
const describeColumn = (createValue) =>
  /: value: (.*)\]/.exec(getSummaries(`name;value\n${generateRows(createValue)}`))?.[1];

describe('a column summary', () => {
  const CASES = [
    ['grouped digits with a decimal comma', (n) => (n === 700 ? '98 765,5' : `${n},25`), '0,25 to 98 765,5'],
    ['Indian digit groups', (n) => (n === 700 ? '12,34,567.5' : `${n}.5`), '0.5 to 12,34,567.5'],
    ['a Unicode minus sign', (n) => (n === 700 ? '−5' : n), '−5 to 1499'],
    ['sizes', (n) => (n === 700 ? '2Gi' : `${n + 1}Mi`), '1Mi to 2Gi'],
    ['durations', (n) => ['2m', '1h5m'][n - 700] ?? `${n + 1}ms`, '1ms to 1h5m'],
    [
      'cores and millicores',
      (n) => (n % 500 ? `${100 + (n % 801)}m` : 6 + n / 500),
      '3 values from 6 to 8, and 1497 values from 100m to 900m',
    ],
    ['two currencies', (n) => (n === 700 ? '¥90000' : `$${n}`), '1499 values from $0 to $1499, and ¥90000 ×1'],
    ['non-numbers', (n) => (n % 2 ? n : n % 4 ? 'NaN' : 'n/a'), '750 values from 1 to 1499, and n/a ×375, NaN ×375'],
    [
      'time zones',
      (n) => (n === 700 ? '2026-03-01T23:00:00-05:00' : `2026-03-02T01:${10 + (n % 50)}:00+01:00`),
      '2026-03-02T01:10:00+01:00 to 2026-03-01T23:00:00-05:00',
    ],
    ['versions that may be decimals', (n) => `3.${n % 40}`, undefined],
    ['a point that may separate thousands', (n) => (n % 2 ? `1.${100 + (n % 900)}` : n % 900), undefined],
    ['integers beyond the precision of a double', (n) => 9007199254740993000n + BigInt(n), undefined],
  ];
  for (const [name, createValue, expected] of CASES)
    test(`is true of ${name}, or absent`, () => assert.equal(describeColumn(createValue), expected));

  test('has the true range and counts in any locale', () =>
    fc.assert(
      fc.property(
        fc.constantFrom('en-US', 'de-DE', 'fr-FR', 'de-CH', 'sv-SE', 'en-IN'),
        fc.array(fc.integer({ min: -1e8, max: 1e8 }), { minLength: 40, maxLength: 40 }),
        fc.integer({ min: 2, max: 90 }),
        (locale, cents, timeoutPeriod) => {
          const { format } = new Intl.NumberFormat(locale, { minimumFractionDigits: 2 });
          const getAmount = (n) => (cents[n % cents.length] + n) / 100;
          const amounts = [...Array(ROW_COUNT).keys()].filter((n) => n % timeoutPeriod).map(getAmount);
          const range = [Math.min(...amounts), Math.max(...amounts)].map(format).join(' to ');
          assert.equal(
            describeColumn((n) => (n % timeoutPeriod ? format(getAmount(n)) : 'timeout')),
            `${amounts.length} values from ${range}, and timeout ×${ROW_COUNT - amounts.length}`,
          );
        },
      ),
      FUZZ_OPTIONS,
    ));

  test('excludes titles and totals in any language, which stay visible', () => {
    const rows = generateLines(ROW_COUNT, (n) => `${getWord(n)}-${n};eu;${n + 1}`);
    const text = `Bericht 2026;;\nName;Ort;Betrag\n${rows}\nSumme;;${(ROW_COUNT * (ROW_COUNT + 1)) / 2}`;
    assert.deepEqual(getSummaries(text), ['[over all 1500 rows in L3-1502: Ort: eu ×1500; Betrag: 1 to 1500]']);
    assert.match(compress(text).text, /^Bericht 2026;;\nName;Ort;Betrag\n.*\nSumme;;1125750$/ms);
  });

  test('excludes subtotals', () => {
    const rows = generateLines(1100, (n) => `${getWord(n)}-${n};${n % 11 === 10 ? 55 : (n % 11) + 1}`);
    assert.deepEqual(getSummaries(`name;count\n${rows}`), ['[over 1000 of the rows in L2-1100: count: 1 to 10]']);
  });

  test('covers one result set', () => {
    const text = `name;amount\n${generateRows((n) => n)}\n\nitem;stock\n${generateRows((n) => n + 9000)}`;
    assert.deepEqual(getSummaries(text), [
      '[over all 1500 rows in L2-1501: amount: 0 to 1499]',
      '[over all 1500 rows in L1504-3003: stock: 9000 to 10499]',
    ]);
  });

  test('omits the columns of a listing that an empty cell shifts', () => {
    const formatRow = (...cells) => cells.map((cell) => String(cell).padEnd(12)).join('');
    const rows = generateLines(ROW_COUNT, (n) => formatRow(n, ...(n % 2 ? [n, ''] : ['', n + 5000]), getWord(n)));
    assert.deepEqual(getSummaries(`${formatRow('ID', 'DEBIT', 'CREDIT', 'MEMO')}\n${rows}`), [
      '[over all 1500 rows in L2-1501: ID: 0 to 1499]',
    ]);
  });

  test('omits a JSON field that includes its own total', () => {
    const records = Array.from({ length: ROW_COUNT }, (_, n) => ({ id: n, count: n < 1499 ? 2 + (n % 2) : 3747 }));
    assert.match(compress(JSON.stringify(records)).text, /"@all 1500":"id: 0 to 1499"/);
  });

  test('says how many JSON records have an optional field', () => {
    const records = Array.from({ length: ROW_COUNT }, (_, n) => ({ id: n, ...(n % 3 ? {} : { fee: n }) }));
    assert.match(compress(JSON.stringify(records)).text, /id: 0 to 1499; fee \(in 500\): 0 to 1497/);
  });
});

describe('a log', () => {
  test('has templates whose literal fields and value counts are true of the omitted lines', () =>
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 60 }), fc.integer({ min: 1, max: 4 }), (addressCount, userCount) => {
        const createLine = (n) =>
          `sshd[${n}]: Login for "${getWord(n % userCount)}" from 203.0.113.${(n * n) % addressCount} INFO`;
        const original = generateLines(900, createLine).split('\n');
        const { text } = compress(original.join('\n'), { disabled: ['prefixes'] });
        const omittedLines = original.filter((line) => !text.includes(line));
        const [, count, template] = /^\[(\d+)×\] (.*)/m.exec(text);
        assert.equal(Number(count), omittedLines.length);
        const pattern = new RegExp(`^${template.split(/<.*?>/).map(RegExp.escape).join('(.*)')}$`);
        for (const [index, field] of template.match(/(?<=<).*?(?=>)/g).entries()) {
          const groups = Map.groupBy(omittedLines, (line) => pattern.exec(line)[index + 1]);
          const entries = Array.from(groups, ([value, { length }]) => (length > 1 ? `${value} ×${length}` : value));
          assert.ok(field === entries.join('|') || (field === '*' && groups.size > 40), field);
        }
      }),
      FUZZ_OPTIONS,
    ));

  const MESSAGES = {
    Finnish: [(id) => `tilaus ${id} tallennettu`, (id) => `tilaus ${id} hylätty`],
    Russian: [(id) => `заказ №${id} сохранён`, (id) => `заказ №${id} отклонён`],
    'Japanese, with no spaces': [(id) => `注文${id}を保存しました`, (id) => `注文${id}を拒否しました`],
  };
  for (const [language, [formatSuccess, formatFailure]] of Object.entries(MESSAGES)) {
    test(`in ${language} names each failure, as a line or as a value`, () => {
      for (const period of [100, 10]) {
        const log = generateLines(
          2000,
          (n) => `10:00:00 ${(n % period === 5 ? formatFailure : formatSuccess)(n + 7000)}`,
        );
        const { text, lossy } = compress(log);
        assert.ok(lossy);
        for (let n = 5; n < 2000; n += period) assert.ok(text.includes(String(n + 7000)), `${n}`);
      }
    });
  }

  test('keeps its timestamps if their time zones differ', () => {
    const log = generateLines(900, (n) => `2026-03-02T${n % 2 ? '10:00:01+01:00' : '04:00:00-05:00'} INFO served ${n}`);
    const { text } = compress(log, { disabled: ['prefixes'] });
    for (const line of text.match(/^.*served \d+$/gm)) assert.ok(log.split('\n').includes(line), line);
  });

  test('whose lines start with a counter is not a file listing', () => {
    assert.ok(compress(generateLines(900, (n) => `${n + 1}: loss ${1 / (n + 2)} accuracy 0.${n}`)).lossy);
    assert.ok(!compress(generateLines(900, (n) => `${n + 1}: weights[${n}] = ${n * 3};`)).lossy);
  });
});

test('a lockfile summary tells a nested copy from its package, and a moved entry from a new one', () => {
  const hunkLines = [
    '@@ -1,9 +1,9 @@',
    '-    "node_modules/send/node_modules/debug": {',
    '-      "version": "4.4.0",',
    '-    "node_modules/left": {',
    '+    "node_modules/first": {',
    '       "version": "1.0.0",',
    '+    "node_modules/left": {',
    '+      "version": "1.0.0",',
    '     "packages/web": {',
    '-      "version": "0.1.0",',
    '+      "version": "0.2.0",',
  ];
  assert.deepEqual(parseLockfileChanges(hunkLines), [
    '- send/node_modules/debug 4.4.0',
    '+ first 1.0.0',
    'packages/web 0.1.0 → 0.2.0',
  ]);
});

test('a CSV whose last cell is usually empty is a table', () => {
  const rows = generateLines(1500, (n) => `${n},acct${n % 91},${n % 3 ? '' : n + 5}`);
  assert.match(compress(`id,account,debit\n${rows}`).text, /debit: 500 values from 5 to 1502, and \(empty\) ×1000/);
});

test('an aligned table with a column of times is not summarized as a log', () => {
  const rows = generateLines(900, (n) => `10:00:00  ${n % 3 ? `${n}`.padEnd(13) : `${n}`.padStart(13)}  x`);
  assert.equal(compress(`time      debit  credit  memo\n--------  -----  ------  ----\n${rows}`).format, 'listing');
});

test('a column name with a space is not given the cells of its first word', () => {
  const rows = generateLines(900, (n) => `ii  ${`lib${n}`.padEnd(12)}  1.${n}`);
  assert.doesNotMatch(compress(`||/ Name          Version\n+++-============-=======\n${rows}`).text, /Name: ii/);
});
