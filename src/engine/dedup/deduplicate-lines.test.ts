import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { addLineNumbers, createSourceFile } from '../../../test/support/conversation.ts';
import { unpadLineNumbers } from '../line-numbers.ts';
import { deduplicateLines } from './deduplicate-lines.ts';
import { addTextsToIndex, createLineIndex } from './line-index.ts';

function deduplicateAgainst(text, ...earlierTexts) {
  const lineIndex = createLineIndex();
  for (const [index, source] of earlierTexts.entries())
    addTextsToIndex(lineIndex, `source${index}`, [['output', source]]);
  return deduplicateLines(text, lineIndex, (id) => id);
}

const createListing = (lines, firstLineNumber = 1) =>
  unpadLineNumbers(addLineNumbers(lines.join('\n'), firstLineNumber));
const mapLinesByNumber = (text) =>
  new Map(text.split('\n').map((line) => [Number.parseInt(line, 10), line.slice(line.indexOf('\t') + 1)]));

/** Resolves each back-reference as the model would, using only the text that it receives. */
function resolveBackReferences(text, sources) {
  return text.replace(
    /^\[caveman: lines (\d+)-(\d+) same as lines (\d+)-\d+ of (.+)\]$/gm,
    (_, from, to, sourceFrom, sourceDescription, matchOffset) => {
      const source = mapLinesByNumber(
        sourceDescription.startsWith('this result') ? text.slice(0, matchOffset) : sources[sourceDescription.slice(6)],
      );
      const lines = Array.from(
        { length: to - from + 1 },
        (_, offset) => `${+from + offset}\t${source.get(+sourceFrom + offset)}`,
      );
      return lines.join('\n');
    },
  );
}

test('resolving the back-references restores every line with its line number', async () => {
  const linePool = [...createSourceFile('price', 25).split('\n'), '', '\t}\r', '  // 注释 😀 a long enough comment'];
  const fileArbitrary = fc
    .array(fc.tuple(fc.nat(linePool.length - 1), fc.integer({ min: 1, max: 30 })), { minLength: 1, maxLength: 8 })
    .map((runs) => runs.flatMap(([start, length]) => linePool.slice(start, start + length)));
  const listingArbitrary = fc
    .tuple(fileArbitrary, fc.integer({ min: 1, max: 500 }))
    .map(([lines, firstLineNumber]) => createListing(lines, firstLineNumber));
  let deduplicatedCount = 0;
  const property = fc.property(fc.array(listingArbitrary, { maxLength: 3 }), listingArbitrary, (sources, text) => {
    const result = deduplicateAgainst(text, ...sources);
    deduplicatedCount += Number(result.text !== text);
    assert.equal(resolveBackReferences(result.text, sources), text);
    assert.ok(result.text.length <= text.length);
  });
  await fc.assert(property, { seed: 3, numRuns: 400 });
  assert.ok(deduplicatedCount > 100);
});

test('a re-read after an edit keeps the changed line and the first and last line of each duplicate run', () => {
  const lines = createSourceFile().split('\n');
  const { text, referencedSourceIds } = deduplicateAgainst(
    createListing(lines.toSpliced(90, 0, '// new')),
    createListing(lines),
  );
  assert.deepEqual(text.split('\n'), [
    `1\t${lines[0]}`,
    '[caveman: lines 2-89 same as lines 2-89 of source0]',
    '90\t}',
    '91\t// new',
    `92\t${lines[90]}`,
    '[caveman: lines 93-180 same as lines 92-179 of source0]',
    '181\t}',
  ]);
  assert.deepEqual(referencedSourceIds, ['source0']);
});

test('a back-reference to unnumbered text fits one run, both by its range and by the line above it', async () => {
  const blocks = ['cart', 'tax', 'stock'].map((name) => [
    'export default defineConfig({',
    ...Array.from({ length: 12 }, (_, n) => `  ${name}Setting${n}: readLimit('${name}', ${n * 37}),`),
    '}); // end of the configuration',
  ]);
  const textArbitrary = fc
    .array(fc.constantFrom(...blocks), { minLength: 1, maxLength: 6 })
    .map((parts) => parts.flat());
  let referenceCount = 0;
  const property = fc.property(textArbitrary, textArbitrary, (sourceLines, lines) => {
    const outputLines = deduplicateAgainst(lines.join('\n'), sourceLines.join('\n')).text.split('\n');
    const decodedLines = outputLines.flatMap((line, index) => {
      const [, lineCount, from, to] = /^\[caveman: (\d+) lines same as output lines (\d+)-(\d+) of/.exec(line) ?? [];
      if (!lineCount) return line;
      referenceCount++;
      const run = sourceLines.slice(from - 1, Number(to));
      for (const [start, sourceLine] of sourceLines.entries())
        if (sourceLine === outputLines[index - 1])
          assert.deepEqual(sourceLines.slice(start + 1).slice(0, lineCount), run);
      return run;
    });
    assert.deepEqual(decodedLines, lines);
  });
  await fc.assert(property, { seed: 3, numRuns: 300 });
  assert.ok(referenceCount > 100);
});

test('a range counts the lines that a back-reference in the source stands for', () => {
  const file = createSourceFile();
  const source = `first\n[caveman: 50 lines same as output lines 2-51 of other]\n${file}`;
  assert.match(deduplicateAgainst(file, source).text, /178 lines same as output lines 53-230 of source0/);
});

test('a file never refers into a diff, and a diff refers only to lines with the same signs', () => {
  const diff = `@@ -0,0 +1,180 @@\n${createSourceFile().replace(/^/gm, '+')}`;
  assert.equal(deduplicateAgainst(createSourceFile(), diff).text, createSourceFile());
  assert.match(
    deduplicateAgainst(diff, diff).text,
    /^@@.*\n\[caveman: 179 lines same as output lines 2-180 of source0\]\n\+\}$/,
  );
  assert.equal(deduplicateAgainst(diff, createSourceFile()).text, diff);
  assert.equal(deduplicateAgainst(diff.replace(/^\+/gm, '-'), diff).referencedSourceIds.length, 0);
});

test('a space after a line number is a difference, unless the read tool added it', () => {
  const lines = createSourceFile()
    .split('\n')
    .map((line) => line.trim());
  const numberLines = (separator) => lines.map((line, index) => `${index + 1}${separator}${line}`).join('\n');
  assert.deepEqual(deduplicateAgainst(numberLines(': '), numberLines(':')).referencedSourceIds, []);
  const openCodeRead = `<path>a.ts</path>\n<type>file</type>\n<content>\n${numberLines(': ')}`;
  assert.deepEqual(deduplicateAgainst(openCodeRead, numberLines(':')).referencedSourceIds, ['source0']);
});

test('lines under different factored prefixes are not the same', () => {
  const createLog = (host) => `[next 180 lines start "${host}: "]\n${createSourceFile()}`;
  assert.equal(deduplicateAgainst(createLog('eu'), createLog('us')).text, createLog('eu'));
  assert.deepEqual(deduplicateAgainst(createLog('eu'), createLog('eu')).referencedSourceIds, ['source0']);
});

test('a run of a few lines is repeated instead of referenced', () => {
  const text = Array.from({ length: 5 }, (_, n) => `${n} ${'a long line of output '.repeat(10)}`).join('\n');
  assert.equal(deduplicateAgainst(text, text).text, text);
});

test('a duplicate long line is replaced by its prefix and a back-reference', () => {
  const line = JSON.stringify(Array.from({ length: 200 }, (_, id) => ({ id })));
  assert.equal(
    deduplicateAgainst(line, line).text,
    `${line.slice(0, 60)}… [caveman: rest of line same as in output of source0]`,
  );
  assert.equal(deduplicateAgainst(line, `${line}\n${line.replace('199', '200')}`).text, line);
});

test('system reminders and text that is no longer in the request get no back-reference', () => {
  const reminder = `<system-reminder>\n${'Check this before you go on. '.repeat(15)}\n</system-reminder>`;
  assert.equal(deduplicateAgainst(reminder, reminder).text, reminder);
  const lineIndex = createLineIndex();
  addTextsToIndex(lineIndex, 'gone', [['output', createSourceFile()]]);
  assert.equal(deduplicateLines(createSourceFile(), lineIndex, () => undefined).text, createSourceFile());
});

test('unpadLineNumbers removes only the padding around line numbers', () => {
  assert.equal(unpadLineNumbers('     9→\t  a\r\n    10→\n    11→     1→b'), '9\t\t  a\r\n10\t\n11\t     1→b');
  const prose = 'Steps:\nFirst of all\n     1\tone\nand then\nthe rest';
  assert.equal(unpadLineNumbers(prose), prose);
});
