import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { addLineNumbers, createNoisyLog, createSourceFile } from '../../test/support/conversation.ts';
import { compress } from '../engine/compress.ts';
import { generateLines, MARKER, SAMPLES } from '../engine/samples.fixture.ts';
import { createReadTurn, createToolTurn, openPolicyHarness } from '../policy/compress-conversation.fixture.ts';
import { createLineMap } from '../policy/map-lines.ts';
import { alignLines } from './align-lines.ts';
import { listResults, readResultDetail } from './read-results.ts';

/** Returns the lines of `original` by state. */
function groupLines({ original, form, lineMap }) {
  const lines = original.split('\n');
  const groups = { kept: [], reformatted: [], omitted: [], referenced: [], added: [] };
  for (const block of alignLines(lines, form.text.split('\n'), lineMap))
    groups[block.state].push(...lines.slice(...block.original));
  return groups;
}

function compressAndGroup(original) {
  const compressed = compress(original, { marker: MARKER });
  const lineMap = createLineMap({ compressed, deduplicatedText: compressed.text, referencedLines: [] }, original);
  return { ...groupLines({ original, form: compressed, lineMap }), ...compressed, lineMap };
}

async function groupLastResult(...turns) {
  await using harness = await openPolicyHarness();
  for (const index of turns.keys())
    await harness.compressHistory(turns.slice(0, index + 1).flat(), { shouldAnnotate: true });
  await harness.store.writeQueue.flush();
  const { results } = await listResults(harness.store, {}, Number.MAX_SAFE_INTEGER);
  const detail = await readResultDetail(harness.store, results[0].id);
  return { ...groupLines(detail), ...detail };
}

test('in every format, the ranges include those of the markers, and a text with no range says so', () => {
  for (const [format, { generate }] of Object.entries(SAMPLES)) {
    const original = generate(800);
    const { text, lossy, lineMap, omitted } = compressAndGroup(original);
    assert.equal(lossy, omitted.length > 0 || lineMap.hasUnlocatedOmissions, format);
    for (const [, first, last = first] of text.matchAll(/\[… \d+ (?!char)[^\]]*?\bL(\d+)(?:-(\d+))?/g))
      assert.ok(
        lineMap.omitted.some(([start, end]) => start === first - 1 && end === Number(last)),
        `${format} L${first}`,
      );
  }
});

test('an omitted line is marked although the same text is kept elsewhere', () => {
  const original = generateLines(3000, (n, isMiddle) =>
    isMiddle ? 'ERROR disk full' : n % 2 ? 'INFO heartbeat ok' : `INFO served ${n}`,
  );
  const { text, omitted } = compressAndGroup(original);
  assert.match(text, /heartbeat ok/);
  assert.ok(omitted.filter((line) => line === 'INFO heartbeat ok').length > 1400);
  assert.ok(!omitted.includes('ERROR disk full'));
});

test('the omitted lines of indented JSON and of search hits are exactly those that the model did not get', () => {
  const orders = Array.from({ length: 900 }, (_, n) => ({ uid: `u${n}z`, note: `a "b" ${n % 7}`, cents: n * 3 }));
  const hits = generateLines(4000, (n) => `src/file${n >> 4}.ts:${n + 1}:  return find(order, 'u${n}z') ?? fallback;`);
  for (const original of [
    `Exit code: 0\nWall time: 1 seconds\nOutput:\n${JSON.stringify({ orders }, null, 2)}`,
    hits,
  ]) {
    const { text, omitted, kept, reformatted } = compressAndGroup(original);
    const listIds = (lines) => new Set(lines.join('\n').match(/(?<=["'])u\d+z(?=["'])/g));
    const sentIds = listIds(text.split('\n').map((line) => line.replace(/\[(?:…|some names)[^\]]*\]/g, '')));
    assert.ok(omitted.length > 1000);
    assert.deepEqual(listIds([...kept, ...reformatted]), sentIds);
  }
});

test('lines that only lost their padding are kept, and only the back-referenced ones are marked', async () => {
  const excerpt = createSourceFile('other', 8);
  const file = addLineNumbers(`${createSourceFile('a', 200)}\n${excerpt}\n${createSourceFile('b', 200)}`);
  const { kept, referenced, omitted, reformatted, form } = await groupLastResult(
    createReadTurn(excerpt, '/other.ts'),
    createReadTurn(file),
  );
  const [, first, last] = /lines (\d+)-(\d+) same as/.exec(form.text);
  assert.deepEqual(referenced, file.split('\n').slice(first - 1, last));
  assert.deepEqual([kept.length + referenced.length, omitted, reformatted], [1224, [], []]);
});

test('a back-reference among regrouped search hits is located in the original', async () => {
  const createHits = (name) =>
    generateLines(
      30,
      (n) => `src/billing/${name}.ts:${n * 3 + 1}:  const ${name}${n} = await ledger.refund(order.lines[${n}]);`,
    );
  const { referenced, lineMap } = await groupLastResult(
    createToolTurn(`${createHits('tax')}\n${createHits('fee')}`),
    createToolTurn(`${createHits('total')}\n${createHits('fee')}`),
  );
  assert.equal(lineMap.hasUnlocatedReferences, false);
  assert.ok(referenced.length > 25 && referenced.every((line) => line.includes('fee.ts')));
});

test('lines that a comparison with an earlier run shows are not marked as omitted', async () => {
  const createRun = (text) => createToolTurn(text, { input: { command: 'docker logs shop' } });
  const log = createNoisyLog(1);
  const { omitted, form } = await groupLastResult(
    createRun(log),
    createToolTurn('ok'),
    createRun(log.replace('request 100100 ', 'request 777777 ')),
  );
  assert.match(form.text, /^\+.*777777/m);
  assert.ok(omitted.length > 500 && !omitted.some((line) => line.includes('777777')));
});

test('blocks cover both texts once and in order, and follow the line map', () => {
  const lines = fc.array(fc.constantFrom('', 'a', 'b', 'x a', '[… 2 lines, L2-3]', '[caveman: 4 lines same as b]'), {
    maxLength: 30,
  });
  const ranges = fc.array(fc.tuple(fc.nat(30), fc.nat(30)), { maxLength: 3 });
  fc.assert(
    fc.property(lines, lines, ranges, ranges, (original, replacement, omitted, referenced) => {
      const blocks = alignLines(original, replacement, { omitted, referenced });
      assert.deepEqual(
        blocks.flatMap((block) => original.slice(...block.original)),
        original,
      );
      assert.deepEqual(
        blocks.flatMap((block) => replacement.slice(...block.replacement)),
        replacement,
      );
      const states = blocks.flatMap((block) => original.slice(...block.original).fill(block.state));
      for (const [index, state] of states.entries())
        assert.equal(
          state === 'omitted',
          omitted.some(([start, end]) => start <= index && index < end),
        );
      for (const block of blocks.filter(({ state }) => state === 'kept'))
        assert.deepEqual(original.slice(...block.original), replacement.slice(...block.replacement));
    }),
    { seed: 1, numRuns: 500 },
  );
});
