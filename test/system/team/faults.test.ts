// Fault injection with three round-robin replicas on one Postgres, all on loopback, for a fixed number of turns.
import assert from 'node:assert/strict';
import { Agent } from 'node:http';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  createAnthropicRequest,
  createCallId,
  createNoisyLog,
  createToolExchange,
  findHandle,
} from '../../support/conversation.ts';
import { createProtocolClient, createTestScope, createTestSegment } from '../../support/middleware-protocol.ts';
import { getAnthropicToolResults, startMockAnthropic } from '../../support/mock-anthropic.ts';
import { startPostgres } from '../../support/postgres.ts';
import {
  createBearerHeaders,
  createEncryptionKey,
  createTempFile,
  createTokenMap,
  fetchMetric,
  SHARED_TOKEN,
  sendHttpRequest,
  startReplica,
  waitUntil,
} from '../../support/team.ts';
import { createProxyEnv } from '../../support/test-proxy.ts';

const CONVERSATIONS = 200;
const TURNS_PER_FAULT = 250;
const MAX_ATTEMPTS = 50;
const PRINCIPALS = ['ann', 'bob', 'cat', 'dan'];
const headers = { 'x-cave-api-key': SHARED_TOKEN, 'x-api-key': 'sk-ant-made-up' };

async function startTeam(waitMs, deadlineMs = 240_000) {
  const stack = new AsyncDisposableStack();
  const postgres = stack.use(await startPostgres());
  const provider = stack.use(await startMockAnthropic());
  const env = {
    CAVEMAN_AUTH_TOKEN: SHARED_TOKEN,
    CAVEMAN_MIDDLEWARE_DATABASE_URL: await postgres.createDatabase(),
    CAVEMAN_MIDDLEWARE_DATABASE_WAIT_MS: String(waitMs),
    CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY: createEncryptionKey(),
    CAVEMAN_MIDDLEWARE_TOKEN_MAP_FILE: createTempFile(
      createTokenMap(Object.fromEntries(PRINCIPALS.map((name) => [name, { namespaces: ['shop'] }]))),
    ),
    // A loaded machine must not cause a missed deadline.
    CAVEMAN_MIDDLEWARE_DEADLINE_MS: String(deadlineMs),
    CAVEMAN_MIDDLEWARE_RETRIEVE_DEADLINE_MS: '120000',
    CAVEMAN_MIDDLEWARE_QUEUE_DEPTH: String(CONVERSATIONS),
  };
  const start = async () => stack.use(await startReplica(createProxyEnv(provider, env)));
  const replicas = await Promise.all([start(), start(), start()]);
  const agent = stack.adopt(new Agent({ keepAlive: true }), (agent) => agent.destroy());
  const team = { postgres, provider, replicas, start, interruptedCount: 0 };
  let nextReplicaIndex = 0;

  /** Sends round-robin. Like a real client, it retries after a connection error or `identity_conflict`. */
  async function send(path, options) {
    for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
      const response = await sendHttpRequest(replicas[nextReplicaIndex++ % replicas.length].url + path, {
        agent,
        ...options,
      }).catch((error) => {
        if (error.code !== 'ECONNREFUSED') team.interruptedCount++;
      });
      if (response && response.json?.error?.code !== 'identity_conflict') return response;
      await sleep(10);
    }
    throw new Error(`No replica answered ${path}.`);
  }
  return Object.assign(team, { send, [Symbol.asyncDispose]: () => stack.disposeAsync() });
}

/** Asserts that every handle that the provider received resolves to the exact text that the client sent. */
async function assertNoHandleLost({ provider, send }, originals) {
  const callIdByHandle = new Map(
    provider.requests
      .flatMap(({ json }) => [...getAnthropicToolResults(json)])
      .map(([id, text]) => [findHandle(text), id]),
  );
  callIdByHandle.delete(undefined);
  const pendingChecks = callIdByHandle.entries();
  const checkPendingHandles = async () => {
    for (const [handle, id] of pendingChecks) {
      assert.equal((await send(`/caveman/v1/originals/${handle}`, { headers })).json.text, originals.get(id));
    }
  };
  await Promise.all(Array.from({ length: 16 }, checkPendingHandles));
  return callIdByHandle.size;
}

test('killed replicas and restarts of Postgres lose no handle, change no history and leak nothing', {
  timeout: 400_000,
}, async (t) => {
  await using team = await startTeam(120_000);
  const { postgres, provider, replicas, send } = team;
  const protocolClient = await createProtocolClient(replicas[0].url, createBearerHeaders('token-of-ann'));
  const callMiddleware = (name, route, body) =>
    send(`/caveman/v1/middleware/${route}`, {
      body: { schema_version: 1, ...body },
      headers: createBearerHeaders(`token-of-${name}`),
    });

  const originals = new Map();
  const conversations = Array.from({ length: CONVERSATIONS }, (_, index) => ({
    messages: [],
    segments: [],
    plan: [],
    // Four principals share each scope name.
    principal: PRINCIPALS[index % 4],
    scope: createTestScope({ session_id: `session-${index >> 2}` }),
  }));
  let [seed, completedTurnCount] = [0, 0];

  async function runTurn(conversation) {
    const { messages, segments, principal, scope } = conversation;
    const [id, text, turn] = [createCallId(), createNoisyLog(++seed, 120), messages.length / 2];
    // The replacement of an error result has no handle, but must still be replayed.
    const isError = turn % 4 === 3;
    originals.set(id, text);
    messages.push(
      ...createToolExchange(isError ? `\x1b[31m${text.replaceAll('\n', '\x1b[0m\n\x1b[31m')}` : text, {
        id,
        is_error: isError,
      }),
    );
    const { status, text: reply } = await send('/v1/messages', {
      body: createAnthropicRequest(messages, { stream: true }),
      headers,
    });
    assert.equal(status, 200, reply);
    completedTurnCount++;
    if (turn % 3 !== 0) return;

    for (const earlier of segments) earlier.cache_region = 'frozen_prefix';
    segments.push(createTestSegment(id, text));
    const { json } = await callMiddleware(principal, 'optimize', protocolClient.request(scope, segments));
    const plan = json.replacements?.map(({ text, recovery_handle }) => ({ text, handle: recovery_handle }));
    assert.equal(plan?.length, segments.length, JSON.stringify(json.error ?? json.skipped));
    assert.deepEqual(plan.slice(0, -1), conversation.plan);
    conversation.plan = plan;
  }

  const replaceReplica = async (index, signal) => {
    await replicas[index].kill(signal);
    replicas[index] = await team.start();
  };
  const restartPostgres = (mode) => postgres.stop(mode).then(postgres.start);
  const faults = [
    () => replaceReplica(0),
    () => restartPostgres('fast'),
    () => Promise.all([replaceReplica(1), replaceReplica(2, 'SIGTERM')]),
    () => restartPostgres('immediate'),
    () => Promise.all([replaceReplica(0), restartPostgres('immediate')]),
    () => replaceReplica(2),
  ];
  for (const fault of faults) {
    let turnsLeft = TURNS_PER_FAULT;
    const faultTurn = completedTurnCount + TURNS_PER_FAULT / 5;
    const runningConversations = conversations.map(async (conversation) => {
      while (turnsLeft-- > 0) await runTurn(conversation);
    });
    await Promise.all([...runningConversations, waitUntil(() => completedTurnCount >= faultTurn, 120_000).then(fault)]);
  }

  assert.deepEqual(provider.rejected, []);
  assert.ok(team.interruptedCount > 0, 'no request was in flight at a kill');
  const handleCount = await assertNoHandleLost(team, originals);
  assert.ok(
    handleCount >= completedTurnCount * 0.7,
    `only ${handleCount} of ${completedTurnCount} results were compressed`,
  );
  await Promise.all(
    conversations.map(async ({ principal, scope, plan, segments }, index) => {
      for (const [position, { handle }] of plan.entries()) {
        assert.equal(
          (await callMiddleware(principal, 'retrieve', { scope, handle })).json.text,
          segments[position].content,
        );
        assert.equal((await callMiddleware(PRINCIPALS[(index + 1) % 4], 'retrieve', { scope, handle })).status, 404);
      }
    }),
  );
  t.diagnostic(`${completedTurnCount} turns, ${team.interruptedCount} requests interrupted, ${handleCount} handles`);
});

test('during a long outage requests succeed, and only results that a replica has not cached pass through', async () => {
  await using team = await startTeam(100);
  const { postgres, provider, replicas } = team;
  const [first, second] = replicas;
  const [originals, messages] = [new Map(), []];
  function addResult() {
    const [id, text] = [createCallId(), createNoisyLog(messages.length)];
    originals.set(id, text);
    messages.push(...createToolExchange(text, { id }));
  }
  /** Resolves to one boolean per result: whether the provider received it compressed. */
  async function sendThrough({ url }) {
    await sendHttpRequest(`${url}/v1/messages`, { body: createAnthropicRequest(messages), headers });
    return [...getAnthropicToolResults(provider.requests.at(-1).json).values()].map((text) =>
      Boolean(findHandle(text)),
    );
  }
  const getStoreStates = () =>
    Promise.all(replicas.map(async ({ url }) => (await sendHttpRequest(`${url}/health/ready`)).json.store));

  addResult();
  assert.deepEqual(await sendThrough(first), [true]);
  await postgres.stop('immediate');
  addResult();
  assert.deepEqual(await sendThrough(first), [true, false]);
  assert.deepEqual(provider.rejected, []);
  assert.deepEqual(await sendThrough(second), [false, false]);
  assert.deepEqual(
    [
      await fetchMetric(first, 'caveman_unknown_history_total'),
      await fetchMetric(second, 'caveman_unknown_history_total'),
    ],
    [0, 1],
  );
  await waitUntil(() =>
    second.lines.some(({ level, msg }) => level === 'warn' && /Postgres cannot be reached/.test(msg)),
  );
  await replicas[2].kill();
  replicas[2] = await team.start();
  assert.deepEqual(await getStoreStates(), ['down', 'down', 'down']);

  await postgres.start();
  await waitUntil(async () => (await getStoreStates()).every((state) => state === 'up'));
  addResult();
  for (const replica of replicas.toReversed()) assert.deepEqual(await sendThrough(replica), [true, false, true]);
  assert.equal(provider.rejected.length, 1);
  assert.equal(await assertNoHandleLost(team, originals), 2);
});

test('during an outage the middleware replays cached decisions within its deadline, while provider routes wait', async () => {
  await using team = await startTeam(120_000, 8000);
  const [replica] = team.replicas;
  const client = await createProtocolClient(replica.url, createBearerHeaders('token-of-ann'));
  const [scope, log] = [createTestScope(), createTestSegment('log', createNoisyLog())];
  const { body } = await client.optimize(scope, [log]);
  await team.postgres.stop();

  const sendMessageRequest = () =>
    sendHttpRequest(`${replica.url}/v1/messages`, {
      body: createAnthropicRequest(createToolExchange(createNoisyLog())),
      headers,
    });
  // More requests than a replica has database connections.
  const pendingResponses = Promise.all(Array.from({ length: 20 }, sendMessageRequest));
  const replayed = await client.optimize(scope, [{ ...log, cache_region: 'frozen_prefix' }]);
  assert.equal(replayed.body.replacements?.[0].text, body.replacements[0].text);
  assert.equal(team.provider.requests.length, 0);
  await team.postgres.start();
  assert.ok((await pendingResponses).every(({ status }) => status === 200));
});
