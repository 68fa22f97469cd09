import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { after, test } from 'node:test';
import {
  createAnthropicRequest,
  createNoisyLog,
  createToolExchange,
  findHandle,
} from '../../../test/support/conversation.ts';
import { getAnthropicToolResults, startMockAnthropic } from '../../../test/support/mock-anthropic.ts';
import { startServer } from '../../../test/support/start-server.ts';
import {
  createBearerHeaders,
  createTempFile,
  createTokenMap,
  fetchMetric,
  SHARED_TOKEN,
  sendHttpRequest,
  startReplica,
  waitUntil,
} from '../../../test/support/team.ts';
import { createProxyEnv, startTestProxy } from '../../../test/support/test-proxy.ts';
import { getStorePath } from '../../store/open-store.ts';
import { readTelemetryEvents } from '../../store/telemetry-events.ts';

const provider = await startMockAnthropic();
after(provider.close);

const sharedTokenEnv = { CAVEMAN_AUTH_TOKEN: SHARED_TOKEN };
const headers = { 'x-cave-api-key': SHARED_TOKEN, 'x-api-key': 'sk-ant-hunter2' };

async function compressResult(proxy, text = createNoisyLog()) {
  await sendHttpRequest(`${proxy.url}/v1/messages`, {
    body: createAnthropicRequest(createToolExchange(text)),
    headers,
  });
  return findHandle([...getAnthropicToolResults(provider.requests.at(-1).json).values()][0]);
}

test('health probes require no credential, and a replica stays ready when its store is down', async () => {
  await using proxy = await startTestProxy(provider, sharedTokenEnv);
  writeFileSync(getStorePath(proxy.home), 'not a database, though long enough to be taken for one');
  assert.equal((await sendHttpRequest(`${proxy.url}/health/live`)).status, 200);
  const { status, json } = await sendHttpRequest(`${proxy.url}/health/ready`);
  assert.deepEqual([status, json], [200, { status: 'degraded', store: 'down' }]);
  assert.equal(await fetchMetric(proxy, 'caveman_store_up'), 0);
  assert.equal((await sendHttpRequest(`${proxy.url}/caveman/v1/originals/ccr_0123456789`, { headers })).status, 503);
  assert.equal((await sendHttpRequest(`${proxy.url}/health/live`, { method: 'POST' })).status, 405);
});

test('metrics are collected from startup and require CAVEMAN_METRICS_TOKEN when it is set', async () => {
  await using proxy = await startTestProxy(provider, {
    ...sharedTokenEnv,
    CAVEMAN_METRICS_TOKEN: 'made-up-metrics-token',
  });
  await compressResult(proxy);
  for (const headers of [{}, createBearerHeaders(SHARED_TOKEN)])
    assert.equal((await sendHttpRequest(`${proxy.url}/metrics`, { headers })).status, 401);
  const readMetric = (series) => fetchMetric(proxy, series, { headers: createBearerHeaders('made-up-metrics-token') });
  assert.equal(await readMetric('caveman_http_requests_total{route="provider",status="200"}'), 1);
  assert.equal(await readMetric('caveman_results_total{reason="shortened"}'), 1);
  assert.equal(await readMetric('caveman_provider_tokens_total{kind="output"}'), 20);
  assert.equal(await readMetric('caveman_added_delay_seconds_bucket{le="+Inf"}'), 1);
  assert.ok((await readMetric('caveman_saved_tokens{mode="compress"}')) > 1000);
  assert.ok((await readMetric('process_resident_memory_bytes')) > 0);
});

test('a negative or infinite token count from the provider is not added to the metrics', async () => {
  await using faultyProvider = await startServer((_request, response) =>
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end('{"type":"message","usage":{"input_tokens":-3,"cache_read_input_tokens":1e999,"output_tokens":7}}'),
  );
  await using proxy = await startTestProxy(faultyProvider);
  await (await proxy.post({ model: 'claude-test', messages: [{ role: 'user', content: 'hi' }] })).text();
  const readTokens = (kind) => fetchMetric(proxy, `caveman_provider_tokens_total{kind="${kind}"}`);
  assert.deepEqual(await Promise.all(['input', 'cache_read', 'output'].map(readTokens)), [0, 0, 7]);
});

test('fetching originals requires the shared token', async () => {
  const tokenMapEnv = {
    CAVEMAN_MIDDLEWARE_TOKEN_MAP_FILE: createTempFile(createTokenMap({ search: { namespaces: ['*'] } })),
  };
  await using proxy = await startTestProxy(provider, { ...sharedTokenEnv, ...tokenMapEnv });
  const text = `${createNoisyLog()}\n\ud83d`;
  const path = `/caveman/v1/originals/${await compressResult(proxy, text)}`;
  assert.equal((await sendHttpRequest(proxy.url + path, { headers })).json.text, text);
  assert.equal((await sendHttpRequest(proxy.url + path)).status, 401);
  assert.equal(
    (await sendHttpRequest(proxy.url + path, { headers: createBearerHeaders('token-of-search') })).status,
    403,
  );
  assert.equal((await sendHttpRequest(`${proxy.url}${path}0`, { headers })).status, 404);
  await using unauthenticatedProxy = await startTestProxy(provider, { CAVEMAN_HOME: proxy.home });
  assert.equal((await sendHttpRequest(unauthenticatedProxy.url + path)).status, 403);
});

test('serve logs JSON with no content and no credential, and sends no telemetry', async () => {
  let eventCount = 0;
  await using receiver = await startServer(() => eventCount++);
  await using replica = await startReplica(
    createProxyEnv(provider, { ...sharedTokenEnv, CAVEMAN_TELEMETRY: '1', CAVEMAN_TELEMETRY_URL: receiver.url }),
  );
  const handle = await compressResult(replica);
  await sendHttpRequest(`${replica.url}/caveman/v1/originals/${handle}`, { headers });
  await sendHttpRequest(`${replica.url}/v1/messages`, { headers: createBearerHeaders('hunter2') });
  assert.deepEqual(await replica.kill('SIGTERM'), { status: 0, signal: null, stderr: '' });
  assert.deepEqual(
    replica.lines.map(({ msg }) => msg),
    ['listening', 'request', 'audit', 'unauthorized', 'draining'],
  );
  assert.partialDeepStrictEqual(replica.lines[2], { principal: 'single_operator', route: 'originals', status: 200 });
  assert.doesNotMatch(JSON.stringify(replica.lines), new RegExp(`hunter2|payment|${SHARED_TOKEN}|${handle}`));
  assert.equal(eventCount, 0);
});

async function startStreamAndDrain(env) {
  const { promise: upstream, resolve } = Promise.withResolvers();
  const slowProvider = await startServer((_request, response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: first\n\n');
    resolve(response);
  });
  const replica = await startReplica(createProxyEnv(slowProvider, env));
  const reply = await fetch(`${replica.url}/v1/messages`, { method: 'POST', body: '{}' });
  const ended = replica.kill('SIGTERM');
  await waitUntil(() => replica.lines.some(({ msg }) => msg === 'draining'));
  return { replica, reply, ended, upstream: await upstream, [Symbol.asyncDispose]: slowProvider.close };
}

test('after SIGTERM, new connections are rejected and an active stream completes', async () => {
  await using run = await startStreamAndDrain();
  await assert.rejects(sendHttpRequest(`${run.replica.url}/health/ready`));
  run.upstream.end('data: last\n\n');
  assert.equal(await run.reply.text(), 'data: first\n\ndata: last\n\n');
  assert.equal((await run.ended).status, 0);
});

test('the drain timeout or a second signal aborts an active stream', async () => {
  await using shortDrainRun = await startStreamAndDrain({ CAVEMAN_DRAIN_SECONDS: '0.1' });
  await assert.rejects(shortDrainRun.reply.text());
  assert.equal((await shortDrainRun.ended).status, 0);
  await using interruptedRun = await startStreamAndDrain();
  assert.equal((await interruptedRun.replica.kill('SIGINT')).signal, 'SIGINT');
});

const receiverEnv = { ...sharedTokenEnv, CAVEMAN_TELEMETRY_RECEIVER: 'true' };
const event = { event: 'command', install_id: randomUUID(), command: 'stats' };
const postEvent = (proxy, options) => sendHttpRequest(`${proxy.url}/caveman/v1/telemetry`, { body: event, ...options });
const readStoredEvents = (proxy) => Array.fromAsync(readTelemetryEvents(proxy.services.store));

test('the telemetry receiver is disabled by default; when enabled, it stores known fields, the time and the peer address', async () => {
  await using defaultProxy = await startTestProxy(provider, sharedTokenEnv);
  assert.equal((await postEvent(defaultProxy)).status, 404);
  await using proxy = await startTestProxy(provider, receiverEnv);
  const body = { ...event, argv: ['x'], tool: '/a/path', address: '192.0.2.1' };
  assert.equal((await postEvent(proxy, { body, headers: { 'x-forwarded-for': '192.0.2.1' } })).status, 202);
  const [{ received_at, ...storedFields }] = await readStoredEvents(proxy);
  assert.deepEqual(storedFields, { ...event, address: '127.0.0.1' });
  assert.ok(Date.parse(received_at) <= Date.now());
});

test('the telemetry receiver rejects browser requests, invalid events and requests over the rate limit', async () => {
  await using proxy = await startTestProxy(provider, receiverEnv);
  for (const [options, status] of [
    [{ headers: { origin: 'https://example.com' } }, 403],
    [{ headers: { 'sec-fetch-site': 'same-origin' } }, 403],
    [{ headers: { 'content-type': 'text/plain' } }, 415],
    [{ body: '{' }, 400],
    [{ body: { ...event, install_id: 'x' } }, 400],
    [{ body: { ...event, padding: 'x'.repeat(20_000) } }, 413],
  ]) {
    assert.equal((await postEvent(proxy, options)).status, status);
  }
  assert.deepEqual(await readStoredEvents(proxy), []);
  const burstResponses = await Promise.all(Array.from({ length: 125 }, () => postEvent(proxy)));
  assert.match(burstResponses.find(({ status }) => status === 429).headers['retry-after'], /^\d+$/);
  assert.ok((await readStoredEvents(proxy)).length <= 120);
});
