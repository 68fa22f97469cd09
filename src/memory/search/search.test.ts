import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { createMemoryFixture } from '../memory.fixture.ts';
import { parseDateRange } from './date-range.ts';
import { getPostingWeight, mergePostings, selectTopIndexes } from './postings.ts';
import { searchObservations } from './search.ts';
import { createSnippet } from './snippet.ts';

const TEXTS = {
  chinese: '我们把数据库迁移到了新的服务器',
  japanese: 'ビルドはキャッシュを削除すると直ります',
  korean: '배포는 금요일에 하지 않습니다',
  path: 'Edit: src/auth/token-store.ts',
  decoy: 'The store has an auth page and a token counter, all under src in ts files. '.repeat(3),
  error: "TypeError: Cannot read properties of undefined (reading 'map')",
  name: 'Moved splitTopLevelComma into core',
  commit: 'Reverted 3f2a9c1d5e7b8a6f4c3d',
  french: 'Le déploiement échoue',
};

test('ranks first the match for unspaced scripts, paths, errors, identifier parts and abbreviated hashes', async () => {
  const { addObservations, searchIds } = await createMemoryFixture();
  const ids = await addObservations(...Object.values(TEXTS));
  const findTopText = async (query) => Object.keys(TEXTS)[ids.indexOf((await searchIds(query))[0])];
  for (const [query, expected] of [
    ['数据库', 'chinese'],
    ['库', 'chinese'],
    ['数据库在哪里？', 'chinese'],
    ['キャッシュ', 'japanese'],
    ['금요일', 'korean'],
    ['src/auth/token-store.ts', 'path'],
    [`"Cannot read properties" AND (reading 'map')*`, 'error'],
    ['top level comma', 'name'],
    ['split_top_level_comma', 'name'],
    ['3f2a9c1', 'commit'],
    ['DEPLOIEMENT', 'french'],
    ['which kangaroo reverts things', 'commit'],
  ]) {
    assert.equal(await findTopText(query), expected, query);
  }
  assert.deepEqual(await searchIds('kangaroo'), []);
});

test('arbitrary queries do not throw', async () => {
  const { addObservations, withMemory } = await createMemoryFixture();
  await addObservations(...Object.values(TEXTS));
  const queryFragment = fc.oneof(
    fc.constantFrom(
      '"',
      '*',
      '(',
      ')',
      ':',
      '^',
      '-',
      'NEAR',
      ' OR ',
      'NOT ',
      '\0',
      '\ud800',
      '\u0301',
      '_',
      '99 may 0000',
      '2027-13-45',
    ),
    fc.string({ unit: 'binary', maxLength: 4 }),
  );
  await withMemory((memory) =>
    fc.assert(
      fc.property(fc.array(queryFragment), (pieces) =>
        Array.isArray(searchObservations(memory, pieces.join(''), { limit: 5 })),
      ),
      { seed: 3, numRuns: 300 },
    ),
  );
});

test('a reply is found as the neighbour of its question, even with interleaved sessions', async () => {
  const { addObservations, searchIds } = await createMemoryFixture();
  const inOtherSession = (content) => ({ session_id: 'other', content });
  const [, , , , replyId] = await addObservations(
    'Why does the nightly export hang?',
    inOtherSession('one'),
    inOtherSession('two'),
    inOtherSession('three'),
    'The cursor was never closed, so each run held a lock.',
  );
  assert.deepEqual((await searchIds('nightly export hangs')).toSorted(), [1, replyId]);
});

test('a date in the query breaks ties, and matches without other terms', async () => {
  const { addObservations, searchIds } = await createMemoryFixture();
  const createTurnInMonth = (month, content) => ({
    session_id: `s${month}`,
    ts: new Date(2026, month, 10, 12).getTime(),
    content,
  });
  await addObservations(
    createTurnInMonth(2, 'Upgraded Postgres to 16'),
    createTurnInMonth(5, 'Upgraded Postgres to 17'),
    createTurnInMonth(8, 'Upgraded Postgres to 18'),
  );
  assert.equal((await searchIds('postgres upgrade in June'))[0], 2);
  assert.deepEqual(await searchIds('2026-03-10'), [1]);
});

test('parses natural-language dates', () => {
  const now = new Date(2027, 0, 5, 15);
  const formatDateRange = (query) =>
    parseDateRange(query, now.getTime(), now)
      ?.map((ts) => new Date(ts).toDateString().slice(4))
      .join(' to ');
  assert.equal(formatDateRange('on the 3rd of March, 2025'), 'Mar 03 2025 to Mar 04 2025');
  assert.equal(formatDateRange('December 31'), 'Dec 31 2026 to Jan 01 2027');
  assert.equal(formatDateRange('in May'), 'May 01 2026 to Jun 01 2026');
  assert.equal(formatDateRange('what broke yesterday'), 'Jan 04 2027 to Jan 05 2027');
  assert.equal(formatDateRange('it may fail in logs/2026-01-02.txt'), undefined);
});

test('duplicate texts yield one hit, the newest', async () => {
  const { addObservations, searchIds } = await createMemoryFixture();
  await addObservations(...['a', 'b', 'c'].map((session_id) => ({ session_id, content: 'git status is clean' })));
  assert.deepEqual(await searchIds('git status'), [3]);
});

test('a term above the scored postings limit still contributes to the ranking', async () => {
  const { addObservations, searchIds } = await createMemoryFixture();
  const [bothTermsId] = await addObservations(
    'npm lint',
    ...Array.from({ length: 9000 }, (_, index) => ({
      session_id: `s${index >> 8}`,
      content: `${index % 2 ? 'npm' : 'lint'} x${index}`,
    })),
  );
  assert.equal((await searchIds('npm lint'))[0], bothTermsId);
});

test('a snippet contains the first line and the complete matching sentence', () => {
  const text = `Bash: make\n${'compiling a file\n'.repeat(50)}You must not link libfoo statically. It crashes.\n${'more\n'.repeat(50)}`;
  assert.match(createSnippet(text, ['libfoo'], 100), /^Bash: make … You must not link libfoo statically\./);
});

test('mergePostings sums weights, and selectTopIndexes agrees with a full sort', async () => {
  const postingsArbitrary = fc.uniqueArray(fc.nat(40)).map((keys) => ({
    positionKeys: keys.toSorted((a, b) => a - b),
    weights: keys.map((positionKey) => (positionKey % 5) + 1),
  }));
  await fc.assert(
    fc.property(postingsArbitrary, postingsArbitrary, fc.integer({ min: 1, max: 6 }), (a, b, count) => {
      const merged = mergePostings(a, b);
      for (let positionKey = 0; positionKey <= 40; positionKey++)
        assert.equal(
          getPostingWeight(merged, positionKey),
          getPostingWeight(a, positionKey) + getPostingWeight(b, positionKey),
        );
      const sorted = [...merged.weights.keys()].sort((x, y) => merged.weights[y] - merged.weights[x] || y - x);
      assert.deepEqual(selectTopIndexes(merged.weights, count), sorted.slice(0, count));
    }),
    { seed: 4 },
  );
});

test('an explanation outranks the calls on its subject, and a reversal outranks the work that it undid', async () => {
  const { addObservations, searchIds } = await createMemoryFixture();
  const [callId, workId, reversalId] = await addObservations(
    {
      kind: 'tool_use',
      content: 'Edit: src/session-cache.ts\n+ const sessionCache = createRedisCache(); // Redis session cache',
    },
    {
      kind: 'explanation',
      content: 'The session cache is now in Redis, because a Redis session cache survives a restart.',
    },
    { kind: 'assistant_reply', session_id: 'later', content: 'Reverted the Redis cache: it added 40 ms.' },
  );
  assert.deepEqual(await searchIds('redis session cache'), [reversalId, workId, callId]);
  assert.deepEqual(await searchIds('redis session cache', 1), [reversalId]);
});

test('search filters by kind, file and session', async () => {
  const { addObservations, runCavemem, project } = await createMemoryFixture();
  await addObservations(
    ...Array.from({ length: 200 }, (_, index) => `retry retry retry ${index}`),
    { kind: 'tool_use', content: 'Edit: src/queue.ts\n+ retry(job)' },
    { kind: 'explanation', session_id: 'other', content: 'The retry in src/mail.ts has no limit' },
  );
  const searchIds = async (...options) =>
    JSON.parse((await runCavemem(['search', 'retry', '--json', ...options])).stdout)
      .map(({ id }) => id)
      .sort();
  assert.deepEqual(await searchIds('--kind', 'tool_use,explanation'), [201, 202]);
  assert.deepEqual(await searchIds('--file', `${project}/src/queue.ts`), [201]);
  assert.deepEqual(await searchIds('--session', 'other', '--file', 'mail.ts'), [202]);
  assert.match((await runCavemem(['search', 'retry', '--kind', 'reply'])).stderr, /Expected one of user_prompt/);
});
