import assert from 'node:assert/strict';
import { test } from 'node:test';
import { outlineCode } from '../index.ts';
import { generateLines, MARKER } from '../samples.fixture.ts';

const createBody = (terminator = ';') =>
  generateLines(12, (n) => `    hidden${n}(first_argument, second_argument)${terminator}`);
const SOURCES = {
  'a.ts': [`export class Cart {\n  total(a: number): number {`, createBody(), '  }\n}'],
  'a.tsx': ['const Cart = (props: Props) => {', createBody(), '};'],
  'a.js': ['// 😀 漢\nfunction total(a) {', createBody(), '}'],
  'a.py': ['def total(\n    a,\n):\n    """Adds up.\n\n    In cents."""', createBody(''), 'LIMIT = 1'],
  'a.go': ['package a\nfunc (c Cart) Total() int {', createBody(''), '}'],
  'a.rs': ['pub fn total(a: u32) -> u32 {', createBody(), '}'],
  'A.java': ['class A {\n  int total(int a) {', createBody(), '  }\n}'],
  'a.c': ['int total(int a)\n{', createBody(), '}'],
  'a.cs': ['class A {\n  int Total(int a)\n  {', createBody(), '  }\n}'],
  'a.rb': ['def total(a)', createBody(''), 'end'],
  'a.php': ['<?php\nfunction total($a) {', createBody(), '}'],
  'a.sh': ['total() {', generateLines(12, (n) => `    echo hidden number ${n}`), '}'],
};

for (const [path, [before, functionBody, after]] of Object.entries(SOURCES)) {
  test(`${path}: omits only the function body, and the marker gives its line range`, async () => {
    const firstBodyLine = before.split('\n').length + 1;
    const { text, lossy } = await outlineCode([before, functionBody, after].join('\n'), { path, marker: MARKER });
    assert.equal(text, [MARKER, before, `    [… 12 lines, L${firstBodyLine}-${firstBodyLine + 11}]`, after].join('\n'));
    assert.equal(lossy, true);
  });
}

test('detects the language when neither language nor path is given', async () => {
  for (const path of ['a.py', 'a.go']) {
    const source = SOURCES[path].join('\n');
    assert.deepEqual(await outlineCode(source), await outlineCode(source, { path }));
  }
});

test('text with no functions passes through, and an unknown language throws', async () => {
  assert.equal((await outlineCode('just words\n', { language: 'Python' })).lossy, false);
  await assert.rejects(outlineCode('x', { language: 'cobol' }), {
    name: 'EngineError',
    message: /Use one of: typescript/,
  });
});
