import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import http from 'node:http';
import { test } from 'node:test';
import { WebSocket, WebSocketServer } from 'ws';
import { createAnthropicRequest, createSourceFile, RETRIEVE_TOOL } from '../../../test/support/conversation.ts';
import {
  createProtocolClient,
  createTestScope,
  createTestSegment,
  findScopedHandle,
} from '../../../test/support/middleware-protocol.ts';
import { getAnthropicToolResults } from '../../../test/support/mock-anthropic.ts';
import { getOpenAiToolResults, startMockOpenAi } from '../../../test/support/mock-openai.ts';
import { fetchPrincipal, SHARED_TOKEN, sendHttpRequest, waitUntil } from '../../../test/support/team.ts';
import { countStubs, createExpiredHistory, createFileRead, startCheckpointRig } from './checkpoints.fixture.ts';
import { createLogCall, createTeamEnv, fetchOriginal, findHandles, getTokenHeaders } from './principals.fixture.ts';
import { createAllProvidersEnv, startProxyWithEnv } from './providers.fixture.ts';

const sendEmptyRequest = ({ proxy }, headers, query = '') =>
  sendHttpRequest(`${proxy.url}/v1/messages${query}`, { body: createAnthropicRequest([]), headers });

test("a principal's token is accepted in every key header, and no token is forwarded", async () => {
  await using rig = await startCheckpointRig(createTeamEnv());
  for (const headers of [
    { 'x-api-key': 'token-of-first' },
    { 'x-api-key': SHARED_TOKEN },
    { authorization: 'Bearer token-of-first' },
    { 'x-goog-api-key': 'token-of-first' },
    { ...getTokenHeaders('first'), 'x-api-key': 'token-of-search', authorization: `Bearer cave_${'x'.repeat(43)}` },
  ]) {
    assert.equal((await sendEmptyRequest(rig, headers)).status, 200);
    const upstreamHeaders = rig.provider.requests.at(-1).headers;
    assert.equal(upstreamHeaders['x-api-key'], 'sk-ant-the-servers');
    assert.doesNotMatch(JSON.stringify(upstreamHeaders), /token-of|shared-token|cave_/);
  }
  assert.equal((await sendEmptyRequest(rig, getTokenHeaders('first'), '?key=token-of-first')).status, 400);
  const { status, json } = await sendEmptyRequest(rig, { 'x-api-key': 'token-of-search' });
  assert.equal(status, 401);
  assert.match(json.error.message, /providers: true/);
});

const GENERATED_TOKEN = `cave_${'x'.repeat(43)}`;
const BASE64_TOKEN = 'made+up/shared+token/0123456789==';

test('a token in any other header, or in part of a header, is not forwarded', async () => {
  await using rig = await startCheckpointRig(createTeamEnv());
  for (const headers of [
    { 'ocp-apim-subscription-key': 'token-of-first' },
    { 'x-gateway-authorization': 'Bearer token-of-second' },
    { cookie: `theme=dark; key=${SHARED_TOKEN}` },
    { authorization: `Token ${SHARED_TOKEN}` },
    { 'x-api-key': [GENERATED_TOKEN, GENERATED_TOKEN] },
    { 'sec-websocket-protocol': `realtime, openai-insecure-api-key.${GENERATED_TOKEN}` },
  ]) {
    const { status } = await sendEmptyRequest(rig, { ...getTokenHeaders('first'), 'x-other': 'kept', ...headers });
    const upstreamHeaders = rig.provider.requests.at(-1).headers;
    assert.doesNotMatch(JSON.stringify(upstreamHeaders), /token-of|shared-token|cave_/);
    assert.deepEqual([status, upstreamHeaders['x-other']], [200, 'kept']);
  }
});

for (const [description, authToken, headers] of [
  ['an authenticated request', BASE64_TOKEN, getTokenHeaders('first')],
  ['an anonymous request on loopback', undefined, { 'x-api-key': 'sk-ant-the-clients' }],
]) {
  test(`${description} with a token in its URL is rejected`, async () => {
    await using rig = await startCheckpointRig({ ...createTeamEnv(), CAVEMAN_AUTH_TOKEN: authToken });
    const sharedTokenForms = authToken
      ? [authToken, encodeURIComponent(authToken), authToken.replaceAll('+', '%2b')]
      : [];
    for (const token of ['token-of-second', 'token%2Dof%2Dfirst', GENERATED_TOKEN, ...sharedTokenForms]) {
      const { status, text } = await sendEmptyRequest(rig, headers, `?beta=true&key=${token}`);
      assert.deepEqual([status, /URL contains a token/.test(text)], [400, true], token);
    }
    assert.deepEqual(rig.provider.requests, []);
    assert.equal((await sendEmptyRequest(rig, headers, '?beta=true&invalid=%zz')).status, 200);
  });
}

test("a principal's decisions and originals are its own, also for an identical history", async () => {
  await using rig = await startCheckpointRig(createTeamEnv());
  const call = createLogCall();
  const { history } = await rig.send([{ role: 'user', content: [{ type: 'text', text: 'Why?' }] }], {
    calls: [call],
    headers: getTokenHeaders('first'),
  });
  const handles = {};
  for (const name of ['first', 'second', 'single_operator']) {
    const { forwarded, record } = await rig.send(history, { headers: getTokenHeaders(name) });
    assert.equal(record.principal ?? 'single_operator', name);
    [handles[name]] = findHandles(forwarded);
  }
  for (const name of Object.keys(handles)) {
    for (const [owner, handle] of Object.entries(handles))
      assert.equal(await fetchOriginal(rig.proxy, name, handle), name === owner ? call.output : 404);
  }
  assert.equal(await fetchOriginal(rig.proxy, 'search', handles.first), 403);
});

test('principals with the same history get separate checkpoints, each with handles that only it can read', async () => {
  await using rig = await startCheckpointRig(createTeamEnv(), { thinkingTokens: 0 });
  // Without thinking, a provider accepts any change to the history.
  rig.provider.findChangedResult = () => undefined;
  rig.headers = getTokenHeaders('first');
  const history = await createExpiredHistory(
    rig,
    Array.from({ length: 24 }, () => createFileRead(120)),
  );
  const first = await rig.send(history);
  assert.ok(countStubs(first.forwarded) > 0);

  rig.headers = getTokenHeaders('second');
  assert.equal(countStubs((await rig.send(history.slice(0, -2))).forwarded), 0);
  rig.advanceClock(7_200_000);
  const second = await rig.send(history);
  const [[firstHandle], [secondHandle]] = [findHandles(first.forwarded), findHandles(second.forwarded)];
  const original = history[2].content[0].content;
  assert.equal(await fetchOriginal(rig.proxy, 'first', firstHandle), original);
  assert.equal(await fetchOriginal(rig.proxy, 'second', secondHandle), original);
  assert.equal(await fetchOriginal(rig.proxy, 'second', firstHandle), 404);

  await rig.restartProxy();
  assert.deepEqual((await rig.send(history)).forwarded.messages, second.forwarded.messages);
});

test("another principal's scope and handle give no access to its middleware data", async () => {
  await using rig = await startCheckpointRig(createTeamEnv({ namespaces: ['*'] }));
  const createClient = (name) => createProtocolClient(rig.proxy.url, getTokenHeaders(name));
  const [owner, scope] = [await createClient('search'), createTestScope()];
  const { body } = await owner.optimize(scope, [createTestSegment('result', createLogCall().output)]);
  const handle = findScopedHandle(JSON.stringify(body));
  for (const name of ['first', 'single_operator']) {
    const client = await createClient(name);
    assert.equal((await client.call('retrieve', { scope, handle })).status, 404);
    assert.equal(await fetchOriginal(rig.proxy, name, handle), 404);
    assert.equal((await client.call('sessions/delete', { scope, all_branches: true })).body.deleted.originals, 0);
  }
  assert.equal((await owner.call('retrieve', { scope, handle })).status, 200);
});

test("another principal's previous_response_id and session id do not select its cached history", async () => {
  await using provider = await startMockOpenAi(() => [
    { type: 'tool_use', name: 'shell', input: { command: 'cat a.ts' } },
  ]);
  await using proxy = await startProxyWithEnv({ ...createAllProvidersEnv(provider), ...createTeamEnv() });
  const source = createSourceFile();
  async function createResponse(name, previous) {
    const input = previous
      ? { type: 'function_call_output', call_id: previous.output[0].call_id, output: source }
      : { role: 'user', content: 'Read a.ts.' };
    const tools = [{ type: 'function', name: RETRIEVE_TOOL }];
    const body = { model: 'gpt', tools, previous_response_id: previous?.id, input: [input] };
    const headers = { ...getTokenHeaders(name), authorization: 'Bearer made-up', 'x-session-id': 'shared' };
    return (await sendHttpRequest(`${proxy.url}/v1/responses`, { body, headers })).json;
  }
  const previous = await createResponse('first', await createResponse('first'));
  // A back-reference would reveal that the history contains this text.
  for (const name of ['second', 'single_operator', 'first']) {
    await createResponse(name, previous);
    const forwardedResult = [...getOpenAiToolResults(provider.requests.at(-1).json).values()].at(-1);
    assert.equal(forwardedResult.length < source.length / 4, name === 'first', name);
  }
});

test('requests_per_minute limits one principal, with Retry-After', async () => {
  await using rig = await startCheckpointRig(createTeamEnv({ quota: { requests_per_minute: 1 } }));
  assert.equal((await sendEmptyRequest(rig, getTokenHeaders('first'))).status, 200);
  const { status, headers } = await sendEmptyRequest(rig, getTokenHeaders('first'));
  assert.deepEqual([status, headers['retry-after']], [429, '60']);
  assert.equal((await sendEmptyRequest(rig, getTokenHeaders('second'))).status, 200);
});

for (const quota of [{ rows: 1 }, { bytes: 100 }]) {
  test(`over the quota ${JSON.stringify(quota)}, new results pass through and earlier ones are replayed`, async () => {
    await using rig = await startCheckpointRig(createTeamEnv({ quota }));
    rig.headers = getTokenHeaders('first');
    const earlier = await rig.runTurn([], [createLogCall()]);
    await rig.restartProxy();
    const call = createLogCall();
    const { forwarded } = await rig.runTurn(earlier.history, [call]);
    const getResults = (request) => [...getAnthropicToolResults(request).values()];
    assert.equal(findHandles(forwarded).length, 1);
    assert.deepEqual(getResults(forwarded), [...getResults(earlier.forwarded), call.output]);
    const other = await rig.runTurn([], [createLogCall()], { headers: getTokenHeaders('second') });
    assert.equal(findHandles(other.forwarded).length, 1);
  });
}

test('revoking a token closes its open WebSocket before the next frame is forwarded', async (context) => {
  const server = http.createServer();
  const frames = [];
  new WebSocketServer({ server }).on('connection', (socket) =>
    socket.on('message', (frame) => frames.push(`${frame}`)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  context.after(() => server.close());
  const host = `127.0.0.1:${server.address().port}`;
  const env = createTeamEnv();
  await using proxy = await startProxyWithEnv({ ...createAllProvidersEnv({ url: `http://${host}`, host }), ...env });
  const headers = getTokenHeaders('first');
  const client = new WebSocket(`${proxy.url.replace('http', 'ws')}/v1/responses`, { headers });
  await once(client, 'open');
  client.send('"before"');
  await waitUntil(() => frames.length === 1);

  writeFileSync(env.CAVEMAN_MIDDLEWARE_TOKEN_MAP_FILE, 'principals: []');
  await waitUntil(async () => (await fetchPrincipal(proxy, { headers })) === 401);
  client.send('"after"');
  assert.equal((await once(client, 'close'))[0], 1008);
  assert.deepEqual(frames, ['"before"']);
});
