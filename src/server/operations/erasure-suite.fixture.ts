// Erasure and retention through running proxies. `createStoreEnv` selects the database.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createProtocolClient, createTestScope, createTestSegment } from '../../../test/support/middleware-protocol.ts';
import { getAnthropicToolResults } from '../../../test/support/mock-anthropic.ts';
import { waitUntil } from '../../../test/support/team.ts';
import { planErasure } from '../../store/erase.ts';
import { saveOriginal } from '../../store/originals.ts';
import { findScope, openScope, sweepScopes } from '../../store/scopes.ts';
import { enqueueMiddlewareUsage } from '../../store/scopes-usage.ts';
import {
  appendUserText,
  createExpiredHistory,
  createFileReads,
  startCheckpointRig,
} from '../providers/checkpoints.fixture.ts';
import {
  createLogCall,
  createTeamEnv,
  fetchOriginal,
  findHandles,
  getTokenHeaders,
} from '../providers/principals.fixture.ts';

const DAY_MS = 86_400_000;

async function eraseData({ proxy: { services } }, filter) {
  await services.store.writeQueue.flush();
  return (await (await planErasure(services.store, filter)).erase()).deleted;
}

/** Runs a turn of the principal `name` whose one result gets a marker. */
async function runLogTurn(rig, name, session) {
  const [call, headers] = [createLogCall(), { ...getTokenHeaders(name), 'x-session-id': session }];
  const { history, forwarded } = await rig.runTurn([], [call], { headers });
  const [handle] = findHandles(forwarded);
  const isStored = async () => (await fetchOriginal(rig.proxy, name, handle)) === call.output;
  return { call, headers, history, handle, isStored };
}

export function defineErasureTests(createStoreEnv) {
  const startRig = async () => startCheckpointRig({ ...createTeamEnv(), ...(await createStoreEnv()) });

  test('an erasure deletes what matches all of its filters, and nothing else', async () => {
    await using rig = await startRig();
    const turns = [];
    for (const [name, session] of [
      ['first', 'a'],
      ['first', 'b'],
      ['first', 'b'],
      ['second', 'a'],
      ['single_operator', 'a'],
    ])
      turns.push(await runLogTurn(rig, name, session));
    for (const [filter, expected] of [
      [{ namespace: 'a' }, [1, 1, 1, 1, 1]],
      [{ principal: 'second', handle: turns[1].handle }, [1, 1, 1, 1, 1]],
      [{ handle: turns[1].handle }, [1, 0, 1, 1, 1]],
      [{ principal: 'first', session: 'a' }, [0, 0, 1, 1, 1]],
      [{ principal: 'single_operator' }, [0, 0, 1, 1, 0]],
      [{ session: 'a' }, [0, 0, 1, 0, 0]],
      [{ principal: 'first' }, [0, 0, 0, 0, 0]],
    ]) {
      await eraseData(rig, filter);
      const storedFlags = await Promise.all(turns.map(({ isStored }) => isStored()));
      assert.deepEqual(storedFlags.map(Number), expected, JSON.stringify(filter));
    }
  });

  test('a live conversation continues on a replica that cached it, which does not restore the erased result', async () => {
    await using rig = await startRig();
    const { call, headers, history, handle, isStored } = await runLogTurn(rig, 'first', 'a');
    const idleReplica = await rig.startProxy();
    await rig.send(appendUserText(history), { headers, proxy: idleReplica });
    const { decisionCache } = idleReplica.services.compressionContext;
    assert.ok(decisionCache.size > 0);

    assert.deepEqual(await eraseData(rig, { handle }), { replacements: 1, originals: 1, scopes: 0 });
    const next = await rig.runTurn(history, [], { headers });
    assert.deepEqual([...getAnthropicToolResults(next.forwarded).values()], [call.output]);
    await rig.runTurn(next.history, [createLogCall()], { headers });
    assert.equal(await isStored(), false);
    await waitUntil(() => decisionCache.size === 0);
  });

  test("an erasure reaches the originals that a checkpoint stored under its stubs' handles", async () => {
    await using rig = await startRig();
    rig.headers = { ...getTokenHeaders('first'), 'x-session-id': 'a' };
    const history = await createExpiredHistory(rig, [createLogCall(), ...createFileReads(23)]);
    const [markerHandle] = findHandles(rig.provider.requests.at(-1).json);
    const checkpointed = await rig.send(history);
    const [stubHandle, ...otherHandles] = findHandles(checkpointed.forwarded);
    assert.notEqual(stubHandle, markerHandle);

    assert.equal((await eraseData(rig, { handle: stubHandle })).originals, 2);
    assert.equal(await fetchOriginal(rig.proxy, 'first', markerHandle), 404);
    assert.equal((await eraseData(rig, { session: 'a' })).originals, otherHandles.length);
    assert.deepEqual(await rig.proxy.services.store.sql.query('SELECT handle FROM originals'), []);

    const { forwarded } = await rig.runTurn(checkpointed.history, []);
    for (const handle of findHandles(forwarded)) assert.notEqual(await fetchOriginal(rig.proxy, 'first', handle), 404);
  });

  test("erasing a session deletes its task and its results' commands, and no other session's", async () => {
    await using rig = await startRig();
    for (const session of ['a', 'b']) await runLogTurn(rig, 'single_operator', session);
    const countAnnotations = async () =>
      (await rig.proxy.services.store.sql.query('SELECT key FROM annotations')).length;
    await eraseData(rig, { session: 'a' });
    assert.equal(await countAnnotations(), 2);
    await eraseData(rig, { principal: 'single_operator' });
    assert.equal(await countAnnotations(), 0);
  });

  test('middleware scopes are erased by namespace, session, handle and principal', async () => {
    await using rig = await startRig();
    const { store } = rig.proxy.services;
    const scopeKeys = ['a', 'b', 'c', 'd'];
    for (const key of scopeKeys) {
      const session = { principal: `principal-${key}`, namespace: `namespace-${key}`, sessionId: `session-${key}` };
      const { owner } = await openScope(store, key, session, { slidingMs: DAY_MS, maxMs: DAY_MS });
      await saveOriginal(store, owner, { handle: `cmw_${key}`, text: 'text', kind: 'copy' });
    }
    const filters = [
      { namespace: 'namespace-a' },
      { session: 'session-b' },
      { handle: 'cmw_c' },
      { principal: 'principal-d' },
    ];
    for (const [index, filter] of filters.entries()) {
      assert.deepEqual(await eraseData(rig, filter), { replacements: 0, originals: 1, scopes: 1 });
      assert.equal((await findScope(store, scopeKeys[index])).state, 'deleted');
    }
  });

  for (const field of ['principal', 'namespace', 'session']) {
    test(`erasing an expired chat by ${field} deletes its digests, and it cannot be resumed`, async () => {
      await using rig = await startRig();
      const { store } = rig.proxy.services;
      const client = await createProtocolClient(rig.proxy.url, getTokenHeaders('search'));
      const [scope, segments] = [createTestScope(), [createTestSegment('result', createLogCall().output)]];
      assert.equal((await client.optimize(scope, segments)).status, 200);
      await store.writeQueue.flush();
      rig.advanceClock(2 * DAY_MS);
      await sweepScopes(store);
      const countDigests = async () => (await store.sql.query('SELECT digest FROM decision_digests')).length;
      assert.equal(await countDigests(), 1);

      const values = { principal: 'search', namespace: scope.namespace, session: scope.session_id };
      await eraseData(rig, { [field]: values[field] });
      assert.equal(await countDigests(), 0);
      assert.equal((await client.optimize(scope, segments, { reopen: true })).status, 410);
      const newBranch = await client.optimize({ ...scope, branch_id: 'other' }, segments);
      assert.equal(newBranch.status, field === 'session' ? 410 : 200);
    });
  }

  test('middleware usage is erased by principal and namespace, also if no scope remains', async () => {
    await using rig = await startRig();
    const { store } = rig.proxy.services;
    for (const [principal, namespace] of ['ax', 'ay', 'bx', 'by', 'cz'])
      enqueueMiddlewareUsage(store, principal, namespace, { results: 1 });
    for (const [filter, expected] of [
      [{ principal: 'a', session: 'session' }, 'ax ay bx by cz'],
      [{ principal: 'a', namespace: 'x' }, 'ay bx by cz'],
      [{ namespace: 'y' }, 'bx cz'],
      [{ principal: 'b' }, 'cz'],
    ]) {
      await eraseData(rig, filter);
      const rows = await store.sql.query('SELECT principal || namespace AS name FROM middleware_usage ORDER BY 1');
      assert.equal(rows.map(({ name }) => name).join(' '), expected);
    }
    assert.equal((await planErasure(store, { principal: 'c' })).isEmpty, false);
  });

  test("the retention period deletes an unused session's annotations", async () => {
    await using rig = await startRig();
    await runLogTurn(rig, 'single_operator', 'a');
    rig.advanceClock(31 * DAY_MS);
    await runLogTurn(rig, 'single_operator', 'b');
    await rig.restartProxy({ CAVEMAN_RETENTION: '30d' });
    await rig.restartProxy();
    const rows = await rig.proxy.services.store.sql.query('SELECT key FROM annotations');
    assert.deepEqual([rows.length, rows.some(({ key }) => key === 'session:b')], [2, true]);
  });

  test('the proxy deletes what is unused for longer than the retention period', async () => {
    await using rig = await startRig();
    const expired = await runLogTurn(rig, 'first', 'a');
    const resumed = await runLogTurn(rig, 'first', 'b');
    rig.advanceClock(20 * DAY_MS);
    await rig.runTurn(resumed.history, [], { headers: resumed.headers });
    rig.advanceClock(11 * DAY_MS);
    await rig.restartProxy({ CAVEMAN_RETENTION: '30d' });
    // Closing the proxy waits for its sweep.
    await rig.restartProxy();
    assert.deepEqual([await expired.isStored(), await resumed.isStored()], [false, true]);
    await rig.runTurn(expired.history, [], { headers: expired.headers });
  });
}
