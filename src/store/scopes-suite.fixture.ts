// Middleware scope tests that every driver must pass. `openTestStore` resolves to a store, which the test then closes.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { findDecisions, saveDecision } from './decisions.ts';
import { readOriginal } from './originals.ts';
import {
  deleteScopes,
  deleteSessionScopes,
  filterLiveOwners,
  findScope,
  getPrincipalUsage,
  openScope,
  renewScope,
  sweepScopes,
} from './scopes.ts';
import { findDecisionDigests } from './scopes-digests.ts';
import {
  countReplacements,
  findKeyByHandle,
  findManifest,
  revertReplacements,
  saveManifest,
  saveReceipt,
} from './scopes-records.ts';
import { enqueueMiddlewareUsage, readMiddlewareUsage } from './scopes-usage.ts';

const DAY_MS = 86_400_000;
const retention = { slidingMs: DAY_MS, maxMs: 3 * DAY_MS };
const generateId = () => crypto.randomUUID();
const session = { principal: 'team', namespace: 'shop', sessionId: 'chat' };
const receipt = { logical_call_id: 'call', attempt_id: '1', event_kind: 'completed', input_tokens: 5 };

async function saveLossyDecision(store, { owner }, key = 'key') {
  const handle = generateId();
  const counts = { tokensBefore: 9, tokensAfter: 1 };
  const decision = {
    key,
    replacement: { text: 'short' },
    handle,
    lossy: true,
    referencedSourceIds: [],
    reason: 'shortened',
    format: 'log',
    transforms: [],
    ...counts,
  };
  await saveDecision(store, { owner, session: 'chat', agent: '', tool: '' }, decision, {
    handle,
    text: 'long',
    kind: 'copy',
  });
  return handle;
}

export function defineScopesSuite(openTestStore) {
  test('renewal extends a scope up to maxMs, and a sweep then purges it', async (t) => {
    t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
    await using store = await openTestStore();
    const scope = await openScope(store, generateId(), session, retention);
    const handle = await saveLossyDecision(store, scope);
    for (const days of [1.9, 2.8, 3]) {
      t.mock.timers.tick(0.9 * DAY_MS);
      assert.equal(await renewScope(store, scope, retention), scope.createdAt + days * DAY_MS);
    }
    await sweepScopes(store);
    assert.equal(await readOriginal(store, scope.owner, handle), 'long');

    t.mock.timers.tick(0.3 * DAY_MS);
    assert.equal((await findScope(store, scope.authority)).state, 'expired');
    await sweepScopes(store);
    assert.equal(await readOriginal(store, scope.owner, handle), undefined);
    assert.equal(await renewScope(store, scope, retention), undefined);
    t.mock.timers.tick(7 * DAY_MS);
    await sweepScopes(store);
    assert.equal(await findScope(store, scope.authority), undefined);
    assert.partialDeepStrictEqual(
      [...(await findDecisionDigests(store, scope.authority)).values()].map((row) => row.handle),
      [handle],
    );
    t.mock.timers.tick(83 * DAY_MS);
    await sweepScopes(store);
    assert.equal((await findDecisionDigests(store, scope.authority)).size, 0);
    assert.deepEqual(await store.sql.query('SELECT owner FROM scopes WHERE owner = ?', [scope.owner]), []);
  });

  test("deleting a session erases each of its scopes, including those from format 1, and no other session's", async () => {
    await using store = await openTestStore();
    const target = { ...session, principal: generateId() };
    const identities = [
      target,
      target,
      target,
      { ...target, namespace: 'bank' },
      { ...target, sessionId: 'other' },
      session,
    ];
    const scopes = [];
    for (const identity of identities) {
      const scope = await openScope(store, generateId(), identity, retention);
      scopes.push({ ...scope, handle: await saveLossyDecision(store, scope) });
    }
    await store.sql.query(`UPDATE scopes SET namespace = '', session_hash = '' WHERE owner = ?`, [scopes[2].owner]);
    assert.equal((await deleteSessionScopes(store, scopes[0].authority, target)).deleted.originals, 2);
    assert.deepEqual(await Promise.all(scopes.map(({ owner, handle }) => readOriginal(store, owner, handle))), [
      undefined,
      undefined,
      undefined,
      'long',
      'long',
      'long',
    ]);
    for (const scopeKey of [scopes[2].authority, generateId()])
      assert.equal((await openScope(store, scopeKey, target, retention)).state, 'deleted');
  });

  test('middleware usage is summed by namespace', async () => {
    await using store = await openTestStore();
    const namespace = generateId();
    for (const principal of ['ada', 'ada', 'bob']) enqueueMiddlewareUsage(store, principal, namespace, { results: 2 });
    await store.writeQueue.flush();
    const usage = (await readMiddlewareUsage(store, 0)).find((row) => row.namespace === namespace);
    assert.deepEqual([usage.results, usage.retrieves], [6, 0]);
  });

  test('deletion removes all data that the scope owns, and no other data', async () => {
    await using store = await openTestStore();
    const [scope, other] = [
      await openScope(store, generateId(), session, retention),
      await openScope(store, generateId(), session, retention),
    ];
    const [, otherHandle] = [await saveLossyDecision(store, scope), await saveLossyDecision(store, other)];
    const { deleted } = await deleteScopes(store, [scope.authority], session);
    assert.deepEqual(deleted, { scopes: 1, choices: 1, grants: 1, originals: 1 });
    assert.equal(await readOriginal(store, other.owner, otherHandle), 'long');
    assert.deepEqual(await filterLiveOwners(store, [scope.owner, other.owner]), new Set([other.owner]));
    assert.equal((await openScope(store, scope.authority, session, retention)).state, 'deleted');
    assert.equal(await saveReceipt(store, scope.owner, receipt), false);

    const lateHandle = await saveLossyDecision(store, scope);
    await sweepScopes(store);
    assert.equal(await readOriginal(store, scope.owner, lateHandle), undefined);
  });

  test('concurrent requests open one scope, and an expired scope reopens empty', async (t) => {
    t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
    await using store = await openTestStore();
    const scopeKey = generateId();
    const [first, second] = await Promise.all([1, 2].map(() => openScope(store, scopeKey, session, retention)));
    assert.equal(first.owner, second.owner);
    const handle = await saveLossyDecision(store, first);
    t.mock.timers.tick(DAY_MS);
    assert.notEqual((await openScope(store, scopeKey, session, retention)).owner, first.owner);
    assert.equal(await readOriginal(store, first.owner, handle), undefined);
  });

  test('usage counts the scope, its decisions and each receipt once', async () => {
    await using store = await openTestStore();
    const principal = generateId();
    const scope = await openScope(store, generateId(), { ...session, principal }, retention);
    await saveLossyDecision(store, scope);
    await renewScope(store, scope, retention, true);
    for (const _ of [1, 2]) assert.equal(await saveReceipt(store, scope.owner, receipt), true);
    const { rows, bytes } = await getPrincipalUsage(store, principal);
    assert.deepEqual([rows, bytes > 0], [3, true]);
    await deleteScopes(store, [scope.authority], { ...session, principal });
    assert.deepEqual(await getPrincipalUsage(store, principal), { rows: 0, bytes: 0 });
  });

  test('a manifest is replaced only by a writer that read the stored one', async () => {
    await using store = await openTestStore();
    const owner = generateId();
    const [one, two, three] = [1, 2, 3].map((items) => ({ sequence: items, items, digest: `d${items}` }));
    assert.equal(await saveManifest(store, owner, 'adapter', one), true);
    assert.equal(await saveManifest(store, owner, 'adapter', two, one), true);
    assert.equal(await saveManifest(store, owner, 'adapter', three, one), false);
    assert.deepEqual({ ...(await findManifest(store, owner, 'adapter')) }, two);
  });

  test('a reverted replacement becomes a passthrough decision, and its original is deleted', async () => {
    await using store = await openTestStore();
    const scope = await openScope(store, generateId(), session, retention);
    const handle = await saveLossyDecision(store, scope, 'abc|1');
    assert.deepEqual(
      [await findKeyByHandle(store, scope.owner, handle), await countReplacements(store, scope.owner, 'abc')],
      ['abc|1', 1],
    );
    await revertReplacements(store, scope.owner, ['abc|1']);
    const [decision] = await findDecisions(store, scope.owner, ['abc|1']);
    assert.deepEqual([decision.replacement, decision.lossy], [undefined, false]);
    assert.equal(await readOriginal(store, scope.owner, handle), undefined);
    assert.equal((await findScope(store, scope.authority)).revision, 1);
  });
}
