// Tests Responses API requests with server-side history (`previous_response_id`), over HTTP and WebSocket.
import assert from 'node:assert/strict';
import { on, once } from 'node:events';
import { after, test } from 'node:test';
import { WebSocket } from 'ws';
import { createNoisyLog, createSourceFile, findHandle, RETRIEVE_TOOL } from '../../../test/support/conversation.ts';
import { getOpenAiToolResults, startMockOpenAi } from '../../../test/support/mock-openai.ts';
import { createAllProvidersEnv, startProxyWithEnv } from './providers.fixture.ts';

const scriptedResponses = [];
const provider = await startMockOpenAi(() => scriptedResponses.shift() ?? [{ type: 'text', text: 'ok' }], {
  webSocket: true,
});
const env = createAllProvidersEnv(provider);
const proxy = await startProxyWithEnv(env);
after(() => Promise.all([proxy.close(), provider.close()]));

let seed = 0;
const createLog = () => createNoisyLog(seed++, 200);
const toolCatalog = { type: 'additional_tools', role: 'developer', tools: [{ type: 'function', name: RETRIEVE_TOOL }] };
const createInitialInput = () => [toolCatalog, { role: 'user', content: `Task ${seed++}` }];
const createToolUse = (command, id) => [{ type: 'tool_use', id, name: 'shell', input: { command } }];
const createCallOutput = ({ output: [{ call_id }] }, output) => ({ type: 'function_call_output', call_id, output });
const getLastForwardedResult = () => [...getOpenAiToolResults(provider.requests.at(-1).json).values()].at(-1);
const getWebSocketUrl = ({ url }, path = '/v1/responses') => url.replace('http', 'ws') + path;

const postRequest = async (request, targetProxy = proxy) =>
  JSON.parse((await targetProxy.send('/v1/responses', { model: 'gpt', ...request })).bytes);

async function connectWebSocket(targetProxy = proxy) {
  const socket = new WebSocket(getWebSocketUrl(targetProxy), { headers: { authorization: 'Bearer made-up' } });
  const messages = on(socket, 'message');
  await once(socket, 'open');
  const send = (request) => socket.send(JSON.stringify({ type: 'response.create', model: 'gpt', ...request }));
  async function reply() {
    for (;;) {
      const event = JSON.parse((await messages.next()).value[0]);
      if (event.type === 'response.completed' || event.type === 'error') return event.response ?? event;
    }
  }
  const create = (request) => reply(send({ store: false, ...request }));
  return { socket, send, reply, create, [Symbol.dispose]: () => socket.close() };
}

const transports = { HTTP: () => ({ create: postRequest, [Symbol.dispose]() {} }), WebSocket: connectWebSocket };

for (const [transport, openClient] of Object.entries(transports)) {
  for (const [idStyle, getCallId] of Object.entries({
    random: () => undefined,
    counted: (index) => `call_${transport}_${index}`,
  })) {
    test(`${transport}, ${idStyle} ids: the invariants hold, and the full history later gets the same replacements`, async () => {
      using client = await openClient();
      const [source, printedFile] = [createSourceFile(`${transport}${idStyle}`), createLog()];
      const commands = ['./run', 'cat a.py', 'cat b.ts', 'date', 'cat b.ts'];
      const outputs = [createLog(), printedFile, source, 'today', source];
      scriptedResponses.push(...commands.map((command, index) => createToolUse(command, getCallId(index))));
      const history = createInitialInput();
      let response = await client.create({ input: history });
      const forwardedResults = [];
      for (const output of outputs) {
        const item = createCallOutput(response, output);
        history.push(...response.output, item);
        response = await client.create({ previous_response_id: response.id, input: [item] });
        forwardedResults.push(getLastForwardedResult());
      }
      assert.ok(findHandle(forwardedResults[0]));
      assert.deepEqual(forwardedResults.slice(1, 4), [printedFile, source, 'today']);
      assert.ok(forwardedResults[4].length < source.length / 4);

      await using restarted = await startProxyWithEnv(env);
      await postRequest({ input: [...history, ...response.output, { role: 'user', content: 'Go on.' }] }, restarted);
      assert.deepEqual([...getOpenAiToolResults(provider.requests.at(-1).json).values()], forwardedResults);
      assert.deepEqual(provider.rejected, []);
    });
  }
}

const postToProvider = async (request) =>
  (await fetch(`${provider.url}/v1/responses`, { method: 'POST', body: JSON.stringify(request) })).json();

test('a result whose call the proxy never saw passes through, and the next result is compressed', async () => {
  scriptedResponses.push(createToolUse('./one'), createToolUse('./two'));
  const tools = toolCatalog.tools;
  const first = await postToProvider({ input: createInitialInput() });
  const output = createLog();
  const second = await postRequest({ tools, previous_response_id: first.id, input: [createCallOutput(first, output)] });
  assert.equal(getLastForwardedResult(), output);
  await postRequest({ tools, previous_response_id: second.id, input: [createCallOutput(second, createLog())] });
  assert.ok(findHandle(getLastForwardedResult()));
});

test('after a gap in the history, a result with a sequential id passes through, since its key is not reproducible', async () => {
  scriptedResponses.push([{ type: 'text', text: 'hello' }], createToolUse('./one', 'call_after_gap'));
  const first = await postToProvider({ input: createInitialInput() });
  const second = await postRequest({ previous_response_id: first.id, input: 'Run it.' });
  const output = createLog();
  await postRequest({
    tools: toolCatalog.tools,
    previous_response_id: second.id,
    input: [createCallOutput(second, output)],
  });
  assert.equal(getLastForwardedResult(), output);
});

test('a branch never back-references text that exists only in a sibling branch', async () => {
  const source = createSourceFile('branch');
  scriptedResponses.push(createToolUse('cat c.ts'), createToolUse('date'), createToolUse('cat d.ts'));
  const root = await postRequest({ input: createInitialInput() });
  await postRequest({ previous_response_id: root.id, input: [createCallOutput(root, source)] });
  const sibling = await postRequest({
    previous_response_id: root.id,
    input: [{ role: 'user', content: 'Never mind.' }],
  });
  await postRequest({ previous_response_id: sibling.id, input: [createCallOutput(sibling, source)] });
  assert.equal(getLastForwardedResult(), source);
});

test('requests on two streams are each recorded with their own usage and status', async () => {
  await using isolatedProxy = await startProxyWithEnv(env);
  using client = await connectWebSocket(isolatedProxy);
  client.send({ stream_id: 'a', input: 'x'.repeat(4000) });
  client.send({ stream_id: 'b', model: 'other', previous_response_id: 'resp_lost', input: [] });
  await client.reply();
  await client.reply();
  await isolatedProxy.close(5000);
  const byModel = Object.groupBy(isolatedProxy.records, ({ model }) => model);
  const { input, cached } = provider.usages.at(-1);
  assert.partialDeepStrictEqual(byModel.gpt, [{ status: 200, inputTokens: input, cacheReadTokens: cached }]);
  assert.partialDeepStrictEqual(byModel.other, [{ status: 400 }]);
});

test('a response started by steering is recorded, and its calls are tracked', async () => {
  await using isolatedProxy = await startProxyWithEnv(env);
  const accepted = once(provider.sockets, 'headers');
  using client = await connectWebSocket(isolatedProxy);
  await accepted;
  const first = await client.create({ input: createInitialInput() });
  const output = [{ type: 'function_call', call_id: `call_${'s'.repeat(24)}`, name: 'shell', arguments: '{}' }];
  const response = { id: 'resp_steered', model: 'gpt', previous_response_id: first.id, output };
  const upstream = [...provider.sockets.clients].at(-1);
  upstream.send(JSON.stringify({ type: 'response.created', response }));
  upstream.send(JSON.stringify({ type: 'response.completed', response: { ...response, usage: { output_tokens: 7 } } }));
  await client.reply();
  await client.create({ previous_response_id: response.id, input: [createCallOutput(response, createLog())] });
  assert.ok(findHandle(getLastForwardedResult()));
  assert.equal(isolatedProxy.records[1].outputTokens, 7);
});

test('handshake headers, other frames, pings and close codes are relayed in both directions', async () => {
  const socket = new WebSocket(getWebSocketUrl(proxy, '/v1/realtime?model=m'), ['realtime'], {
    headers: { 'x-mine': '1' },
  });
  const [[, request], [reply]] = await Promise.all([
    once(provider.sockets, 'headers'),
    once(socket, 'upgrade'),
    once(socket, 'open'),
  ]);
  assert.deepEqual([request.url, request.headers['x-mine']], ['/v1/realtime?model=m', '1']);
  assert.deepEqual([reply.headers['x-codex-turn-state'], socket.protocol], ['made-up', 'realtime']);

  const upstream = [...provider.sockets.clients].at(-1).removeAllListeners('message');
  upstream.on('message', (data, binary) => upstream.send(data, { binary }));
  for (const frame of [Buffer.alloc(3_000_000, 0xff), '{ "type": "response.create" }']) {
    socket.send(frame);
    assert.deepEqual(await once(socket, 'message'), [Buffer.from(frame), typeof frame !== 'string']);
  }
  socket.ping('beat');
  assert.equal(String((await once(upstream, 'ping'))[0]), 'beat');
  await once(socket, 'pong');
  upstream.close(4008, 'limit');
  assert.deepEqual(await once(socket, 'close'), [4008, Buffer.from('limit')]);
});

test('a connection that the provider terminates closes with code 1006 on the client', async () => {
  const { socket } = await connectWebSocket();
  [...provider.sockets.clients].at(-1).terminate();
  assert.equal((await once(socket, 'close'))[0], 1006);
});

test("the client receives the provider's handshake rejection, or 502 if the provider is unreachable", async () => {
  const rejectingProvider = await startMockOpenAi();
  await using isolatedProxy = await startProxyWithEnv(createAllProvidersEnv(rejectingProvider));
  const getHandshakeStatus = async () =>
    (await once(new WebSocket(getWebSocketUrl(isolatedProxy)), 'unexpected-response'))[1].resume().statusCode;
  assert.equal(await getHandshakeStatus(), 426);
  await rejectingProvider.close();
  assert.equal(await getHandshakeStatus(), 502);
});

test('a draining proxy lets the response complete and then closes the connection', async () => {
  const isolatedProxy = await startProxyWithEnv(env);
  using client = await connectWebSocket(isolatedProxy);
  const pendingResponse = Promise.withResolvers();
  scriptedResponses.push(pendingResponse.promise);
  const requestReceived = once([...provider.sockets.clients].at(-1), 'message');
  const reply = client.create({ input: 'Take your time.' });
  await requestReceived;
  const [closed, ended] = [isolatedProxy.close(60_000), once(client.socket, 'close')];
  pendingResponse.resolve([{ type: 'text', text: 'late' }]);
  assert.equal((await reply).status, 'completed');
  assert.equal((await ended)[0], 1001);
  await closed;
});
