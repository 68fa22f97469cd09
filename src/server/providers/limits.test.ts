import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { zstdCompressSync } from 'node:zlib';
import { WebSocket, WebSocketServer } from 'ws';
import { startServer } from '../../../test/support/start-server.ts';
import { createAllProvidersEnv, startProxyWithEnv, startRecordingProvider } from './providers.fixture.ts';

const MIB = 1024 * 1024;
const headers = { authorization: 'Bearer made-up' };
const provider = await startRecordingProvider();
new WebSocketServer({ server: provider.server }).on('connection', (socket) =>
  socket.on('message', ({ length }) => socket.send(String(length))),
);
const proxy = await startProxyWithEnv(createAllProvidersEnv(provider));
after(async () => {
  await proxy.close();
  await provider.close();
});

const repeatValue = (json, count) => `${json},`.repeat(count).slice(0, -1);

/** Leaves `freeMib` of the byte budget for large requests, and takes the lease that is exempt from it. */
function occupyBudget({ services }, freeMib) {
  const leases = new DisposableStack();
  leases.use(services.byteBudget.createLease()).acquire(64 * MIB);
  leases.use(services.byteBudget.createLease()).acquire((48 - freeMib) * MIB);
  return leases;
}

async function openWebSocket() {
  const socket = new WebSocket(`${proxy.url}/v1/responses`, { headers });
  await once(socket, 'open');
  return socket;
}

test('a request with too many items, values or fields gets a 413 that names the limit', async () => {
  const cases = [
    [`{"messages":[${repeatValue('{}', 100_001)}]}`, /100,000 messages/],
    [`{"messages":[{"content":[${repeatValue('{}', 1_000_000)}]}]}`, /1,000,000 JSON values/],
    [`{"messages":[${repeatValue(`{"a":[${repeatValue('0', 1000)}]}`, 1000)}]}`, /1,000,000 JSON values/],
    [`{"tools":${'['.repeat(1_100_000)}${']'.repeat(1_100_000)}}`, /1,000,000 JSON values/],
    [`{${repeatValue('"a":0', 1001)}}`, /1,000 top-level fields/],
  ];
  const requestCount = provider.requests.length;
  // The second request of each pair finds cached items.
  for (const [body, expected] of cases.flatMap((testCase) => [testCase, testCase])) {
    const options = { headers: { 'content-encoding': 'zstd' } };
    const { status, bytes } = await proxy.send('/v1/messages', zstdCompressSync(body), options);
    assert.equal(status, 413);
    assert.match(String(bytes), expected);
  }
  assert.equal(provider.requests.length, requestCount);
  assert.equal((await proxy.send('/v1/messages', `{"tools":[${repeatValue('[]', 999_999)}]}`)).status, 200);
});

test('a WebSocket request with too many items closes the connection with 1009', async () => {
  const socket = await openWebSocket();
  socket.send(`{"type":"response.create","input":[${repeatValue('{}', 100_001)}]}`);
  const [code, reason] = await once(socket, 'close');
  assert.equal(code, 1009);
  assert.match(String(reason), /100,000 messages or items/);
});

test('large plain, encoded and WebSocket requests wait for the byte budget, while small ones are forwarded', async () => {
  const body = JSON.stringify({ type: 'response.create', input: 'x'.repeat(9 * MIB) });
  const socket = await openWebSocket();
  const leases = occupyBudget(proxy, 0);
  const postBody = (content, extraHeaders) =>
    fetch(`${proxy.url}/v1/responses`, { method: 'POST', body: content, headers: { ...headers, ...extraHeaders } });
  const responses = [postBody(body), postBody(zstdCompressSync(body), { 'content-encoding': 'zstd' })];
  const message = once(socket, 'message');
  socket.send(body);
  assert.equal(await Promise.race([...responses, message, sleep(500, 'waiting')]), 'waiting');
  assert.equal((await postBody('{}')).status, 200);
  leases.dispose();
  for (const response of responses) assert.equal((await response).status, 200);
  assert.equal(String((await message)[0]), String(body.length));
  socket.close();
});

test('a request that waits for its response gives up its share of the byte budget', async () => {
  const responses = [];
  await using slowProvider = await startServer((_, response) => {
    if (responses.push(response) === 2) for (const heldResponse of responses) heldResponse.end('{}');
  });
  await using slowProxy = await startProxyWithEnv(createAllProvidersEnv(slowProvider));
  using _leases = occupyBudget(slowProxy, 10);
  const body = JSON.stringify({ input: 'x'.repeat(9 * MIB) });
  const first = slowProxy.send('/v1/responses', body);
  while (responses.length === 0) await sleep(10);
  const results = await Promise.all([first, slowProxy.send('/v1/responses', body)]);
  assert.deepEqual(
    results.map(({ status }) => status),
    [200, 200],
  );
});

test('an upload to a route without compression is streamed, at any size, with or without Content-Length', async () => {
  const chunk = Buffer.alloc(MIB, 'x');
  for (const lengthHeader of [{ 'content-length': 65 * MIB }, {}]) {
    const upstreamRequest = once(provider.server, 'request');
    const request = http.request(`${proxy.url}/openai/v1/files`, {
      method: 'POST',
      headers: { ...headers, ...lengthHeader },
    });
    request.write(chunk);
    await upstreamRequest;
    for (let index = 1; index < 65; index++) request.write(chunk);
    assert.equal(await text((await once(request.end(), 'response'))[0]), '{}');
    assert.equal(provider.requests.pop().body.length, 65 * MIB);
  }
});

test("a provider's early response to a streamed upload reaches the client", async () => {
  await using server = http.createServer((_, response) => response.writeHead(401).end('Invalid key'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${server.address().port}`;
  await using uploadProxy = await startProxyWithEnv(createAllProvidersEnv({ host, url: `http://${host}` }));
  const { status, bytes } = await uploadProxy.send('/openai/v1/files', Buffer.alloc(20 * MIB));
  assert.deepEqual([status, String(bytes)], [401, 'Invalid key']);
  server.closeAllConnections();
});
