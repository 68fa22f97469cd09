import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { compress } from '../index.ts';
import { generateLines, getWord, SAMPLES } from '../samples.fixture.ts';
import { convertHtmlToLines } from '../text/convert-html-to-lines.ts';
import { parseLockfileChanges } from '../text/parse-lockfile-changes.ts';

const compressLossless = (text) => compress(text, { lossy: false }).text;
const DIRECTORY = '/home/dev/shop/packages/api/src/';

describe('search hits', () => {
  test('are grouped by file and keep their line numbers and indentation', () => {
    const hits = generateLines(
      8,
      (n) => `${DIRECTORY}${n < 4 ? 'a-1-b' : 'cart'}.ts${n % 4 === 1 ? `:${n}:` : `-${n}-`}\tcall(${n});`,
    );
    const createHitGroup = (from) => generateLines(4, (n) => `${from + n}${n === 1 ? ':' : '-'}\tcall(${from + n});`);
    assert.equal(
      compressLossless(hits),
      `[caveman: hits grouped by file]\n${DIRECTORY}a-1-b.ts:\n${createHitGroup(0)}\n${DIRECTORY}cart.ts:\n${createHitGroup(4)}`,
    );
  });

  test('are under one heading when a context line has the absolute path of its hit', () => {
    const hits = generateLines(12, (n) => (n % 4 ? `${DIRECTORY}a.ts-${n + 1}-use();` : `src/a.ts:${n + 1}:call();`));
    assert.deepEqual(compressLossless(hits).match(/.*a\.ts.*/g), [`${DIRECTORY}a.ts:`]);
  });

  test('keep every file name in lossy output', () => {
    const hits = SAMPLES.search.generate(1600);
    const { text } = compress(hits);
    for (const [name] of hits.matchAll(/\w+\.ts(?=:)/g)) assert.ok(text.includes(name), name);
  });

  test('list the identifiers that occur only in omitted hits', () => {
    const hits = generateLines(
      3000,
      (n) => `src/${getWord(n >> 6)}.ts:${n}:  use(${n > 1400 && n < 1410 ? 'rareLimit' : 'plainLimit'}, ${n});`,
    );
    assert.match(compress(hits).text, /rareLimit/);
  });

  test('are all either rendered or counted in lossy output', () => {
    const { text } = compress(SAMPLES.search.generate(2000), { query: { task: SAMPLES.search.task } });
    const omittedCount = text.matchAll(/\[… (\d+) hit/g).reduce((sum, [, count]) => sum + Number(count), 0);
    assert.equal(omittedCount + text.match(/check\(|const zeppelin/g).length, 2000);
  });

  test('are not omitted when they have context lines', () => {
    const hits = generateLines(
      1500,
      (n) => `src/${getWord(n >> 5)}.ts${n % 5 === 2 ? `:${n}:` : `-${n}-`}use(${getWord(n)}${n});`,
    );
    assert.equal(compress(hits).lossy, false);
  });
});

test('file names are joined under their directory, unless the call printed a file', () => {
  const listing = `./src:\n${generateLines(80, (n) => `${getWord(n)}.py`)}`;
  assert.equal(compressLossless(listing).split('\n')[1], listing.replaceAll('\n', ' '));
  assert.equal(compress(listing, { query: { call: 'cat files.lst' } }).text, listing);
});

test('test output with a task runner prefix is detected as a test run', () => {
  const testOutput = generateLines(
    900,
    (n, isMiddle) => `@shop/api:test: ${isMiddle ? '(fail) rounding' : `(pass) ${getWord(n)} ${n}`}`,
  );
  const { format, text } = compress(testOutput);
  assert.deepEqual([format, text.includes('@shop/api:test: (fail) rounding')], ['test', true]);
});

describe('diffs', () => {
  const createContextLines = (n) =>
    generateLines(3, (k) => ` the unchanged ${getWord(n + k)} stands here as it did before`);
  const createHunk = (n) =>
    `@@ -${n * 20 + 1},8 +${n * 20 + 1},8 @@\n${createContextLines(n)}\n--- ${n}\n-a  b \n+++ ${n}\n+a b\n${createContextLines(n + 3)}`;
  const createDiff = (path, hunkCount) =>
    `diff --git a/${path} b/${path}\n--- a/${path}\n+++ b/${path}\n${generateLines(hunkCount, createHunk)}`;

  test('keep every changed line of a hand-written file, with a derivable line number', () => {
    const numberChangedLines = (text) => {
      let number = 0;
      return text
        .slice(text.indexOf('@@'))
        .split('\n')
        .flatMap((line) => {
          if (line.startsWith('@@')) number = Number(/\+(\d+)/.exec(line)[1]);
          else if (line[0] !== '-') number += Number(/^\[… (\d+)/.exec(line)?.[1] ?? 1);
          return /^[-+]/.test(line) ? `${number}${line}` : [];
        });
    };
    const original = createDiff('notes.txt', 200);
    const { text, transforms } = compress(original);
    assert.ok(transforms.includes('context'));
    assert.deepEqual(numberChangedLines(text), numberChangedLines(original));
  });

  test('keep their context lines when small', () => assert.equal(compress(createDiff('notes.txt', 20)).lossy, false));

  test('summarize a generated file but keep its conflict markers', () => {
    const { text } = compress(createDiff('app.min.js', 200).replace('+++ 100\n', '+<<<<<<< HEAD\n'));
    assert.match(text, /generated file, \+400 -400.*<<<<<<< HEAD/s);
    assert.ok(text.length < 4000);
  });

  test('list the version changes in a lockfile', () => {
    const cases = [
      ['     "node_modules/left": {', '-      "version": "1.0.0",', '+      "version": "2.0.0",'],
      [' name = "left"', '-version = "1.0.0"', '+version = "2.0.0"'],
      ['-left@^1.0.0:', '-  version "1.0.0"', '+left@^2.0.0:', '+  version "2.0.0"'],
      ['-  left@1.0.0:', '+  left@2.0.0:'],
      ['-    "left": ["left@1.0.0", ""],', '+    "left": ["left@2.0.0", ""],'],
      ['-    left (1.0.0)', '+    left (2.0.0)'],
    ];
    for (const hunkLines of cases)
      assert.deepEqual(parseLockfileChanges(hunkLines), ['left 1.0.0 → 2.0.0'], hunkLines[0]);
    assert.deepEqual(parseLockfileChanges(['+x.org/left v1.2.0 h1:a=', '+x.org/left v1.2.0/go.mod h1:b=']), [
      '+ x.org/left v1.2.0',
    ]);
  });
});

test('HTML conversion keeps text, structure and preformatted blocks', () => {
  const page = `<h1>\n A &amp; B</h1><script>if (a<b) hide('</p>')</script><!-- <p>no</p> --><p title="a>b">One\n <b>two</b> &#x1F600;
    <a href="/docs">docs</a> <a href="/x">other</a></p><ul><li>i</li></ul><pre>if x:\n    y &lt; 1</pre><table><tr><td>k<td>v</table>`;
  assert.deepEqual(
    convertHtmlToLines(page, {
      shouldKeepLink: (text) => text === 'docs',
      shouldKeepTag: () => false,
      shouldKeepScript: () => false,
    }).filter(Boolean),
    ['# A & B', 'One two 😀 docs (/docs) other', '- i', 'if x:', '    y < 1', '| k | v'],
  );
});

test('extremes are also selected among the rows that match the task', () => {
  const table = `city,region,people\n${generateLines(3000, (n) => `c${n},${n % 3 ? 'asia' : 'europe'},${n === 1500 ? 4321 : n % 3 ? 5000 + n : 100 + (n % 900)}`)}`;
  assert.match(compress(table, { query: { task: 'The largest in Europe?' } }).text, /c1500,europe,4321/);
});

test('rows that break the pattern of a column are selected', () => {
  const createRow = (n) =>
    `${n === 900 ? 899 : n},${n === 700 ? 'u700.x.org' : `u${n}@x.org`},${n === 800 ? 'ten' : (n * 7) % 100}`;
  const { text } = compress(`id,email,amount\n${generateLines(2000, createRow)}`);
  for (const n of [700, 800, 899, 900]) assert.ok(text.includes(createRow(n)), createRow(n));
});

test('column ranges handle decimal commas and exclude ambiguous dates', () => {
  const createRow = (n, isMiddle) =>
    `0${1 + (n % 9)}/0${1 + (n % 7)}/2026;${getWord(n)};${isMiddle ? '1.234,5' : `${n % 900},75`}`;
  const { text } = compress(`Report;;\n\nday;name;amount\n${generateLines(2000, createRow)}`);
  assert.match(text, /0,75 to 1\.234,5/);
  assert.doesNotMatch(text, /2026 to/);
});

test('an identifier in the call arguments is selected even if other lines match the task better', () => {
  const query = { task: 'Why has the payment failed on the ledger?', call: 'order 123' };
  assert.match(compress(SAMPLES.log.generate(900), { query }).text, /orders\/123 /);
});

test('padding is preserved in quoted code and strings', () => {
  const verbatimLines = [
    '  7 |     let  x   = 1;',
    "expected 'a    b'",
    '>       assert a',
    'x = f(a,    b)',
    '            ^',
  ];
  const text = compressLossless(
    `${generateLines(40, (n) => `${getWord(n)}          ${getWord(n + 1)}`)}\n${verbatimLines.join('\n')}`,
  );
  assert.ok(text.endsWith(verbatimLines.join('\n')));
});
