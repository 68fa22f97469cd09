// Synthetic outputs in each format. Each generator takes a size and puts one fact that the agent needs in the middle.

export const MARKER = '[caveman: shortened; exact original via caveman_retrieve handle=ccr_0123456789ab]';

const WORDS = (
  'order invoice basket coupon parcel ledger tenant queue worker socket bucket shard replica cursor ticket vendor ' +
  'route courier refund batch index window filter schema'
).split(' ');
export const getWord = (n) => WORDS[(Math.imul(n + 1, 2654435761) >>> 8) % WORDS.length];
export const generateLines = (count, createLine) =>
  Array.from({ length: count }, (_, n) => createLine(n, n === count >> 1)).join('\n');
const generateList = (count, createItem) => Array.from({ length: count }, (_, n) => createItem(n, n === count >> 1));
const formatTwoDigits = (n) => String(n % 60).padStart(2, '0');
const createTimestamp = (n) =>
  `2026-03-04T10:${formatTwoDigits(Math.floor(n / 60))}:${formatTwoDigits(n)}.${100 + ((n * 37) % 900)}Z`;
const createSentence = (n) =>
  `The ${getWord(n)} of each ${getWord(n + 1)} is passed to the ${getWord(n + 2)} before any ${getWord(n + 3)} can see it.`;
const createParagraph = (n) => generateList(4, (k) => createSentence(n * 9 + k)).join(' ');
const FACT = 'A zeppelin is moored for ninety minutes at most.';

export const SOURCE_CODE = `import { open } from './store.ts';

export function total(items) {
  let sum = 0;   
  for (const item of items) {
    if (item.price < 0) throw new Error('negative    price');
    sum += item.price;
  }
  return sum;
}`;

export const createRecord = (n, isMiddle) => ({
  id: 5000 + n,
  name: `${getWord(n)}-${n}`,
  url: `https://shop.example/api/orders/${5000 + n}`,
  region: 'eu-west',
  owner: { login: getWord(n + 5), admin: false },
  total: isMiddle ? 98765.5 : 10 + ((n * 7) % 90),
  state: 'paid',
});

/**
 * Each sample has a generator, a task, the substrings expected in the output, and its format if that differs from its
 * key.
 */
export const SAMPLES = {
  log: {
    generate: (size) =>
      generateLines(size, (n, isMiddle) =>
        isMiddle
          ? `${createTimestamp(n)} ERROR payment failed\njava.io.IOException: disk quota\n\tat shop.Ledger.write(Ledger.java:88)`
          : `${createTimestamp(n)} INFO served /orders/${n} in ${5 + (n % 40)}ms`,
      ),
    task: 'What went wrong?',
    expectedSubstrings: ['payment failed', 'disk quota', 'Ledger.java:88'],
  },
  test: {
    generate: (size) =>
      `${generateLines(size, (n, isMiddle) => (isMiddle ? '  ✗ rounds half to even\n    expected 2 but got 3' : `  \x1b[32m✓\x1b[0m rejects a failed ${getWord(n)} ${n}`))}\n\n  ${size - 1} passing\n  1 failing`,
    task: 'Run the tests.',
    expectedSubstrings: ['rounds half to even', 'expected 2 but got 3', '1 failing'],
  },
  diagnostics: {
    generate: (size) =>
      generateLines(size, (n, isMiddle) =>
        isMiddle
          ? "src/pay.c:9:3: error: expected ';' before 'return'"
          : `src/${getWord(n)}.c:${n + 1}:7: warning: unused variable 'v${n}' [-Wunused-variable]`,
      ),
    task: 'Why does the build stop?',
    expectedSubstrings: ['src/pay.c:9:3: error'],
  },
  json: {
    generate: (size) => JSON.stringify({ count: size, orders: generateList(size, createRecord) }, null, 2),
    task: 'Which order is the largest?',
    expectedSubstrings: ['98765.5'],
  },
  ndjson: {
    format: 'json',
    generate: (size) =>
      generateLines(size, (n, isMiddle) =>
        JSON.stringify({
          level: isMiddle ? 50 : 30,
          time: createTimestamp(n),
          msg: isMiddle ? 'pool exhausted' : `served ${n}`,
          ms: n % 50,
        }),
      ),
    task: 'Is anything wrong?',
    expectedSubstrings: ['pool exhausted'],
  },
  table: {
    generate: (size) =>
      `day,city,rain,note\n${generateLines(size, (n, isMiddle) => `${n + 1},${getWord(n)},${isMiddle ? 412.5 : (n * 3) % 40},"dry, mild"`)}`,
    task: 'When was it wettest?',
    expectedSubstrings: ['day,city,rain,note', '412.5'],
  },
  boxed: {
    format: 'table',
    generate: (size) =>
      ` pid   | state    | owner\n-------+----------+-------\n${generateLines(size, (n, isMiddle) => ` ${10000 + n * 3} | ${isMiddle ? 'waiting ' : 'idle    '} | ${getWord(n)}`)}\n(${size} rows)`,
    task: 'Why do calls hang?',
    expectedSubstrings: ['waiting', ' rows)'],
  },
  listing: {
    generate: (size) =>
      generateLines(
        size,
        (n, isMiddle) =>
          `-rw-r--r-- 1 dev dev ${isMiddle ? '3.2G' : `${1 + (n % 800)}K`.padStart(4)} Mar  4 10:${formatTwoDigits(n)} ${getWord(n)}-${n}.bin`,
      ),
    task: 'What takes the most room?',
    expectedSubstrings: ['3.2G'],
  },
  search: {
    generate: (size) =>
      generateLines(
        size,
        (n, isMiddle) =>
          `packages/shop/src/${getWord(n >> 4)}${n >> 4}.ts:${n * 3 + 1}:  ${isMiddle ? 'const zeppelinLimit = 90;' : `check(${getWord(n)}Limit, ${getWord(n + 9)}${n});`}`,
      ),
    task: 'What is the zeppelin limit?',
    expectedSubstrings: ['const zeppelinLimit = 90;'],
  },
  paths: {
    generate: (size) =>
      generateLines(
        size * 3,
        (n, isMiddle) =>
          `packages/shop/src/${getWord(n >> 4)}${n >> 4}/${isMiddle ? 'zeppelin' : `${getWord(n)}-${n}`}.ts`,
      ),
    task: 'Where is the zeppelin code?',
    expectedSubstrings: ['zeppelin.ts'],
  },
  tree: {
    generate: (size) =>
      `shop@1.0.0\n${generateLines(size * 2, (n, isMiddle) => `${n % 6 ? '│ ├──' : '├─┬'} ${isMiddle ? 'zeppelin@9.9.1' : `${getWord(n)}-${getWord(n + 7)}@1.${n}.0`}`)}`,
    task: 'Which zeppelin do we have?',
    expectedSubstrings: ['zeppelin@9.9.1'],
  },
  diff: {
    generate: (size) =>
      `diff --git a/package-lock.json b/package-lock.json\n--- a/package-lock.json\n+++ b/package-lock.json\n${generateLines(
        size >> 1,
        (n, isMiddle) =>
          `@@ -${n * 9 + 1},3 +${n * 9 + 1},3 @@\n     "node_modules/${isMiddle ? 'zeppelin' : getWord(n) + n}": {\n-      "version": "1.${n}.0",\n-      "integrity": "sha512-${btoa(createSentence(n))}",\n+      "version": "${isMiddle ? '9.9.1' : `2.${n}.0`}",\n+      "integrity": "sha512-${btoa(createSentence(n + 1))}",`,
      )}`,
    task: 'What changed?',
    expectedSubstrings: ['zeppelin', '9.9.1'],
  },
  html: {
    generate: (size) =>
      `<!doctype html><html><head><style>p{color:red}</style></head><body>${generateLines(size >> 2, (n, isMiddle) => `<h2 class="t">${getWord(n)} ${n}</h2><p>${isMiddle ? FACT : createParagraph(n)}</p>`)}</body></html>`,
    task: 'How long can a zeppelin be moored?',
    expectedSubstrings: [FACT],
  },
  markdown: {
    generate: (size) =>
      `# Guide\n\n${generateLines(size >> 2, (n, isMiddle) => `## ${getWord(n)} ${n}\n\n${isMiddle ? FACT : createParagraph(n)}\n`)}`,
    task: 'How long can a zeppelin be moored?',
    expectedSubstrings: [FACT],
  },
  chinese: {
    format: 'markdown',
    generate: (size) =>
      `# 指南\n\n${generateLines(size >> 1, (n, isMiddle) => (isMiddle ? '## 飞艇\n\n飞艇最多可以停泊九十分钟。\n' : `## 第${n}节\n\n${'每个订单都会先写入账本，然后再交给队列处理。'.repeat(4)}😀\n`))}`,
    task: '飞艇能停多久？',
    expectedSubstrings: ['九十分钟'],
  },
  prose: {
    generate: (size) =>
      generateLines(size >> 2, (n, isMiddle) => `${getWord(n)} ${n}: ${isMiddle ? FACT : createParagraph(n)}\n`),
    task: 'How long can a zeppelin be moored?',
    expectedSubstrings: [FACT],
  },
  config: {
    generate: (size) =>
      generateLines(
        size >> 1,
        (n, isMiddle) =>
          `---\nkind: Deployment\nname: ${isMiddle ? 'mailer' : getWord(n) + n}\nspec:\n  replicas: 2\n  limits:\n    memory: ${isMiddle ? '2Gi' : `${64 + (n % 8) * 64}Mi`}`,
      ),
    task: 'Which one has the highest memory limit?',
    expectedSubstrings: ['memory: 2Gi', 'name: mailer'],
  },
  xml: {
    generate: (size) =>
      `<?xml version="1.0"?><suite>${generateList(size, (n, isMiddle) => (isMiddle ? '<case name="rounding"><failure message="2 is not 3"/></case>' : `<case name="${getWord(n)}_${n}" time="0.00${n % 9}"/>`)).join('')}</suite>`,
    task: 'Did anything go wrong?',
    expectedSubstrings: ['name="rounding"', '2 is not 3'],
  },
  accessibility: {
    generate: (size) =>
      `- main [ref=e1]:\n${generateLines(size, (n, isMiddle) => `  - listitem [ref=e${n * 2 + 2}]:\n    - ${isMiddle ? 'button "Cancel subscription" [ref=e9]' : `link "${getWord(n)} ${getWord(n + 3)}" [ref=e${n * 2 + 3}]`}`)}`,
    task: 'Cancel my subscription.',
    expectedSubstrings: ['button "Cancel subscription" [ref=e9]'],
  },
  threads: {
    generate: (size) =>
      generateLines(size >> 2, (n, isMiddle) =>
        isMiddle
          ? `"settler" #${n} prio=5 tid=0x7f00${n} waiting for monitor entry\n   java.lang.Thread.State: BLOCKED\n\tat shop.Ledger.post(Ledger.java:6)\n`
          : `"pool-${n}" #${n} prio=5 tid=0x7f00${n} waiting on condition\n   java.lang.Thread.State: WAITING\n\tat jdk.internal.misc.Unsafe.park(Native Method)\n\t- parking to wait for <0x6e${n}>\n`,
      ),
    task: 'Why is it stuck?',
    expectedSubstrings: ['Ledger.java:6'],
  },
  text: {
    generate: (size) =>
      generateLines(size, (n, isMiddle) =>
        isMiddle ? 'Switching to the mirror in Oslo' : `Fetched ${getWord(n)}-1.${n}.tgz (${n % 90} kB)`,
      ),
    task: 'Install it.',
    expectedSubstrings: ['mirror in Oslo'],
  },
};

const repeatToLength = (text, size) => text.repeat(Math.ceil(size / text.length));

/** Generators of about `size` characters that cause quadratic time or stack overflow in naive parsers and regexes. */
export const PATHOLOGICAL_INPUTS = {
  'one line of words': (size) => repeatToLength(`${createSentence(1)} `, size),
  'one word': (size) => repeatToLength('a', size),
  digits: (size) => repeatToLength('1', size),
  spaces: (size) => `a${repeatToLength(' ', size)}b`,
  'blank lines': (size) => `a${repeatToLength('\n', size)}b`,
  'nested arrays': (size) => repeatToLength('[', size / 2) + repeatToLength(']', size / 2),
  'nested objects': (size) => `${repeatToLength('{"a":', size / 1.2)}1${'}'.repeat(Math.ceil(size / 6))}`,
  'nested elements': (size) =>
    `<?xml version="1.0"?>${repeatToLength('<a>', size / 2)}${repeatToLength('</a>', size / 2)}`,
  'open tags': (size) => `<html>${repeatToLength('<a href="', size)}</html>`,
  'open comments': (size) => `<html>${repeatToLength('<!-- <script>', size)}</html>`,
  'list items': (size) => `<html>${repeatToLength('<li> <p> ', size)}</html>`,
  quotes: (size) => repeatToLength('"\'`', size),
  backslashes: (size) => `{"a":"${repeatToLength('\\\\', size)}"}`,
  'open escapes': (size) => repeatToLength('\x1b]8;;\x1b[1;', size),
  'dotted paths': (size) => repeatToLength(`${repeatToLength('a./', 390)}\n`, size),
  'almost hits': (size) => repeatToLength(`${repeatToLength('a.b-1', 390)}\n`, size),
  'almost tables': (size) => repeatToLength(`${repeatToLength('|-', 390)}x\n`, size),
  'almost code': (size) => repeatToLength(`if ${repeatToLength('a(b, ', 380)}!\n`, size),
  'deep indents': (size) => generateLines(size / 200, (n) => `${' '.repeat(n % 390)}k${n}:`),
  'shrinking prefixes': (size) => generateLines(size / 80, (n) => `${'ab '.repeat(50 - (n % 50))}${n}`),
  'many keys': (size) => JSON.stringify(generateList(size / 16, (n) => ({ [`k${n}`]: n }))),
  hunks: (size) => repeatToLength('@@ -1,99999999 +1,99999999 @@\n', size),
  reminders: (size) => repeatToLength('</system-reminder>\n', size),
  redraws: (size) => repeatToLength('50%\r', size),
  emoji: (size) => repeatToLength('😀', size),
};
