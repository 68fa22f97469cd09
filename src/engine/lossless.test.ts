// "Truthfulness" for lossless replacements: each one decodes to its original, value for value, by its own note.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import {
  decodeDiagnostics,
  decodeHits,
  decodeJson,
  decodeLines,
  decodeNames,
  decodePaths,
  decodeStackFrames,
  decodeTable,
  decodeTree,
  splitNote,
} from './decoders.fixture.ts';
import { compress } from './index.ts';
import { generateLines, getWord } from './samples.fixture.ts';

const FUZZ_OPTIONS = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 150) };
const compressLossless = (text, options) => compress(text, { lossy: false, ...options }).text;
const wordArbitrary = fc.nat(200).map(getWord);
/** `common` values, with a `rare` one in about `1 / period` draws. */
const mixArbitraries = (common, rare, period) =>
  fc.oneof({ arbitrary: common, weight: period }, { arbitrary: fc.constantFrom(...rare), weight: 1 });

/** Checks the replacement of each generated case, and that at least a fifth of the cases have one. */
async function assertRoundTrip(type, caseArbitrary, checkReplacement) {
  let replacedCount = 0;
  const property = fc.property(caseArbitrary, (testCase) => {
    const original = testCase.text ?? testCase;
    const replacement = compressLossless(original, { type });
    if (replacement === original) return;
    replacedCount++;
    checkReplacement(replacement, testCase);
  });
  await fc.assert(property, FUZZ_OPTIONS);
  assert.ok(replacedCount > FUZZ_OPTIONS.numRuns / 5, `only ${replacedCount} cases were compressed`);
}

const assertExactRoundTrip = (type, linesArbitrary, decode) =>
  assertRoundTrip(
    type,
    linesArbitrary.map((lines) => lines.flat().join('\n')),
    (replacement, original) => assert.equal(decode(replacement), original),
  );

const createRunsArbitrary = (runArbitrary, rareLines) =>
  fc.array(mixArbitraries(runArbitrary, rareLines, 8), { minLength: 3, maxLength: 14, size: 'max' });
const createListArbitrary = (itemArbitrary) => fc.array(itemArbitrary, { minLength: 1, maxLength: 25, size: 'max' });

test('logs and listings decode byte for byte', async () => {
  const messageArbitrary = mixArbitraries(wordArbitrary, ['a    b', 'trailing  ', '  indented', '\tx\r', '', '😀'], 4);
  const createLinesArbitrary = (...prefixes) =>
    createRunsArbitrary(
      fc
        .tuple(fc.constantFrom(...prefixes), createListArbitrary(messageArbitrary), fc.boolean())
        .map(([prefix, messages, isDuplicate]) => messages.map((text) => prefix + (isDuplicate ? messages[0] : text))),
      ['[line above ×9 in all]', '[next 2 lines start "x"]', 'done'],
    );
  await assertExactRoundTrip(
    'text',
    createLinesArbitrary('', '@shop/api:build: ', '2026-03-04T10:11:', 'web_1 "a" ] x '),
    decodeLines,
  );
  await assertExactRoundTrip(
    'listing',
    createLinesArbitrary('-rw-r--r-- 1 dev dev     12 Mar  4 ', 'drwxr-xr-x 2 dev dev   4096 Mar  4 '),
    decodeLines,
  );
});

test('repeated stack frames decode byte for byte', async () => {
  const frames = [
    (n) => [`      at ${getWord(n)}.run (node_modules/runner/lib/${getWord(n + 1)}.js:${n}:10)`],
    (n) => [`\tat org.example.${getWord(n)}.Service.call(Service.java:${n})`],
    (n) => [`  File "/app/${getWord(n)}.py", line ${n}, in run`, `    return ${getWord(n)}(order)`, '           ^^^^^'],
  ];
  const traceArbitrary = fc
    .tuple(fc.constantFrom(...frames), fc.nat(300), fc.nat(2), fc.integer({ min: 3, max: 6 }))
    .map(([createFrame, topFrame, start, end]) => [
      `Error: expected ${topFrame}`,
      ...[topFrame, ...Array.from({ length: end - start }, (_, n) => start + n)].flatMap(createFrame),
    ]);
  const rareLines = ['', '    at x (a.js:1:1)\r', 'Caused by: x', '[line above ×2 in all]', 'see [frames #1 again]'];
  await assertExactRoundTrip(
    'test',
    createRunsArbitrary(traceArbitrary, rareLines).map((runs) => ['  3 failing', ...runs]),
    decodeStackFrames,
  );
});

test('grouped diagnostics decode to the original lines, and a note stays under its diagnostic', async () => {
  const layouts = [
    (path, n, message) => `${path}:${n}:${n % 7}: ${message}`,
    (path, n, message) => `${path}:${n}: ${message}`,
    (path, n, message) => `${path}(${n},${n % 7}): ${message}`,
    (_, n, message) => `  ${n}:${n % 7}  ${message.replace(':', ' ')}`,
  ];
  const messages = ['error: wrong type: a:1:2 (x)', "warning: unused 'x'  [-Wunused]", 'warning: 変数 '];
  const diagnosticArbitrary = fc.tuple(
    fc.constantFrom('src/a.ts', 'C:\\src\\b.ts', 'lib/3.py'),
    fc.nat(900),
    fc.constantFrom(...messages),
  );
  const runArbitrary = fc
    .tuple(fc.constantFrom(...layouts), createListArbitrary(diagnosticArbitrary))
    .map(([format, diagnostics]) => diagnostics.map((parts) => format(...parts)));
  const withNote = `src/a.ts:1:1: ${messages[0]}\nsrc/z.ts:9:9: note: declared here`;
  const textArbitrary = createRunsArbitrary(runArbitrary, [withNote, '', 'src/c.js']).map((runs) =>
    runs.flat().join('\n'),
  );
  await assertRoundTrip('diagnostics', textArbitrary, (replacement, original) => {
    assert.deepEqual(decodeDiagnostics(replacement).sort(), original.split('\n').sort());
    assert.equal(replacement.split(withNote).length, original.split(withNote).length);
  });
});

test('grouped GCC diagnostics decode with the function that contains each', async () => {
  const messages = ['warning: unused variable [-Wunused-variable]', 'warning: wrong sign', 'error: undeclared'];
  const messagesArbitrary = fc.array(fc.constantFrom(...messages, 'warning: rare'), { minLength: 1, maxLength: 3 });
  const textArbitrary = fc
    .array(messagesArbitrary, { minLength: 10, maxLength: 30 })
    .map((functions) =>
      functions
        .flatMap((lines, n) => [
          `src/a.c: In function 'f${n}':`,
          ...lines.map(
            (message, index) => `src/a.c:${n * 9 + index}:3: ${message}${message.endsWith('rare') ? n : ''}`,
          ),
        ])
        .join('\n'),
    );
  const listWithFunctions = (lines) =>
    lines
      .flatMap((line, index) =>
        line.endsWith(':') ? [] : line + lines.slice(0, index).findLast((other) => other.endsWith(':')),
      )
      .sort();
  await assertRoundTrip('diagnostics', textArbitrary, (replacement, original) => {
    assert.deepEqual(listWithFunctions(decodeDiagnostics(replacement)), listWithFunctions(original.split('\n')));
  });
});

test('paths decode byte for byte, with their labels', async () => {
  const runArbitrary = fc
    .tuple(
      fc.constantFrom('', '', ' M ', 'UU ', '?? ', '\tnew file:   ', 'Would remove '),
      fc.constantFrom('/home/dev/shop/src/', '/home/dev/shop/src/', '/home/dev/shop/', './', 'src/', 'C:\\shop\\'),
      fc.constantFrom('', 'api/', 'web/ui/'),
      createListArbitrary(mixArbitraries(wordArbitrary, ['my file.ts', 'dir/', 'a.ts:3', 'é.ts'], 20)),
    )
    .map(([label, root, directory, names]) => names.map((name) => label + root + directory + name));
  const rareLines = ['README.md', 'Found 3 files', 'src/: a b', '.../x', 'R  a/b.ts -> a/c.ts', 'dir/', '/'];
  await assertExactRoundTrip('paths', createRunsArbitrary(runArbitrary, rareLines), decodePaths);
});

test('file names decode byte for byte', async () => {
  const namesArbitrary = createListArbitrary(wordArbitrary.map((word) => `${word}.py`));
  const rareLines = ['my file.py', './src:', '"a.py"', 'total 8', 'lib/', 'é.py'];
  await assertExactRoundTrip('names', createRunsArbitrary(namesArbitrary, rareLines), decodeNames);
});

test('search hits decode byte for byte', async () => {
  const fileArbitrary = fc.constantFrom('packages/shop/a.ts', 'packages/shop/b-1-c.ts', '/app/packages/shop/a.ts');
  const contentArbitrary = mixArbitraries(wordArbitrary, ['  a:', '\tb  ', 'c.ts:3:d', '12-13'], 4);
  const createHitsArbitrary = (formatHit) =>
    createRunsArbitrary(
      fc
        .tuple(
          fileArbitrary,
          createListArbitrary(fc.tuple(fc.nat(999), fc.constantFrom(':', ':', '-'), contentArbitrary)),
        )
        .map(([file, hits]) => hits.map(([number, separator, text]) => formatHit(file, 2 * number, separator, text))),
      ['--', '12:a hit in a second search', ' 3 files', 'Results:', 'done'],
    );
  await assertExactRoundTrip(
    'search',
    createHitsArbitrary((file, number, separator, text) => [file, number, text].join(separator)),
    decodeHits,
  );
  await assertExactRoundTrip(
    'search',
    createHitsArbitrary((file, _number, _separator, text) => `${file}:${text.replace(/\d/, '')}`),
    decodeHits,
  );
});

test('an aligned table decodes cell for cell', async () => {
  const textArbitrary = mixArbitraries(wordArbitrary, ['', '', '  indented', 'a || b', 'a  b', '---', '-'], 8);
  const rowArbitrary = fc.tuple(fc.nat(99_999).map(String), textArbitrary, textArbitrary, textArbitrary);
  const tableArbitrary = fc
    .tuple(fc.array(rowArbitrary, { minLength: 20, maxLength: 40 }), fc.constantFrom('|', '│'), fc.boolean())
    .map(([dataRows, delimiter, hasBorder]) => {
      const rows = [['id', 'debit', 'credit', 'memo'], ...dataRows];
      const lines = rows.map((cells) => {
        const paddedCells = cells.map((cell, index) => (index === 0 ? cell.padStart(6) : cell.padEnd(24)));
        if (hasBorder) return `${delimiter} ${paddedCells.join(` ${delimiter} `)} ${delimiter}`;
        return ` ${paddedCells.with(-1, cells.at(-1)).join(` ${delimiter} `)}`;
      });
      return { text: lines.toSpliced(1, 0, '-------+-----+---').join('\n'), rows, lines, hasBorder };
    });
  await assertRoundTrip('table', tableArbitrary, (replacement, { rows, lines, hasBorder }) => {
    const decodedRows = decodeTable(replacement, 4, hasBorder);
    assert.deepEqual(
      decodedRows,
      rows.map((cells, index) => (typeof decodedRows[index] === 'string' ? lines[index] : cells)),
    );
  });
});

test('spaces are data in a table that is not padded, and in one with no delimiter', () => {
  const tables = [
    generateLines(60, (n) => `${n}|A${n}${n % 7 ? '' : ' '}|item ${n}    `),
    generateLines(60, (n) => `| ${getWord(n)}${' '.repeat(n % 5)} | ${getWord(n + 1)}    | ${n} |`),
    `id  debit       credit      memo\n${generateLines(60, (n) => `${n + 10}  ${(n % 2 ? '' : '36').padEnd(12)}${(n % 2 ? '39' : '').padEnd(30)}`)}`,
  ];
  for (const table of tables) assert.equal(compressLossless(table), table);
});

test('a tree decodes to the same ancestors for each node', async () => {
  const treeArbitrary = fc
    .tuple(
      fc.array(fc.tuple(fc.nat(4), wordArbitrary), { minLength: 20, maxLength: 60 }),
      fc.constantFrom(['│   ', '├── '], ['│ ', '├── '], ['|  ', '+- '], ['|    ', '+--- ']),
    )
    .map(([nodes, [trunk, branch]]) => {
      const paths = [['root']];
      for (const [depth, name] of nodes) paths.push([...paths.at(-1).slice(0, depth + 1), name]);
      const lines = paths.map((path) => (path[1] ? trunk.repeat(path.length - 2) + branch : '') + path.at(-1));
      return { text: lines.join('\n'), paths };
    });
  await assertRoundTrip('tree', treeArbitrary, (replacement, { paths }) =>
    assert.deepEqual(decodeTree(replacement), paths),
  );
});

test('JSON decodes to an equal value', async () => {
  const longText = generateLines(120, (n) => `\t"${getWord(n)}" \\ "${getWord(n + 3)}"`);
  const scalarArbitrary = fc.oneof(
    wordArbitrary,
    fc.integer(),
    fc.constantFrom(null, true, '', 'null', '12', ' a ', 'a,b', 'a: b', '"', '\\', '<id>', 1.5),
  );
  const valueArbitrary = mixArbitraries(scalarArbitrary, [{}, [], [1], { a: {} }, { a: 1, 'b.c': 2 }, longText], 10);
  const fieldArbitrary = fc.oneof(
    valueArbitrary.map((value) => () => value),
    fc
      .array(fc.option(valueArbitrary, { nil: undefined, freq: 30 }), { minLength: 12 })
      .map((values) => (n) => values[n]),
    fc.constantFrom(
      (n) => `https://api.example.test/shop/orders/${n}`,
      (n) => `https://api.example.test/shop/users/${getWord(n)}`,
      (n) => ({ id: n, kind: 'user' }),
      (n) => n,
    ),
  );
  const keyArbitrary = fc.constantFrom('id', 'customer_name', 'a.b', 'a', 'html_url', 'status code', '7', '@rows');
  const jsonArbitrary = fc
    .tuple(
      fc.array(fc.tuple(keyArbitrary, fieldArbitrary), { minLength: 2 }),
      fc.integer({ min: 3, max: 12 }),
      fc.boolean(),
    )
    .map(([fields, length, isWrapped]) => {
      const items = Array.from({ length }, (_, n) => Object.fromEntries(fields.map(([key, get]) => [key, get(n)])));
      return JSON.stringify(isWrapped ? { 'all.items': items, first: items[0] } : items, null, 2);
    });
  await assertRoundTrip('json', jsonArbitrary, (replacement, original) =>
    assert.deepEqual(decodeJson(replacement), JSON.parse(original)),
  );
});

test('a note says when the JSON inside a string was minified', () => {
  const settings = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`${getWord(n)}${n}`, { level: n }]));
  assert.match(
    splitNote(compressLossless(JSON.stringify({ content: JSON.stringify(settings, null, 4) }))).note,
    /JSON in strings minified/,
  );
});

test('an unescaped string is the value of the original string', async () => {
  const lineArbitrary = mixArbitraries(wordArbitrary, ['C:\\new', '"é"', '\t😀', '\\u0000', '\0'], 30);
  const escapeNonAscii = (json) =>
    json.replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const caseArbitrary = fc.array(lineArbitrary, { minLength: 80, maxLength: 120 }).map((lines) => {
    const value = lines.map((line) => `"${line}"`).join('\n');
    return { text: `Result(text=${escapeNonAscii(JSON.stringify(value))})`, value };
  });
  await assertRoundTrip('escaped', caseArbitrary, (replacement, { value }) => {
    // A control character stays escaped, which is unambiguous only if the value has no backslash.
    const expected = value.includes('\\') ? value : value.replaceAll('\0', '\\u0000');
    assert.equal(splitNote(replacement).body, `Result(text="${expected}")`);
  });
});

test('the bytes of a UTF-8 character in a byte string are not decoded one by one', () => {
  const replacement = compressLossless(`stdout='${'\\t\\"caf\\xc3\\xa9\\"\\t\\"x\\"\\n'.repeat(40)}'`);
  assert.match(replacement, /\t"caf\\xc3\\xa9"/);
});

test('a common prefix does not end inside a sentence', () => {
  const log = generateLines(40, (n) => `2026-03-04 10:00:00 INFO the worker has finished the job for ${getWord(n)}`);
  assert.equal(splitNote(compressLossless(log)).lines[0], '[next 40 lines start "2026-03-04 10:00:00 INFO "]');
});
