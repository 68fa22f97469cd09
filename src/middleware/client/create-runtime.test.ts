import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { createNoisyLog } from '../../../test/support/conversation.ts';
import { createTestScope, findScopedHandle, startRuntime } from '../../../test/support/middleware-protocol.ts';
import { startServer } from '../../../test/support/start-server.ts';
import { createTempDirectory } from '../../../test/support/temp-directory.ts';
import { withCavemanOpenAI } from '../adapters/openai.ts';
import { createMiddlewareRuntime, MiddlewareError } from '../index.ts';
import { createChat, createFaultInjector } from './conversation.fixture.ts';

const server = await startRuntime();
after(() => server.close());

const log = createNoisyLog();
const createHttpClient = (options = {}) => createMiddlewareRuntime({ endpoint: server.url, ...options });

test('off mode sends no request, and record mode measures without replacing', async () => {
  const faultInjector = createFaultInjector();
  const disabledRuntime = createHttpClient({ mode: 'off', fetch: faultInjector.fetch });
  assert.deepEqual(
    [
      await disabledRuntime.ready(),
      await createChat(disabledRuntime).sendToolResult(log),
      disabledRuntime.lastReport.status,
      faultInjector.bodies,
    ],
    [undefined, [log], 'disabled', []],
  );
  await using recordModeServer = await startRuntime({ CAVEMAN_MIDDLEWARE_MODE: 'record' });
  for (const runtime of [createHttpClient({ mode: 'record' }), createHttpClient({ endpoint: recordModeServer.url })]) {
    assert.deepEqual(await createChat(runtime).sendToolResult(log), [log]);
    assert.equal(runtime.lastReport.status, 'recorded');
    assert.ok(runtime.lastReport.tokens_would_save > 10_000);
  }
});

test('each model call produces one frozen report without content, even if onReport throws or rejects', async () => {
  const reports = [];
  function onReport(report) {
    if (reports.push(report) === 1) throw new Error('sync');
    return Promise.reject(new Error('async'));
  }
  const runtime = createHttpClient({ onReport });
  const chat = createChat(runtime);
  await chat.sendHistory();
  assert.ok(findScopedHandle((await chat.sendToolResult(log))[0]));
  assert.deepEqual(
    reports.map(({ reason }) => reason),
    ['no_candidate', 'eligible'],
  );
  assert.ok(
    runtime.lastReport === reports[1] && Object.isFrozen(reports[1]) && Object.isFrozen(reports[1].transform_ids),
  );
  assert.doesNotMatch(JSON.stringify(reports), /ledger|cmw_|shop/);
});

test('strict mode throws before the model is called and caches no decision', async () => {
  const faultInjector = Object.assign(createFaultInjector(), { fault: 'down' });
  const runtime = createHttpClient({ strict: true, fetch: faultInjector.fetch });
  await assert.rejects(runtime.ready(), /is unreachable/);
  const chat = createChat(runtime);
  await assert.rejects(
    chat.sendToolResult(log),
    (error) => error instanceof MiddlewareError && error.code === 'runtime_unavailable',
  );
  faultInjector.fault = undefined;
  assert.ok(findScopedHandle((await chat.sendHistory())[0]));
  await assert.rejects(createChat(runtime, { scope: () => undefined }).sendToolResult(log), { code: 'invalid_scope' });
});

test('an invalid scope or a throwing callback passes the request through unmodified', async () => {
  const throwError = () => assert.fail();
  for (const [options, reason] of [
    [{ scope: { namespace: 'shop' } }, 'invalid_scope'],
    [{ scope: throwError }, 'adapter_error'],
    [{ protect: throwError }, 'adapter_error'],
  ]) {
    const runtime = createHttpClient();
    assert.deepEqual(
      [await createChat(runtime, options).sendToolResult(log), runtime.lastReport.reason],
      [[log], reason],
    );
  }
});

test('an unsupported framework version passes the request through unmodified', async () => {
  for (const [version, reason] of [
    ['7.11.9', 'unsupported_version'],
    ['8.0.0', 'unsupported_version'],
    ['7.100.0', 'no_candidate'],
  ]) {
    const runtime = createHttpClient();
    const client = { chat: {}, getUserAgent: () => `OpenAI/JS ${version}`, post: (_, request) => request };
    const request = { body: { messages: [] } };
    assert.equal(
      await withCavemanOpenAI(client, { runtime, scope: createTestScope() }).post('/chat/completions', request),
      request,
    );
    assert.equal(runtime.lastReport.reason, reason);
  }
});

test('invalid options are rejected with a message that names the fix', async () => {
  for (const [options, expectedMessage] of [
    [{ endpoint: 'localhost:8787' }, /must be an HTTP or HTTPS URL/],
    [{ endpoint: 'https://runtime.example' }, /allowRemoteContent/],
    [{ endpoint: 'http://127.0.0.1.example', allowRemoteContent: true }, /allowInsecureTransport/],
    [{ endpoint: 'http://user:secret@localhost' }, /use `token`/],
    [{ mode: 'on' }, /off, record, compress/],
    [{ deadlineMs: -1 }, /deadlineMs/],
  ]) {
    assert.throws(() => createMiddlewareRuntime(options), expectedMessage);
  }
  const home = createTempDirectory();
  writeFileSync(join(home, 'caveman-ts.db'), 'not a database, but long enough to be read as one'.repeat(9));
  const embedded = createMiddlewareRuntime({ home });
  await assert.rejects(embedded.ready(), /caveman-ts\.db cannot be used/);
  assert.deepEqual(await createChat(embedded).sendToolResult(log), [log]);
  await embedded.close();
});

test('a path prefix and the token are sent, and a redirect is not followed', async () => {
  const requests = [];
  await using redirectServer = await startServer(({ url, headers }, response) => {
    requests.push([url, headers.authorization]);
    response.writeHead(307, { location: '/elsewhere' }).end();
  });
  await assert.rejects(
    createHttpClient({ endpoint: `${redirectServer.url}/team/`, token: async () => 'secret' }).ready(),
    /returned HTTP 307/,
  );
  assert.deepEqual(requests, [['/team/caveman/v1/middleware/capabilities', 'Bearer secret']]);
});

test('an unresponsive runtime delays a call until deadlineMs, or until the caller aborts', async () => {
  const fetchForever = () => new Promise(() => {});
  const runtime = createHttpClient({ fetch: fetchForever, deadlineMs: 20 });
  const chat = createChat(runtime);
  assert.deepEqual([await chat.sendToolResult(log), runtime.lastReport.reason], [[log], 'deadline']);
  await chat.sendHistory({ abortSignal: AbortSignal.abort() });
  assert.equal(runtime.lastReport.reason, 'cancelled');
});

test('the circuit opens for 30 seconds after five failures, and for the duration of Retry-After', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
  let respond = () => new Response('bad gateway', { status: 502 });
  const runtime = createHttpClient({ fetch: (...args) => respond(...args) });
  async function getReasonAfter(elapsedMs) {
    t.mock.timers.tick(elapsedMs);
    await createChat(runtime).sendToolResult(log);
    return runtime.lastReport.reason;
  }
  for (const _ of Array(5)) assert.equal(await getReasonAfter(0), 'runtime_unavailable');
  assert.deepEqual(
    [await getReasonAfter(29_000), await getReasonAfter(1000), await getReasonAfter(0)],
    ['circuit_open', 'runtime_unavailable', 'circuit_open'],
  );
  respond = fetch;
  assert.equal(await getReasonAfter(30_000), 'eligible');
  respond = () => Response.json({ error: { code: 'capacity' } }, { status: 429, headers: { 'retry-after': '2' } });
  assert.deepEqual(
    [await getReasonAfter(0), await getReasonAfter(1999), await getReasonAfter(1)],
    ['capacity', 'circuit_open', 'capacity'],
  );
});

test('a plan that does not match its request is discarded', async () => {
  for (const corruptPlan of [
    (plan) => (plan.request_id = 'other'),
    (plan) => (plan.replacements = []),
    (plan) => (plan.replacements[0].text = 'no marker'),
    (plan) => (plan.replacements[0].original_sha256 = '0'.repeat(64)),
    (plan) => plan.replacements.push(null),
  ]) {
    async function fetchCorruptedPlan(url, init) {
      const body = await (await fetch(url, init)).json();
      if (body.replacements) corruptPlan(body);
      return Response.json(body);
    }
    const runtime = createHttpClient({ fetch: fetchCorruptedPlan });
    assert.deepEqual(
      [await createChat(runtime).sendToolResult(log), runtime.lastReport.reason],
      [[log], 'invalid_plan'],
    );
  }
});

test('the retrieve tool paginates a large original, and returns instructions for an invalid call', async () => {
  const runtime = createHttpClient();
  const chat = createChat(runtime);
  const largeLog = createNoisyLog(1, 6000);
  const handle = findScopedHandle((await chat.sendToolResult(largeLog))[0]);
  const { execute } = runtime.retrieveTool(chat.scope);
  const pageCount = Number(/page 1 of (\d+)/.exec((await execute({ handle })).text)[1]);
  let text = '';
  for (let page = 1; page <= pageCount; page++)
    text += (await execute(JSON.stringify({ handle, page }))).text.replace(/^.*\n/, '');
  assert.equal(text, largeLog);
  assert.match(
    (await execute({ handle: `handle=${handle}]`, query: 'ledger', lines: null })).text,
    /refused by ledger/,
  );
  for (const [input, expectedMessage] of [
    ['{', /Do not retry/],
    [{ handle: `cmw_${'0'.repeat(48)}` }, /Do not retry/],
    [{ handle, lines: '9999' }, /between 1 and 6000/],
  ]) {
    const result = await execute(input);
    assert.ok(result.isError && expectedMessage.test(result.text));
  }
});
