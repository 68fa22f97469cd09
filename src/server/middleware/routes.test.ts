import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { after, test } from 'node:test';
import * as fc from 'fast-check';
import { addLineNumbers, createNoisyLog, createSourceFile } from '../../../test/support/conversation.ts';
import {
  computeSha256,
  createTestScope,
  createTestSegment,
  startRuntime,
} from '../../../test/support/middleware-protocol.ts';
import { createHttpTransport } from '../../middleware/client/http-transport.ts';

const runtime = await startRuntime();
after(() => runtime.close());

const log = createNoisyLog();
const countRows = async ({ services }, table) => (await services.store.sql.query(`SELECT * FROM ${table}`)).length;

async function compressSegment(targetRuntime, scope, content = log) {
  const { body } = await targetRuntime.optimize(scope, [createTestSegment('a', content)]);
  assert.equal(body.status, 'optimized');
  return body.replacements[0];
}

function authenticateAs({ services }, name, fields = {}) {
  services.identity.authenticate = async () =>
    name && { name, canAccessNamespace: (namespace) => namespace === 'shop', quota: {}, ...fields };
}

test('a plan contains every field that a client validates', async () => {
  const table = JSON.stringify(
    Array.from({ length: 14 }, (_, id) => ({ id, name: `user ${id}`, active: true })),
    null,
    4,
  );
  const segments = [
    createTestSegment('log', log),
    createTestSegment('same', log),
    createTestSegment('table', table),
    createTestSegment('short', 'ok'),
    createTestSegment('protected', createNoisyLog(1), { protected: true }),
    createTestSegment('opaque', createNoisyLog(2), { opaque: true }),
    createTestSegment('seen', createNoisyLog(3), { cache_region: 'frozen_prefix' }),
    createTestSegment('source', createSourceFile()),
    createTestSegment('listing', addLineNumbers(createNoisyLog(4))),
  ];
  const requestBody = JSON.stringify({
    schema_version: 1,
    unknown: 1,
    ...runtime.request(createTestScope(), segments),
  });
  const { body, headers } = await runtime.call('optimize', requestBody);
  assert.equal(headers.get('cache-control'), 'no-store');
  assert.equal(body.input_digest, computeSha256(requestBody));
  assert.deepEqual(
    body.replacements.map((item) => [item.segment_id, item.unique_original]),
    [
      ['log', true],
      ['same', false],
      ['table', true],
    ],
  );
  assert.deepEqual(
    body.skipped.map((item) => item.segment_id),
    ['short', 'protected', 'opaque', 'seen', 'source', 'listing'],
  );
  for (const { text, recovery_handle, sha256: hash } of body.replacements) {
    assert.ok(text.startsWith(`[caveman: shortened; exact original via caveman_retrieve handle=${recovery_handle}]\n`));
    assert.equal(hash, computeSha256(text));
  }
  const { tokens_before, tokens_after, recovery_overhead_tokens } = body.measurement;
  assert.equal(
    tokens_before - tokens_after,
    body.replacements.reduce((sum, item) => sum + item.tokens_before - item.tokens_after, 0),
  );
  assert.ok(recovery_overhead_tokens > 0 && tokens_before - tokens_after > recovery_overhead_tokens);
});

test('a replacement that the client cannot apply becomes a permanent passthrough and stores no original', async () => {
  await using isolatedRuntime = await startRuntime();
  const binding = { id: 'b', kind: 'host_tool', tool_name: 'caveman_retrieve', overhead_text: log + log };
  for (const [fields, status, reason] of [
    [{ recovery_binding: null }, 'bypassed', 'recovery_unavailable'],
    [{ recovery_binding: binding }, 'bypassed', 'not_smaller'],
    [{ policy: { revision: 'r', transforms: [] } }, 'bypassed', 'not_smaller'],
    [{ mode: 'record' }, 'record', 'record'],
  ]) {
    const scope = createTestScope();
    const { body } = await isolatedRuntime.optimize(scope, [createTestSegment('a', log)], fields);
    assert.deepEqual([body.status, body.reason], [status, reason]);
    assert.deepEqual((await isolatedRuntime.optimize(scope, [createTestSegment('a', log)])).body.replacements, []);
  }
  assert.equal(await countRows(isolatedRuntime, 'originals'), 0);
});

test('without recovery_binding, a base protocol client gets no marker, even from a stored decision', async () => {
  const scope = createTestScope();
  await compressSegment(runtime, scope);
  const { body } = await runtime.optimize(scope, [createTestSegment('a', log, { cache_region: 'frozen_prefix' })], {
    recovery_binding: null,
  });
  assert.deepEqual([body.status, body.reason], ['bypassed', 'recovery_unavailable']);
});

test('a decision persists across a restart and a switch to record mode', async () => {
  const scope = createTestScope();
  const first = await startRuntime();
  const replacement = await compressSegment(first, scope);
  await first.close();
  await using second = await startRuntime({ CAVEMAN_HOME: first.home, CAVEMAN_MODE: 'record' });
  const { body } = await second.optimize(scope, [
    createTestSegment('a', log),
    createTestSegment('b', createNoisyLog(1)),
  ]);
  assert.deepEqual(body.replacements, [{ ...replacement, reused: true, unique_original: false }]);
  assert.deepEqual(body.skipped, [{ segment_id: 'b', reason: 'record' }]);
});

test('pages of any size concatenate to the exact original', async () => {
  const scope = createTestScope();
  const original = log.replaceAll('served', '配信🚀é\r');
  const { recovery_handle: handle } = await compressSegment(runtime, scope, original);
  const property = fc.asyncProperty(fc.integer({ min: 4000, max: 60_000 }), async (limit) => {
    let text = '';
    for (let offset = 0; offset !== null;) {
      const { body } = await runtime.call('retrieve', { scope, handle, offset, limit });
      assert.deepEqual([body.source_id, body.complete], ['source-a', body.text === original]);
      [text, offset] = [text + body.text, body.next_offset];
    }
    assert.equal(text, original);
  });
  await fc.assert(property, { seed: 1, numRuns: 8 });
  assert.equal((await runtime.call('retrieve', { scope, handle, limit: 0 })).body.text, original);
  const { body } = await runtime.call('retrieve', { scope, handle, query: 'ledger' });
  assert.deepEqual([body.kind, body.complete, body.next_offset], ['excerpt', false, 0]);
  assert.match(body.text, /connection refused by ledger/);
  for (const range of [{ offset: 1e7 }, { offset: -1 }, { limit: 3 }, { limit: 1e7 }, { offset: 31 }]) {
    assert.equal((await runtime.call('retrieve', { scope, handle, ...range })).code, 'invalid_range');
  }
});

test('a handle is unknown to any other scope or principal, and each request is audited', async () => {
  await using isolatedRuntime = await startRuntime();
  const auditEntries = [];
  isolatedRuntime.services.events.on('audit', (entry) => auditEntries.push(entry));
  const scope = createTestScope();
  authenticateAs(isolatedRuntime, 'ada');
  const { recovery_handle: handle } = await compressSegment(isolatedRuntime, scope);
  for (const field of ['session_id', 'branch_id', 'cache_epoch']) {
    assert.equal(
      (await isolatedRuntime.call('retrieve', { scope: { ...scope, [field]: 'other' }, handle })).status,
      404,
    );
  }
  authenticateAs(isolatedRuntime, 'bob');
  assert.equal((await isolatedRuntime.call('retrieve', { scope, handle })).code, 'not_found');
  assert.equal(
    (await isolatedRuntime.call('sessions/delete', { scope: { ...scope, namespace: 'bank' } })).code,
    'forbidden_namespace',
  );
  authenticateAs(isolatedRuntime, undefined);
  assert.equal((await isolatedRuntime.call('nothing')).status, 401);
  assert.equal(
    (await isolatedRuntime.call('capabilities', undefined, { headers: { origin: 'https://example.com' } })).status,
    403,
  );
  assert.equal(auditEntries.length, 8);
  assert.deepEqual(auditEntries[0], { route: 'optimize', principal: 'ada', namespace: 'shop', status: 200 });
});

test('an invalid request returns the matching error code', async () => {
  const validRequest = runtime.request(createTestScope(), [createTestSegment('a', log)]);
  for (const [body, code, init] of [
    ['{', 'invalid_request'],
    ['[]', 'invalid_request'],
    [validRequest, 'invalid_request', { headers: { 'content-type': 'text/plain' } }],
    [{ ...validRequest, schema_version: 2 }, 'unsupported_version'],
    [{ ...validRequest, Mode: 'record' }, 'invalid_request'],
    [{ ...validRequest, scope: { ...validRequest.scope, NAMESPACE: 'x' } }, 'invalid_request'],
    [{ ...validRequest, scope: createTestScope({ session_id: 'a b' }) }, 'invalid_request'],
    [{ ...validRequest, recovery_binding: { id: 'b' } }, 'invalid_request'],
    [{ ...validRequest, segments: [createTestSegment('a', log, { sha256: computeSha256('') })] }, 'invalid_request'],
    [{ ...validRequest, segments: [{ ...createTestSegment('a', log), content: undefined }] }, 'invalid_request'],
    [{ ...validRequest, segments: [createTestSegment('a', log), createTestSegment('a', log)] }, 'invalid_request'],
    [{ ...validRequest, policy: { revision: 'r', transforms: ['made.up'] } }, 'unknown_capability'],
    [{ ...validRequest, segments: Array(20_000).fill(0) }, 'payload_limit'],
    [{ ...validRequest, padding: 'x'.repeat(9 * 2 ** 20) }, 'payload_limit'],
    [validRequest, 'not_found', { method: 'PUT' }],
  ]) {
    assert.deepEqual((await runtime.call('optimize', body, init)).body, { schema_version: 1, error: { code } });
  }
});

test("an error's cause is in a header, from which the client reads it", async () => {
  const transport = createHttpTransport(runtime.url, {});
  await assert.rejects(transport.retrieve({ scope: createTestScope({ session_id: 'a b' }), handle: '' }), {
    code: 'invalid_request',
    message: /scope\.session_id: .*\^\[A-Za-z0-9/,
  });
});

test('a history that is not append-only returns epoch_changed', async () => {
  const scope = createTestScope();
  const [a, b] = [createTestSegment('a', log), createTestSegment('b', createNoisyLog(1))];
  for (const segments of [[a], [a, b], [a, b]]) assert.equal((await runtime.optimize(scope, segments)).status, 200);
  for (const parts of [[[b]], [[b, a]], [[a, b], { sequence: 1 }]]) {
    assert.equal((await runtime.optimize(scope, ...parts)).code, 'epoch_changed');
  }
});

test('deletion removes all stored and cached data on every replica', async () => {
  await using firstReplica = await startRuntime();
  await using secondReplica = await startRuntime({ CAVEMAN_HOME: firstReplica.home });
  const scope = createTestScope();
  const { recovery_handle: handle } = await compressSegment(firstReplica, scope);
  await compressSegment(secondReplica, scope);
  const [{ body: stored }] = await firstReplica.services.store.sql.query('SELECT body FROM originals');
  const receipt = { scope, logical_call_id: 'c', attempt_id: 'a', event_kind: 'completed', usage: null };
  for (const targetRuntime of [firstReplica, secondReplica])
    assert.equal((await targetRuntime.call('receipts', receipt)).body.status, 'recorded');
  assert.equal(await countRows(firstReplica, 'receipts'), 1);

  const { body } = await firstReplica.call('sessions/delete', { scope });
  assert.deepEqual(body.deleted, { scopes: 1, choices: 1, grants: 1, originals: 1 });
  for (const file of readdirSync(firstReplica.home))
    assert.ok(!readFileSync(join(firstReplica.home, file)).includes(stored.subarray(0, 64)));
  for (const targetRuntime of [firstReplica, secondReplica]) {
    const responses = [
      targetRuntime.optimize(scope, [createTestSegment('a', log)]),
      targetRuntime.call('retrieve', { scope, handle }),
      targetRuntime.call('receipts', receipt),
    ];
    for (const { status, code } of await Promise.all(responses)) assert.deepEqual([status, code], [410, 'deleted']);
    assert.equal(targetRuntime.services.compressionContext.decisionCache.size, 0);
  }
  assert.equal((await firstReplica.call('sessions/delete', { scope: createTestScope() })).body.deleted.scopes, 0);
});

/** Runs `callback` immediately before the runtime stores its next original. */
function interceptNextOriginalWrite({ services: { store } }, callback) {
  const { transaction } = store.sql;
  store.sql.transaction = async (operation, options) => {
    if (options?.flush) {
      store.sql.transaction = transaction;
      await callback();
    }
    return transaction(operation, options);
  };
}

test('a deletion on another replica takes precedence over an in-flight request', async () => {
  await using firstReplica = await startRuntime();
  await using secondReplica = await startRuntime({ CAVEMAN_HOME: firstReplica.home });
  const scope = createTestScope();
  interceptNextOriginalWrite(firstReplica, () => secondReplica.call('sessions/delete', { scope }));
  assert.equal((await firstReplica.optimize(scope, [createTestSegment('a', log)])).code, 'deleted');
  assert.deepEqual([await countRows(secondReplica, 'originals'), await countRows(secondReplica, 'decisions')], [0, 0]);
});

test('a replacement is reverted when the client aborts the request', async () => {
  await using isolatedRuntime = await startRuntime();
  const [scope, abortController] = [createTestScope(), new AbortController()];
  const originalAuthenticate = isolatedRuntime.services.identity.authenticate;
  let closed;
  isolatedRuntime.services.identity.authenticate = (request) => {
    closed ??= once(request.socket, 'close');
    return originalAuthenticate(request);
  };
  interceptNextOriginalWrite(isolatedRuntime, () => Promise.all([closed.catch(() => {}), abortController.abort()]));
  await assert.rejects(
    isolatedRuntime.call('optimize', isolatedRuntime.request(scope, [createTestSegment('a', log)]), {
      signal: abortController.signal,
    }),
  );
  assert.deepEqual((await isolatedRuntime.optimize(scope, [createTestSegment('a', log)])).body.replacements, []);
  assert.equal(await countRows(isolatedRuntime, 'originals'), 0);
});

test('an expired scope returns expired for retrieve and optimize', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
  const scope = createTestScope();
  const { recovery_handle: handle } = await compressSegment(runtime, scope);
  for (const _ of [1, 2]) {
    t.mock.timers.tick(86_000_000);
    assert.equal((await runtime.call('retrieve', { scope, handle })).status, 200);
  }
  t.mock.timers.tick(86_400_000);
  assert.equal((await runtime.call('retrieve', { scope, handle })).code, 'expired');
  assert.equal((await runtime.optimize(scope, [createTestSegment('a', log)])).code, 'expired');
});

test('with the store down, earlier replacements are replayed and retrieve returns 503, not 404', async () => {
  await using isolatedRuntime = await startRuntime();
  const scope = createTestScope();
  const { text, recovery_handle: handle } = await compressSegment(isolatedRuntime, scope);
  const rejectQuery = () => Promise.reject(new Error('down'));
  Object.assign(isolatedRuntime.services.store.sql, { query: rejectQuery, transaction: rejectQuery });
  const { body } = await isolatedRuntime.optimize(scope, [
    createTestSegment('a', log),
    createTestSegment('b', createNoisyLog(1)),
  ]);
  assert.deepEqual([body.replacements[0].text, body.skipped[0].reason], [text, 'cache_state_unavailable']);
  const response = await isolatedRuntime.call('retrieve', { scope, handle });
  assert.deepEqual([response.status, response.headers.get('retry-after')], [503, '1']);
  assert.equal((await isolatedRuntime.call('sessions/delete', { scope })).status, 503);
});

test('quotas block new replacements and new scopes without changing the history', async () => {
  for (const quota of [{ rows: 2 }, { bytes: log.length + 1000 }]) {
    await using isolatedRuntime = await startRuntime();
    authenticateAs(isolatedRuntime, 'ada', { quota });
    const scope = createTestScope();
    const { body } = await isolatedRuntime.optimize(scope, [
      createTestSegment('a', log),
      createTestSegment('b', createNoisyLog(1, 1200)),
    ]);
    assert.deepEqual([body.replacements.length, body.skipped], [1, [{ segment_id: 'b', reason: 'capacity' }]]);
    const nextResponse = await isolatedRuntime.optimize(scope, [
      createTestSegment('a', log),
      createTestSegment('b', createNoisyLog(1, 1200)),
      createTestSegment('c', createNoisyLog(2, 1200)),
    ]);
    assert.deepEqual(
      nextResponse.body.replacements.map(({ text }) => text),
      [body.replacements[0].text],
    );
    if (quota.rows) assert.equal((await isolatedRuntime.optimize(createTestScope(), [])).code, 'quota_exceeded');
  }
  await using isolatedRuntime = await startRuntime();
  authenticateAs(isolatedRuntime, 'ada', { quota: { requestsPerMinute: 1 } });
  assert.equal((await isolatedRuntime.call('capabilities')).body.limits.quota_requests_per_minute, 1);
  const { status, headers } = await isolatedRuntime.call('capabilities');
  assert.deepEqual([status, Number(headers.get('retry-after')) > 0], [429, true]);
});

test('a stalled request body holds its queue slot until it times out', async () => {
  await using isolatedRuntime = await startRuntime({
    CAVEMAN_MIDDLEWARE_QUEUE_DEPTH: '1',
    CAVEMAN_MIDDLEWARE_DEADLINE_MS: '1500',
  });
  const sendStalledRequest = async () => {
    const request = http.request(`${isolatedRuntime.url}/caveman/v1/middleware/optimize`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
    });
    request.on('error', () => {}).write('{');
    return (await once(request, 'response'))[0].statusCode;
  };
  assert.deepEqual((await Promise.all([sendStalledRequest(), sendStalledRequest()])).sort(), [408, 429]);
  assert.equal((await isolatedRuntime.call('optimize', '{')).status, 400);
});
