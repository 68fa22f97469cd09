import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { startMockAnthropic } from '../../../test/support/mock-anthropic.ts';
import { startServer } from '../../../test/support/start-server.ts';
import { createMemoryFixture } from '../memory.fixture.ts';
import { createAnthropicModel } from './anthropic-model.ts';
import { clusterObservations } from './cluster.ts';
import { consolidateObservations } from './consolidate.ts';

const createStubModel =
  (...facts) =>
  async () =>
    `Here you are:\n\`\`\`json\n${JSON.stringify({ facts })}\n\`\`\``;

test('episodes on the same topic are clustered across sessions', () => {
  const texts = [
    'postgres migration locks orders table',
    'navbar css overflows on mobile',
    'retry postgres migration of orders',
    'mobile navbar css again',
  ];
  const turns = texts.flatMap((content, index) => [
    { id: 2 * index, session_id: `s${index}`, kind: 'user_prompt', content },
    { id: 2 * index + 1, session_id: `s${index}`, kind: 'tool_use', content: 'ok' },
  ]);
  assert.deepEqual(
    clusterObservations(turns).map((topic) => topic.map(({ id }) => id)),
    [
      [0, 1, 4, 5],
      [2, 3, 6, 7],
    ],
  );
});

test('stores facts with valid provenance, rejects the rest, supersedes only facts, and sends no observation twice', async () => {
  const { addObservations, withMemory, listObservations, searchIds, saveFact } = await createMemoryFixture();
  const [oldFactId, , turnId] = await addObservations(
    { kind: 'semantic', content: 'Deploys use Spinnaker' },
    { ts: 5, content: 'too old' },
    'We moved deploys to Argo',
  );
  const noteId = await saveFact('Mine');
  const stubModel = createStubModel(
    { text: 'Deploys use Argo, password: hunter2', provenance: [turnId, 999], supersedes: [oldFactId, noteId, turnId] },
    { text: 'Cites nothing', provenance: [] },
    { text: 'Cites what it was not shown', provenance: [2] },
    'junk',
  );
  assert.deepEqual(await withMemory((memory) => consolidateObservations(memory, stubModel, 1000)), {
    observations: 1,
    requests: 1,
    facts: 1,
    superseded: 1,
    rejected: 3,
    remaining: 0,
  });
  const { kind, content, provenance } = (await listObservations()).at(-1);
  assert.deepEqual([kind, content, provenance], ['semantic', 'Deploys use Argo, password: [redacted]', [turnId]]);
  assert.deepEqual([await searchIds('spinnaker'), await searchIds('mine')], [[], [noteId]]);
  assert.equal((await withMemory((memory) => consolidateObservations(memory, assert.fail, 1000))).requests, 0);
});

test('an invalid response loses no observations, and two concurrent runs store their facts once', async () => {
  const { addObservations, withMemory, listObservations } = await createMemoryFixture();
  await addObservations('We moved deploys to Argo');
  await assert.rejects(
    withMemory((memory) => consolidateObservations(memory, async () => 'Sorry', 0)),
    /response is not a JSON list of facts/,
  );
  const racingModel = async () => {
    await withMemory((memory) =>
      consolidateObservations(memory, createStubModel({ text: 'Use Argo', provenance: [1] }), 0),
    );
    return createStubModel({ text: 'Argo is used', provenance: [1] })();
  };
  await withMemory((memory) => consolidateObservations(memory, racingModel, 0));
  assert.deepEqual(
    (await listObservations()).slice(1).map(({ content }) => content),
    ['Use Argo'],
  );
});

test('a large backlog is split into size-limited requests that include each observation once', async () => {
  const { addObservations, withMemory } = await createMemoryFixture();
  const ids = await addObservations(
    ...Array.from({ length: 120 }, (_, index) => `topic${index % 3} ${'word '.repeat(300)}`),
  );
  const sentIds = [];
  const { requests } = await withMemory((memory) =>
    consolidateObservations(
      memory,
      async (_, prompt) => {
        assert.ok(prompt.length < 45_000);
        sentIds.push(
          ...JSON.parse(prompt)
            .topics.flat()
            .map(({ id }) => id),
        );
        return '{"facts":[]}';
      },
      0,
    ),
  );
  assert.ok(requests > 3);
  assert.deepEqual(
    sentIds.toSorted((a, b) => a - b),
    ids,
  );
});

test('outside a project it consolidates every project, and names the missing credential', async () => {
  await using provider = await startMockAnthropic(() => [
    { type: 'text', text: '{"facts":[{"text":"A fact","provenance":[1]}]}' },
  ]);
  const { home, env, runHook, runCavemem } = await createMemoryFixture(undefined, { ANTHROPIC_BASE_URL: provider.url });
  mkdirSync(join(home, 'second/.git'), { recursive: true });
  for (const payload of [{}, { cwd: join(home, 'second') }, { cwd: home }])
    await runHook('user-prompt-submit', { prompt: 'hello', ...payload });
  const args = ['consolidate', '--since', '24h', '--model', 'haiku', '--json'];
  const withoutKey = await runCavemem(args, { cwd: home });
  assert.ok(withoutKey.status === 1 && withoutKey.stderr.includes('ANTHROPIC_API_KEY'));

  const withKey = { env: { ...env, ANTHROPIC_API_KEY: 'made-up' } };
  assert.deepEqual(
    JSON.parse((await runCavemem(args, withKey)).stdout).map(({ facts }) => facts),
    [1],
  );
  assert.deepEqual(
    JSON.parse((await runCavemem(args, { ...withKey, cwd: home })).stdout)
      .map(({ facts }) => facts)
      .sort(),
    [0, 1, 1],
  );
  assert.equal(provider.requests.length, 3);
  assert.match(provider.requests[0].json.model, /^claude-haiku/);
  assert.equal(provider.requests[0].headers['x-api-key'], 'made-up');
});

test('HTTP 529 is retried, and the error for HTTP 401 names the API key variable', async () => {
  const statuses = [529, 200, 401];
  await using provider = await startServer((_, response) =>
    response
      .writeHead(statuses.shift(), { 'retry-after': '0' })
      .end('{"content":[{"text":"hi"}],"error":{"message":"no"}}'),
  );
  const { env, home } = await createMemoryFixture();
  using model = await createAnthropicModel('haiku', {
    ...env,
    CAVEMAN_HOME: home,
    ANTHROPIC_API_KEY: 'k',
    ANTHROPIC_BASE_URL: provider.url,
  });
  assert.equal(await model.generateText('', 'q'), 'hi');
  await assert.rejects(model.generateText('', 'q'), /returned HTTP 401: no. Check ANTHROPIC_API_KEY/);
});
