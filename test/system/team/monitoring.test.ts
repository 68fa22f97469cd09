import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { createTeamEnv, getTokenHeaders } from '../../../src/server/providers/principals.fixture.ts';
import { createAnthropicRequest, createNoisyLog, createToolExchange } from '../../support/conversation.ts';
import { startMockAnthropic } from '../../support/mock-anthropic.ts';
import { startServer } from '../../support/start-server.ts';
import { sendHttpRequest, startReplica, waitUntil } from '../../support/team.ts';
import { createProxyEnv } from '../../support/test-proxy.ts';

const [TRACE_ID, PARENT_ID] = ['0af7651916cd43dd8448eb211c80319c', 'b7ad6b7169203331'];

const provider = await startMockAnthropic();
after(provider.close);

async function sendModelRequest(replica) {
  const body = createAnthropicRequest([
    { role: 'user', content: 'A private task' },
    ...createToolExchange(createNoisyLog()),
  ]);
  const headers = { ...getTokenHeaders('first'), traceparent: `00-${TRACE_ID}-${PARENT_ID}-01` };
  assert.equal((await sendHttpRequest(`${replica.url}/v1/messages`, { body, headers })).status, 200);
}

/** Runs a replica from its start to its graceful exit. Resolves to what the collector received, and to the warnings. */
async function collectExports(env, collectorStatus = 200) {
  const exports = [];
  const collector = await startServer(({ url, headers }, response, body) => {
    exports.push({ url, contentType: headers['content-type'], text: String(body) });
    response.writeHead(collectorStatus).end();
  });
  after(collector.close);
  await using replica = await startReplica(
    createProxyEnv(provider, { ...createTeamEnv(), OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, ...env }),
  );
  await sendModelRequest(replica);
  await sendHttpRequest(`${replica.url}/v1/models?key=private-key`);
  await sendHttpRequest(`${replica.url}/health/live`);
  assert.equal((await replica.kill('SIGTERM')).status, 0);
  return { exports, warnings: replica.lines.filter(({ kind }) => kind === 'tracing').map(({ msg }) => msg) };
}

test("spans join the caller's trace, and contain no content or credential", async () => {
  const { exports } = await collectExports({ OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json', OTEL_SERVICE_NAME: 'renamed' });
  const resourceSpans = exports.flatMap(({ text }) => JSON.parse(text).resourceSpans);
  const spans = resourceSpans.flatMap(({ scopeSpans }) => scopeSpans[0].spans);
  const readAttributes = ({ attributes }) =>
    Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));
  assert.deepEqual(
    spans.map(({ name }) => name),
    ['model request', 'compress', 'GET provider'],
  );
  const [modelSpan, compressSpan, rejectedSpan] = spans;
  assert.deepEqual([modelSpan.traceId, modelSpan.parentSpanId], [TRACE_ID, PARENT_ID]);
  assert.equal(compressSpan.parentSpanId, modelSpan.spanId);
  assert.ok(BigInt(compressSpan.endTimeUnixNano) <= BigInt(modelSpan.endTimeUnixNano) + 1_000_000n);
  assert.equal(readAttributes(modelSpan)['caveman.principal'], 'first');
  assert.ok(readAttributes(modelSpan)['caveman.saved_tokens'] > 0);
  assert.equal(readAttributes(rejectedSpan)['http.response.status_code'], 401);
  assert.equal(readAttributes(resourceSpans[0].resource)['service.name'], 'renamed');
  assert.doesNotMatch(JSON.stringify(exports), /private|served request|token-of|sk-ant|ccr_/);
});

test('the default protocol is protobuf, and a failing collector causes only a warning', async () => {
  const { exports, warnings } = await collectExports({}, 400);
  assert.deepEqual([exports[0].url, exports[0].contentType], ['/v1/traces', 'application/x-protobuf']);
  assert.match(warnings[0], /Failed to export spans/);
});

test('nothing is exported if tracing is disabled or its protocol is unsupported', async () => {
  assert.deepEqual(await collectExports({ OTEL_SDK_DISABLED: 'true' }), { exports: [], warnings: [] });
  const { exports, warnings } = await collectExports({ OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' });
  assert.deepEqual(exports, []);
  assert.match(warnings[0], /http\/protobuf or http\/json/);
});

test('the dashboard and the alert rules use only metrics that the proxy exports', async () => {
  await using replica = await startReplica(createProxyEnv(provider, createTeamEnv()));
  await sendModelRequest(replica);
  await waitUntil(() => replica.lines.some(({ msg }) => msg === 'request'));
  const { text } = await sendHttpRequest(`${replica.url}/metrics`);
  for (const path of ['deploy/alerts.yaml', 'deploy/grafana-dashboard.json']) {
    for (const name of readFileSync(path, 'utf8').match(/\b(?:caveman|process)_\w+/g))
      assert.match(text, new RegExp(`^${name}[ {]`, 'm'), `${path}: ${name}`);
  }
});
