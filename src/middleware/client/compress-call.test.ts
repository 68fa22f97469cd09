import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import * as fc from 'fast-check';
import { createNoisyLog, createSourceFile } from '../../../test/support/conversation.ts';
import { createTestScope, findScopedHandle, startRuntime } from '../../../test/support/middleware-protocol.ts';
import { createTempDirectory } from '../../../test/support/temp-directory.ts';
import { anthropic } from '../../provider-api/anthropic.ts';
import { sweepScopes } from '../../store/scopes.ts';
import { createAdapter } from '../adapters/shared/create-adapter.ts';
import { createMiddlewareRuntime } from '../index.ts';
import { createChat, createFaultInjector } from './conversation.fixture.ts';

const server = await startRuntime();
after(() => server.close());

const DAY_MS = 86_400_000;
const READ_CALL = { toolName: 'read_file', input: { path: 'total.ts' } };
const createHttpClient = (options = {}) => createMiddlewareRuntime({ endpoint: server.url, ...options });
const formatOutcome = ({ lastReport: { status, reason } }) => `${status} ${reason}`;
const restartChat = (chat, runtime = createHttpClient()) =>
  createChat(runtime, { scope: chat.scope, history: chat.history });

test('a result with a cached decision is not resent, and a turn with no new candidate sends no request', async () => {
  const faultInjector = createFaultInjector();
  const runtime = createHttpClient({ fetch: faultInjector.fetch });
  const chat = createChat(runtime);
  const [first] = await chat.sendToolResult(createNoisyLog(1));
  assert.equal(formatOutcome(runtime), 'applied eligible');
  assert.match(first, /connection refused by ledger/);
  assert.deepEqual(await chat.sendToolResult('ok'), [first, 'ok']);
  assert.deepEqual([formatOutcome(runtime), faultInjector.bodies.length], ['reused reused', 1]);
  await chat.sendToolResult(createNoisyLog(2));
  assert.ok(
    faultInjector.bodies[1].includes('payment 2 failed') && !faultInjector.bodies[1].includes('payment 1 failed'),
  );
  assert.deepEqual([runtime.lastReport.replacement_count, runtime.lastReport.reused_count], [2, 1]);
});

test('the tool call determines the decision as in the proxy, and is not stored', async () => {
  const chat = createChat(createHttpClient(), { history: [{ role: 'user', content: 'Look into it.' }] });
  const source = createSourceFile();
  await chat.sendToolResult(source, READ_CALL);
  await chat.sendToolResult(createNoisyLog(), { toolName: 'read_file', input: { path: 'notes.md' } });
  await chat.sendToolResult(createNoisyLog(5), { input: { find: 'request 500123' } });
  await chat.sendToolResult(createNoisyLog(5), { input: { find: 'request 500123' } });
  const [file, notes, searchResult, repeatedResult, reread] = await chat.sendToolResult(source, READ_CALL);
  assert.deepEqual([file, notes, repeatedResult], [source, createNoisyLog(), createNoisyLog(5)]);
  assert.match(searchResult, /^\[caveman: shortened.*request 500123/s);
  assert.match(reread, /same as output lines 2-179 of earlier read_file total\.ts/);
  const rows = await server.services.store.sql.query('SELECT * FROM decisions');
  assert.doesNotMatch(JSON.stringify(rows), /Look into|notes\.md/);
});

test('without a retrieve executor, replacements are lossless', async () => {
  const rows = Array.from({ length: 80 }, (_, id) => ({ id, customer: `customer-${id}`, paid: id % 3 === 0 }));
  for (const [options, reason] of [
    [{ tools: [] }, 'recovery_unbound'],
    [{ handlesRetrieve: false }, 'recovery_name_conflict'],
  ]) {
    const runtime = createHttpClient();
    const [text] = await createChat(runtime, options).sendToolResult(rows);
    assert.equal(formatOutcome(runtime), `applied ${reason}`);
    assert.ok(text.length < JSON.stringify(rows).length && !findScopedHandle(text));
    assert.ok(rows.every(({ customer }) => text.includes(customer)));
  }
});

test('when a call drops the retrieve tool, existing markers are replayed and a new result gets no marker', async () => {
  for (const fault of [undefined, 'down']) {
    const faultInjector = createFaultInjector();
    const chat = createChat(createHttpClient({ fetch: faultInjector.fetch }));
    const [compressed] = await chat.sendToolResult(createNoisyLog(1));
    faultInjector.fault = fault;
    chat.addToolResult(createNoisyLog(2));
    const [replayed, newResult] = await chat.sendHistory({ tools: [] });
    assert.deepEqual([replayed, findScopedHandle(newResult)], [compressed, undefined]);
    assert.deepEqual(await chat.sendToolResult('ok'), [replayed, newResult, 'ok']);
  }
});

test('Stable history and Recoverability hold under any sequence of network failures', async () => {
  const stepArbitrary = fc.record({
    fault: fc.constantFrom(undefined, undefined, 'down', 'lost'),
    result: fc.constantFrom('log', 'log', 'file', 'short'),
    id: fc.constantFrom(undefined, 'call_1'),
  });
  const property = fc.asyncProperty(fc.array(stepArbitrary, { minLength: 3, maxLength: 4 }), async (steps) => {
    const faultInjector = createFaultInjector();
    const runtime = createHttpClient({ fetch: faultInjector.fetch });
    const chat = createChat(runtime);
    let previousResults = [];
    for (const [stepIndex, { fault, result, id }] of steps.entries()) {
      faultInjector.fault = fault;
      const text = { log: createNoisyLog(stepIndex, 200), file: createSourceFile(), short: 'ok' }[result];
      const results = await chat.sendToolResult(text, { ...(result === 'file' && READ_CALL), toolCallId: id });
      assert.deepEqual(results.slice(0, -1), previousResults);
      if (fault) assert.equal(results.at(-1), text);
      previousResults = results;
      for (const [index, handle] of previousResults.map(findScopedHandle).entries()) {
        if (handle) assert.equal(await runtime.retrieve(chat.scope, { handle }), createNoisyLog(index, 200));
      }
    }
    faultInjector.fault = undefined;
    assert.deepEqual(await chat.sendHistory(), previousResults);
    assert.deepEqual(await restartChat(chat).sendHistory(), previousResults);
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test('a cold start during an outage sends originals, and replays stored replacements after recovery', async () => {
  const chat = createChat(createHttpClient());
  const [compressed] = await chat.sendToolResult(createNoisyLog(1));
  const faultInjector = Object.assign(createFaultInjector(), { fault: 'down' });
  const runtime = createHttpClient({ fetch: faultInjector.fetch });
  const coldChat = restartChat(chat, runtime);
  assert.deepEqual(await coldChat.sendToolResult(createNoisyLog(2)), [createNoisyLog(1), createNoisyLog(2)]);
  assert.equal(formatOutcome(runtime), 'skipped runtime_unavailable');
  faultInjector.fault = undefined;
  assert.deepEqual(await coldChat.sendHistory(), [compressed, createNoisyLog(2)]);
});

test('the client restores its replacements to a runtime that has lost its store', async () => {
  await using emptyServer = await startRuntime();
  let targetUrl = server.url;
  const chat = createChat(createHttpClient({ fetch: (url, init) => fetch(url.replace(server.url, targetUrl), init) }));
  await chat.sendToolResult(createNoisyLog(1));
  await chat.sendToolResult(createSourceFile(), READ_CALL);
  const previousResults = await chat.sendToolResult(createSourceFile(), READ_CALL);
  targetUrl = emptyServer.url;
  const results = await chat.sendToolResult(createNoisyLog(2));
  assert.deepEqual(results.slice(0, -1), previousResults);
  const coldRuntime = createHttpClient({ endpoint: emptyServer.url });
  assert.deepEqual(await restartChat(chat, coldRuntime).sendHistory(), results);
  assert.equal(await coldRuntime.retrieve(chat.scope, { handle: findScopedHandle(results[0]) }), createNoisyLog(1));
});

test('after scope expiry retrieval fails, until a history that still contains the result reopens the scope', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
  const runtime = createHttpClient();
  const chat = createChat(runtime);
  await chat.sendToolResult(createNoisyLog(1));
  const [dropped, retained] = await chat.sendToolResult(createNoisyLog(2));
  const retrieveOriginal = (text) => runtime.retrieve(chat.scope, { handle: findScopedHandle(text) });
  for (const _ of [1, 2]) {
    t.mock.timers.tick(0.9 * DAY_MS);
    await chat.sendHistory();
  }
  assert.equal(formatOutcome(runtime), 'reused reused');

  t.mock.timers.tick(DAY_MS);
  await assert.rejects(retrieveOriginal(retained), { code: 'expired' });
  chat.history.splice(1, 2);
  const [replayed, newResult] = await chat.sendToolResult(createNoisyLog(3));
  assert.deepEqual([replayed, formatOutcome(runtime)], [retained, 'applied expired']);
  assert.deepEqual(
    [await retrieveOriginal(retained), await retrieveOriginal(newResult)],
    [createNoisyLog(2), createNoisyLog(3)],
  );
  await assert.rejects(retrieveOriginal(dropped), { code: 'not_found' });
});

/** Sends lossy, back-referenced, lossless-only and passthrough results, and returns what the model received. */
async function sendMixedHistory(chat, faultInjector) {
  await chat.sendToolResult(createNoisyLog(1));
  await chat.sendToolResult(createSourceFile(), READ_CALL);
  await chat.sendToolResult(createSourceFile(), READ_CALL);
  chat.addToolResult(Array.from({ length: 400 }, (_, id) => ({ id, customer: `customer-${id}` })));
  await chat.sendHistory({ toolChoice: { type: 'none' } });
  faultInjector.fault = 'down';
  await chat.sendToolResult(createNoisyLog(2));
  faultInjector.fault = undefined;
  return chat.sendToolResult(createNoisyLog(3));
}

for (const idleDays of [2, 30]) {
  test(`a new process resumes a chat after ${idleDays} idle days with the same bytes and working handles`, async (t) => {
    t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
    const faultInjector = createFaultInjector();
    const chat = createChat(createHttpClient({ fetch: faultInjector.fetch }));
    const expected = await sendMixedHistory(chat, faultInjector);
    chat.addToolResult('ok');
    for (const isSwept of [false, true]) {
      t.mock.timers.tick(idleDays * DAY_MS);
      if (isSwept) await sweepScopes(server.services.store);
      const runtime = createHttpClient({ strict: true });
      assert.deepEqual(await restartChat(chat, runtime).sendHistory(), [...expected, 'ok']);
      assert.equal(formatOutcome(runtime), idleDays < 7 ? 'reused expired' : 'reused reused');
      const handle = findScopedHandle(expected[0]);
      assert.equal(await createHttpClient().retrieve(chat.scope, { handle }), createNoisyLog(1));
    }
  });
}

test('a replacement that cannot be reproduced is reported, and throws on every strict call', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
  const chat = createChat(createHttpClient());
  const [compressed] = await chat.sendToolResult(createNoisyLog(5));
  chat.addToolResult('ok');
  t.mock.timers.tick(2 * DAY_MS);
  chat.history[0].content[0].text = 'Find request 500123.';
  const strictChat = restartChat(chat, createHttpClient({ strict: true }));
  for (const _ of [1, 2])
    await assert.rejects(strictChat.sendHistory(), { code: 'history_changed', message: /cache_epoch/ });
  const runtime = createHttpClient();
  const [changed] = await restartChat(chat, runtime).sendHistory();
  assert.notEqual(changed, compressed);
  assert.equal(formatOutcome(runtime), 'reused history_changed');
  assert.equal(await runtime.retrieve(chat.scope, { handle: findScopedHandle(changed) }), createNoisyLog(5));
});

test('a new process with an empty store rebuilds the same bytes, over several requests if one is too short', async (t) => {
  const chat = createChat(createHttpClient());
  for (const seed of [1, 2, 3, 4]) await chat.sendToolResult(createNoisyLog(seed));
  const expected = await chat.sendToolResult('ok');
  await using emptyServer = await startRuntime();
  // Each stored original advances the clock by half of the runtime's deadline.
  const { sql } = emptyServer.services.store;
  const [getTime, runTransaction] = [performance.now.bind(performance), sql.transaction];
  let offsetMs = 0;
  t.mock.method(performance, 'now', () => getTime() + offsetMs);
  t.mock.method(sql, 'transaction', (work, options) => {
    if (options?.flush) offsetMs += 25_000;
    return runTransaction(work, options);
  });
  const faultInjector = createFaultInjector();
  const runtime = createHttpClient({ endpoint: emptyServer.url, fetch: faultInjector.fetch, strict: true });
  assert.deepEqual(await restartChat(chat, runtime).sendHistory(), expected);
  assert.deepEqual([formatOutcome(runtime), faultInjector.bodies.length], ['reused rebuilt', 2]);
  assert.equal(await runtime.retrieve(chat.scope, { handle: findScopedHandle(expected[0]) }), createNoisyLog(1));
});

test('without the retrieve tool, results that predate the scope pass through', async () => {
  const chat = createChat(createHttpClient(), { tools: [] });
  const text = JSON.stringify(
    Array.from({ length: 80 }, (_, id) => ({ id, customer: `customer-${id}` })),
    null,
    2,
  );
  chat.addToolResult(text);
  assert.deepEqual(await chat.sendToolResult('ok'), [text, 'ok']);
});

test('deleteSession without a branch erases every branch and epoch, and with one only that scope', async () => {
  const runtime = createHttpClient();
  const session = { namespace: 'shop', session_id: crypto.randomUUID() };
  const scopes = [
    session,
    { ...session, branch_id: 'retry' },
    { ...session, cache_epoch: '1' },
    { ...session, namespace: 'bank' },
  ];
  const handles = [];
  for (const scope of scopes)
    handles.push(findScopedHandle((await createChat(runtime, { scope }).sendToolResult(createNoisyLog()))[0]));
  const getStates = (client) =>
    Promise.all(
      scopes.map((scope, index) =>
        client.retrieve(scope, { handle: handles[index] }).then(
          () => 'live',
          ({ code }) => code,
        ),
      ),
    );
  await runtime.deleteSession(scopes[1]);
  assert.deepEqual(await getStates(createHttpClient()), ['live', 'deleted', 'live', 'live']);
  assert.equal((await runtime.deleteSession(session)).deleted.originals, 2);
  for (const client of [runtime, createHttpClient()])
    assert.deepEqual(await getStates(client), ['deleted', 'deleted', 'deleted', 'live']);
  await createChat(runtime, { scope: { ...session, branch_id: 'new' } }).sendToolResult(createNoisyLog());
  assert.equal(formatOutcome(runtime), 'skipped deleted');
});

test('a truncated history keeps its replacements, except back-references to removed text', async () => {
  for (const fault of [undefined, 'down']) {
    const faultInjector = createFaultInjector();
    const runtime = createHttpClient({ fetch: faultInjector.fetch });
    const chat = createChat(runtime);
    await chat.sendToolResult(createSourceFile(), READ_CALL);
    await chat.sendToolResult(createNoisyLog());
    const [, compressed, backReference] = await chat.sendToolResult(createSourceFile(), READ_CALL);
    assert.match(backReference, /same as/);
    chat.history.splice(1, 2);
    faultInjector.fault = fault;
    assert.deepEqual(await chat.sendHistory(), [compressed, createSourceFile()]);
    assert.equal(formatOutcome(runtime), fault ? 'skipped runtime_unavailable' : 'reused epoch_changed');
  }
});

test("a back-reference that is kept after Anthropic's compaction block is unchanged", async () => {
  const adapter = createAdapter('anthropic', { runtime: createHttpClient(), scope: createTestScope() }, []);
  const request = { format: anthropic, getEnvelope: () => ({ toolNames: [] }), canExecuteRetrieve: false };
  const [source, kept] = ['toolu_1', 'toolu_2'].map((id) => [
    { role: 'assistant', content: [{ type: 'tool_use', id, name: 'Read', input: { file_path: 'total.ts' } }] },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content: createSourceFile() }] },
  ]);
  await adapter.compressHistory(source, request);
  const expected = (await adapter.compressHistory([...source, ...kept], request)).at(-1);
  assert.match(expected.content[0].content, /same as/);
  const compaction = { role: 'assistant', content: [{ type: 'compaction', content: 'Summary', signature: 'c2ln' }] };
  const history = [compaction, ...kept, { role: 'assistant', content: 'Done.' }];
  for (const attempt of ['first', 'repeated'])
    assert.deepEqual((await adapter.compressHistory(history, request))[2], expected, attempt);
});

test('a deleted session stays deleted, in every process', async () => {
  const [runtime, otherRuntime] = [createHttpClient(), createHttpClient()];
  const chat = createChat(runtime, { scope: createTestScope({ session_id: 'ada@example.com / chat #7' }) });
  const handle = findScopedHandle((await chat.sendToolResult(createNoisyLog()))[0]);
  await restartChat(chat, otherRuntime).sendHistory();
  await assert.rejects(runtime.retrieve(createTestScope(), { handle }), { code: 'not_found' });
  assert.deepEqual((await runtime.deleteSession(chat.scope)).deleted, {
    scopes: 1,
    choices: 1,
    grants: 1,
    originals: 1,
  });
  for (const client of [runtime, otherRuntime, createHttpClient()]) {
    await assert.rejects(client.retrieve(chat.scope, { handle }), { code: 'deleted' });
    assert.deepEqual(await restartChat(chat, client).sendHistory(), [createNoisyLog()]);
    assert.equal(formatOutcome(client), 'skipped deleted');
  }
});

test('a history over the size limits is sent partially and keeps its replacements', async () => {
  await using limitedServer = await startRuntime({
    CAVEMAN_MIDDLEWARE_REQUEST_BYTES: '100000',
    CAVEMAN_MIDDLEWARE_SEGMENT_BYTES: '50000',
  });
  const runtime = createHttpClient({ endpoint: limitedServer.url });
  const chat = createChat(runtime);
  assert.deepEqual(await chat.sendToolResult(createNoisyLog(9, 1200)), [createNoisyLog(9, 1200)]);
  assert.equal(formatOutcome(runtime), 'skipped payload_budget');
  for (const seed of [1, 2, 3, 4]) await chat.sendToolResult(createNoisyLog(seed));
  const previousResults = await chat.sendHistory();
  const results = await restartChat(chat, createHttpClient({ endpoint: limitedServer.url })).sendToolResult(
    createNoisyLog(5),
  );
  assert.deepEqual(results.slice(0, -1), previousResults);
  assert.ok(results.slice(1).every(findScopedHandle));
});

test('a runtime without conversation_v1 receives base protocol requests', async () => {
  const faultInjector = createFaultInjector();
  async function fetchWithoutExtension(url, init) {
    const body = await (await faultInjector.fetch(url, init)).json();
    return Response.json({ ...body, features: body.features?.filter((name) => name !== 'conversation_v1') });
  }
  const chat = createChat(createHttpClient({ fetch: fetchWithoutExtension }));
  const [first] = await chat.sendToolResult(createNoisyLog(1));
  const [replayed, second] = await chat.sendToolResult(createNoisyLog(2));
  assert.ok(replayed === first && findScopedHandle(first) && findScopedHandle(second));
  assert.ok(faultInjector.bodies.every((body) => !('conversation' in JSON.parse(body))));
});

test('the embedded runtime persists replacements and originals across restarts, and the client replays after close', async () => {
  const home = createTempDirectory();
  const first = createMiddlewareRuntime({ home });
  const chat = createChat(first);
  const [compressed] = await chat.sendToolResult(createNoisyLog());
  await first.close();
  assert.deepEqual(await chat.sendToolResult(createNoisyLog(1)), [compressed, createNoisyLog(1)]);
  assert.equal(formatOutcome(first), 'skipped closed');

  const second = createMiddlewareRuntime({ home });
  const handle = findScopedHandle(compressed);
  assert.equal(await second.retrieve(chat.scope, { handle, lines: '301' }), `${createNoisyLog().split('\n')[300]}\n`);
  assert.equal((await restartChat(chat, second).sendHistory())[0], compressed);
  await second.close();
});
