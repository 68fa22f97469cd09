// The first text of each format is many times slower than later ones, because its code and regexes are compiled on
// first use.
import { compress } from './compress.ts';

/** Short texts come first, to keep each task short. V8 compiles regexes again for text outside Latin-1. */
const ROUNDS = [
  { itemCount: 14, dash: '-' },
  { itemCount: 130, dash: '-' },
  { itemCount: 130, dash: '—' },
];
const WORDS = 'order invoice basket coupon parcel ledger tenant queue worker socket bucket shard error'.split(' ');
const QUERY = { task: 'Why is the slowest invoice_7 missing from its bucket?', call: 'run --all' };

const getWord = (n: number) => WORDS[n % WORDS.length];
const createSentence = (n: number) =>
  `The ${getWord(n)} of each ${getWord(n >> 2)} is passed to the ${getWord(n >> 4)} at once.`;
const createPath = (n: number) => `src/${getWord(n >> 4)}/${getWord(n >> 2)}_${n >> 1}.ts`;
const createRecord = (n: number) => ({
  id: n,
  name: createSentence(n),
  url: `https://example.com/${n}`,
  size: { bytes: n * n },
});

/** Each generator returns item `n` of a synthetic text in one format. */
const ITEM_GENERATORS: ((n: number) => string)[] = [
  (n) =>
    `2026-03-04T10:00:${10 + (n % 50)}Z ${n % 40 ? 'INFO' : 'ERROR'} ${getWord(n)} of "${createPath(n)}" took ${n} ms`,
  (n) => JSON.stringify(createRecord(n)),
  (n) => `${createPath(n)}:${n}:  const ${getWord(n)} = read(${getWord(n >> 1)}, '${getWord(n >> 3)}');`,
  (n) =>
    n % 20
      ? `  ✓ ${createSentence(n)} (${n} ms)`
      : `FAIL ${createPath(n)}\n  Error: no ${getWord(n)}\n    at ${createPath(n)}:1:2`,
  (n) => `${createPath(n)}:${n}:5: warning: unused '${getWord(n)}'\n  ${n} | let ${getWord(n)};\n    |     ^`,
  (n) => `${n},${getWord(n)},${getWord(n >> 3)},2026-03-${10 + (n % 19)},${n * n} kB,${createPath(n)}`,
  (n) => `-rw-r--r--  1 root  ${getWord(n >> 5)}  ${n * n}  Mar  4 10:00 ${createPath(n)}`,
  (n) =>
    `diff --git a/${createPath(n)} b/${createPath(n)}\n@@ -1,3 +1,3 @@\n ${createSentence(n)}\n ${createSentence(n)}\n-old\n+new`,
  (n) => `${getWord(n)}${n}:\n  # ${createSentence(n)}\n  name: ${getWord(n >> 2)}\n  limits:\n    - size: ${n}`,
  (n) => `## Part ${n}\n\n${createSentence(n)} ${createSentence(n + 1)} ${createSentence(n + 2)}\n`,
  (n) => `<div><h2>Part ${n}</h2><p>${createSentence(n)} &amp; <a href="/${n}">${createSentence(n + 1)}</a></p></div>`,
  (n) => `packages/${getWord(n >> 5)}/${createPath(n * 2)}`,
];

/** Yields short tasks for an idle process. Running them compiles the engine's code for the common formats. */
export function* createWarmUpTasks(): Iterable<() => void> {
  for (const { itemCount, dash } of ROUNDS) {
    for (const generateItem of ITEM_GENERATORS) {
      yield () => {
        const text = Array.from({ length: itemCount }, (_, n) => generateItem(n)).join('\n');
        compress(text.replace('order', `re${dash}order`), { query: QUERY });
      };
    }
  }
}
