import assert from 'node:assert/strict';
import { existsSync, rmSync } from 'node:fs';
import { test } from 'node:test';
import { connectMemoryClient, createMemoryFixture } from './memory.fixture.ts';

test('the four tools work through the built executable while the database is created, extended and deleted', async () => {
  const fixture = await createMemoryFixture();
  await using server = await connectMemoryClient(fixture);
  const { client, callTool } = server;
  assert.deepEqual(
    (await client.listTools()).tools.map(({ name }) => name),
    ['search', 'timeline', 'get_observations', 'list_sessions'],
  );
  assert.deepEqual(await callTool('search', { query: 'anything' }), []);
  assert.ok(!existsSync(fixture.settings.dataDir));

  await fixture.addObservations('one', 'two', 'The deploy is really slow', 'four', 'five', {
    session_id: 'later',
    content: 'six',
  });
  const [hit] = await callTool('search', { query: 'slow deploys', limit: 1 });
  assert.deepEqual(
    { ...hit, score: typeof hit.score, ts: typeof hit.ts },
    {
      id: 3,
      score: 'number',
      snippet: 'The deploy is really slow',
      session_id: 's',
      ts: 'number',
      kind: 'user_prompt',
    },
  );
  const getResultIds = async (...args) => (await callTool(...args)).map(({ id }) => id);
  assert.deepEqual(await getResultIds('timeline', { session_id: 's', around_id: 3, limit: 3 }), [2, 3, 4]);
  assert.deepEqual(await getResultIds('timeline', { session_id: 's', around_id: 1, limit: 3 }), [1, 2, 3]);
  assert.deepEqual(await getResultIds('timeline', { session_id: 's', limit: 2 }), [4, 5]);
  assert.deepEqual(await getResultIds('get_observations', { ids: [5, 99, 1] }), [5, 1]);
  assert.equal((await callTool('get_observations', { ids: [3] }))[0].content, 'The deploy is really slow');
  assert.equal((await callTool('get_observations', { ids: [3], expand: false }))[0].content, 'deploy is slow');
  assert.deepEqual(
    (await callTool('list_sessions', {})).map(({ id, observations }) => [id, observations]),
    [
      ['later', 1],
      ['s', 5],
    ],
  );
  assert.ok((await client.callTool({ name: 'search', arguments: { limit: 0 } })).isError);

  rmSync(fixture.settings.dataDir, { recursive: true });
  await fixture.saveFact('A new deploy');
  assert.deepEqual(await getResultIds('search', { query: 'deploy' }), [1]);
});

test('the server exits when stdin closes', async () => {
  const { saveFact, runCavemem } = await createMemoryFixture();
  await saveFact('x');
  assert.equal((await runCavemem(['mcp'])).status, 0);
});
