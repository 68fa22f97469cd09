import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compress } from '../compress.ts';
import { generateLines, getWord, SAMPLES } from '../samples.fixture.ts';

const createPath = (n) => `src/${getWord(n >> 4)}/${getWord(n)}-${n}.ts`;
const createRow = (n) => `2025-01-${10 + (n % 19)},${(n * 37) % 50}.${n % 10},${getWord(n)}`;

const WORK_LISTS = [
  ['git status --short', (n) => `${n % 9 ? 'UU' : 'M '} ${createPath(n)}`],
  ['git status', (n) => `\tboth modified:   ${createPath(n)}`],
  ['git clean -n', (n) => `Would remove out${n}.tmp.o`],
  ['git clean -n', (n) => `Would remove draft${n}`],
  ['git clean -xdn', (n) => `Would remove ${n} (copy) of the drafts`],
  ['git status --porcelain=v2', (n) => `1 .M N... 100644 100644 100644 d0 e1 ${n}.ts`],
  ['apt-get -s autoremove', (n) => `Remv lib${n} [1.${n}]`],
  ["sed -n '100,700p' app.log", (n) => `10:00:00 INFO served request ${n} of ${getWord(n)}`],
  ['git diff --stat', (n) => ` ${createPath(n).padEnd(34)} | ${n % 9} ++--`],
  ['git diff --name-status', (n) => `R100\t${createPath(n)}\t${createPath(n + 1)}`],
  ['git tag', (n) => `v${n >> 6}.${(n >> 3) % 8}.${n % 8}-${getWord(n)}`],
  ['pip freeze', (n) => `${getWord(n)}-${n}==1.${n}.0`],
  ['rsync -ni a b', (n) => `>f+++++++++ ${createPath(n)}`],
  ['ls -l', (n) => `-rw-r--r-- 1 dev dev ${1000 + n} Mar  4 10:00 ${getWord(n)}${n}`],
  ['grep -rn isFlagged src', (n) => `${createPath(n >> 3)}:${n * 3}:  isFlagged: false,`],
  ['grep -n isFlagged a.ts', (n) => `${n * 3}:  if the row isFlagged then skip ${n}`],
  ['./purge --dry-run', (n) => `10:00:00 INFO would delete account ${n}`],
  ["sed -n '100,700p' rain.csv", createRow],
  ['tail -n 600 rain.csv', createRow],
];

for (const [call, createLine] of WORK_LISTS) {
  test(`no line of \`${call}\` is omitted until the list is very long`, () => {
    const options = { query: { call } };
    assert.equal(compress(generateLines(600, createLine), options).lossy, false);
    assert.equal(compress(generateLines(6000, createLine), options).lossy, true);
  });
}

test('a very long dry run still shows the source file among the generated ones', () => {
  const paths = generateLines(6000, (n, isMiddle) => `Would remove src/${isMiddle ? 'billing.ts' : `chunk${n}.map`}`);
  const { text, lossy } = compress(paths);
  assert.ok(lossy && text.includes('billing.ts'));
});

test('a search that the agent truncated loses further hits only if it is long', () => {
  const truncateHits = (count) => `${SAMPLES.search.generate(count)}\n…9000 tokens truncated…`;
  assert.equal(compress(truncateHits(200)).lossy, false);
  assert.equal(compress(truncateHits(600)).lossy, true);
});

test('a status before a long log keeps every path', () => {
  const status = generateLines(300, (n) => `UU ${createPath(n)}`);
  const { text, lossy } = compress(`${status}\n${SAMPLES.log.generate(600)}`, { disabled: ['prefixes'] });
  assert.ok(lossy && text.includes(status));
});

test('an omission that saves under 1,000 tokens is not worth the risk of a retrieve', () => {
  const log = SAMPLES.log.generate(60);
  assert.ok(compress(log).tokensBefore > 1000);
  assert.equal(compress(log).lossy, false);
});
