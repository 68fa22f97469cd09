import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { applyCavemanGrammar } from './caveman-grammar.ts';

test('drops articles, fillers and emphasis', () => {
  assert.equal(
    applyCavemanGrammar('Sure! Please note that the **build** is a really slow step in order to cache it.'),
    'build is slow step to cache it.',
  );
});

test('keeps words whose removal would change the meaning or a command', () => {
  for (const text of [
    'It is not very fast and not really safe.',
    'It works for a few users.',
    'Run just build, then cp a backup.',
    'Plan A failed.',
    'git commit -m the fix',
    'Match src/**/the/**/x',
  ]) {
    assert.equal(applyCavemanGrammar(text), text);
  }
});

test('code, paths, URLs, numbers and negations stay exact and in order', async () => {
  const verbatimArbitrary = fc
    .constantFrom(
      '`rm the file`',
      '"the very end"',
      '\n```\nthe a = really\n```\n',
      '\n    the indented one\n',
      'docs/the/a.md',
      'the-end.ts',
      'https://x.io/the?a=very',
      '1,024.50',
      'not',
      'never',
      "don't",
      'no',
      'without',
    )
    .map((text) => ({ text, isExact: true }));
  const proseArbitrary = fc
    .constantFrom('the', 'The', 'is a', 'really', 'please', 'build', 'Sure!', 'of course,')
    .map((text) => ({ text }));
  await fc.assert(
    fc.property(fc.array(fc.oneof(verbatimArbitrary, proseArbitrary), { maxLength: 20 }), (parts) => {
      const expectedPatterns = parts.filter(({ isExact }) => isExact).map(({ text }) => RegExp.escape(text));
      assert.match(
        applyCavemanGrammar(parts.map(({ text }) => text).join(' ')),
        new RegExp(expectedPatterns.join('.*'), 's'),
      );
    }),
    { seed: 5, numRuns: 300 },
  );
});
