// Checkpoints in every provider API format, and over a WebSocket.
import assert from 'node:assert/strict';
import { on, once } from 'node:events';
import { after, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { WebSocket } from 'ws';
import { RETRIEVE_TOOL } from '../../../test/support/conversation.ts';
import { getOpenAiToolResults, startMockOpenAi } from '../../../test/support/mock-openai.ts';
import { API_FORMAT_FIXTURES } from '../../provider-api/api-formats.fixture.ts';
import { parseRequest } from '../../provider-api/parse-request.ts';
import { createFileReads, isStub, TWO_HOURS_MS } from './checkpoints.fixture.ts';
import {
  createAllProvidersEnv,
  createCall,
  createTurn,
  startProxyWithEnv,
  startRecordingProvider,
} from './providers.fixture.ts';

const provider = await startRecordingProvider();
const proxy = await startProxyWithEnv(createAllProvidersEnv(provider));
after(() => Promise.all([proxy.close(), provider.close()]));

const TOOLS = ['Read', RETRIEVE_TOOL];
const createTranscript = () => [
  { user: `Task ${crypto.randomUUID()}` },
  ...createFileReads(20).map(({ output, ...call }) => createTurn(createCall(output, call))),
];
const NEXT_TURN = [{ say: 'Done.' }, { user: 'Go on.' }];

for (const [name, { apiFormat, path, request }] of Object.entries(API_FORMAT_FIXTURES)) {
  test(`${name}: old results are evicted after a pause, and the stubs are replayed`, async (t) => {
    t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
    async function sendTranscript(transcript) {
      await proxy.send(path, request(transcript, TOOLS));
      const { entries } = parseRequest(provider.requests.at(-1).body, apiFormat).conversation;
      return entries.filter(({ kind, text }) => kind === 'result' && isStub(text)).map(({ text }) => text);
    }
    const transcript = createTranscript();
    assert.deepEqual(await sendTranscript(transcript), []);
    t.mock.timers.tick(TWO_HOURS_MS);
    const stubs = await sendTranscript([...transcript, ...NEXT_TURN]);
    assert.equal(stubs.length, 8);
    assert.deepEqual(await sendTranscript([...transcript, ...NEXT_TURN, ...NEXT_TURN]), stubs);
  });
}

test('a block that ends both the evicted region and the previous request gets one breakpoint', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
  const { path, request } = API_FORMAT_FIXTURES.claude;
  const sendTranscript = (transcript) => proxy.send(path, { ...request(transcript, TOOLS), model: 'claude-opus-5-6' });
  const transcript = createTranscript();
  await sendTranscript(transcript);
  t.mock.timers.tick(TWO_HOURS_MS);
  const calls = createFileReads(12).map(({ output, ...call }) => createCall(output, call));
  const { record } = await sendTranscript([...transcript, createTurn(...calls)]);
  assert.equal(record.checkpoint.evictedResults, 20);
  const body = provider.requests.at(-1).body.toString();
  const countBreakpoints = (json) => json.split('"cache_control"').length - 1;
  assert.ok(countBreakpoints(body) > 0);
  assert.equal(countBreakpoints(body), countBreakpoints(JSON.stringify(JSON.parse(body))));
});

test('the 400 for an encoded request is relayed byte for byte, after a second attempt in the same encoding', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
  const { path, request } = API_FORMAT_FIXTURES.responses;
  const transcript = createTranscript();
  await proxy.send(path, request(transcript, TOOLS));
  t.mock.timers.tick(TWO_HOURS_MS);
  const errorBody = JSON.stringify({ error: { message: crypto.getRandomValues(new Uint8Array(60_000)).toHex() } });
  t.mock.property(provider, 'reply', {
    type: 'application/json',
    status: 400,
    body: errorBody,
    headers: { 'request-id': 'a' },
  });
  const body = gzipSync(JSON.stringify(request([...transcript, ...NEXT_TURN], TOOLS)));
  const { status, headers, bytes, record } = await proxy.send(path, body, { headers: { 'content-encoding': 'gzip' } });
  assert.deepEqual(
    [status, headers.get('request-id'), bytes.toString(), record.checkpoint],
    [400, 'a', errorBody, undefined],
  );
  assert.deepEqual(
    provider.requests.slice(-2).map((sent) => sent.body.subarray(0, 2).toHex()),
    ['1f8b', '1f8b'],
  );
});

test('over a WebSocket, only a frame with the whole history makes a checkpoint, and a rejected one is resent', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
  await using openAi = await startMockOpenAi(undefined, { webSocket: true, allowsChanges: true });
  await using socketProxy = await startProxyWithEnv(createAllProvidersEnv(openAi));
  const socket = new WebSocket(`${socketProxy.url.replace('http', 'ws')}/v1/responses`, {
    headers: { authorization: 'Bearer made-up' },
  });
  t.after(() => socket.close());
  const messages = on(socket, 'message');
  await once(socket, 'open');
  const countStubs = (request) => [...getOpenAiToolResults(request).values()].filter(isStub).length;
  async function createResponse(transcript, fields) {
    const [requestCount, recorded] = [openAi.requests.length, once(socketProxy.services.events, 'request')];
    socket.send(
      JSON.stringify({
        ...API_FORMAT_FIXTURES.responses.request(transcript, TOOLS),
        type: 'response.create',
        ...fields,
      }),
    );
    for (;;) {
      const { type, response } = JSON.parse((await messages.next()).value[0]);
      assert.notEqual(type, 'error');
      if (type !== 'response.completed') continue;
      const [{ checkpoint }] = await recorded;
      t.mock.timers.tick(TWO_HOURS_MS);
      return {
        id: response.id,
        checkpoint,
        stubCounts: openAi.requests.slice(requestCount).map(({ json }) => countStubs(json)),
      };
    }
  }

  const [accepted, rejected] = [createTranscript(), createTranscript()];
  const { id } = await createResponse(accepted);
  assert.equal((await createResponse([{ user: 'More.' }], { previous_response_id: id })).checkpoint, undefined);
  assert.deepEqual((await createResponse([...accepted, ...NEXT_TURN])).stubCounts, [8]);

  await createResponse(rejected);
  openAi.findError = (request) => (countStubs(request) > 0 ? 'unexpected content' : undefined);
  const { stubCounts, checkpoint } = await createResponse([...rejected, ...NEXT_TURN]);
  assert.deepEqual([stubCounts, checkpoint.isWithdrawn], [[8, 0], true]);
});
