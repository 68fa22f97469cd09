// Store tests that every driver must pass. `createStoreEnv` resolves to the environment variables of a new, empty
// store.
import assert from 'node:assert/strict';
import { randomBytes, randomUUID } from 'node:crypto';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { createEncryptionKey } from '../../test/support/team.ts';
import { loadSettings } from '../config/settings.ts';
import { findPositions, savePosition } from './checkpoints.ts';
import { enqueuePassthroughDecision, findDecisions, recordOutagePassthrough, saveDecision } from './decisions.ts';
import { reencryptStore } from './encryption/reencrypt-store.ts';
import { verifyEncryptionKey, WrongKeyError } from './encryption/verify-key.ts';
import { openStore } from './open-store.ts';
import { readOriginal, saveOriginal, touchOriginals } from './originals.ts';
import { pruneStore } from './prune.ts';
import { getStoreUsage, readCounter, readStoredBytes, StoreFullError } from './quota.ts';
import { readRequests, recordRequest } from './requests.ts';
import { OPERATOR_OWNER } from './store.ts';
import { deleteTelemetryEvents, expireTelemetry, readTelemetryEvents, saveTelemetryEvent } from './telemetry-events.ts';

const DAY_MS = 86_400_000;
const createOrigin = (owner = OPERATOR_OWNER) => ({ owner, session: 'a\0b', agent: 'agent', tool: 'tool' });
const createOriginal = (handle, text) => ({ handle, text, kind: 'copy' });
const generateRandomText = (bytes) => randomBytes(bytes).toString('base64');
const createDecision = (key, text, handle) => ({
  ...{
    key,
    replacement: text === undefined ? undefined : { text },
    handle,
    lossy: Boolean(handle),
    referencedSourceIds: ['a', 'b'],
  },
  ...{ reason: 'shortened', format: 'log', transforms: ['log'], tokensBefore: 2 ** 40, tokensAfter: 1 },
});
const readByteCounter = (store) => readCounter(store.sql.query, 'original_bytes');
const sumStoredBytes = async ({ sql }) =>
  (await sql.query('SELECT coalesce(sum(bytes), 0) AS sum FROM originals'))[0].sum;

export function defineStoreSuite(createStoreEnv) {
  const openTestStore = async (storeEnv, env) =>
    openStore(await loadSettings({ ...(storeEnv ?? (await createStoreEnv())), ...env }));
  const openWithKeys = (storeEnv, ...keys) =>
    openTestStore(storeEnv, { CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY: keys.join() });

  test('any text round-trips exactly, only for its owner, with or without encryption', async () => {
    const storeEnv = await createStoreEnv();
    await using plaintextStore = await openTestStore(storeEnv);
    await using encryptedStore = await openWithKeys(storeEnv, createEncryptionKey());
    const unit = fc.constantFrom('\0', '\ud83d', '\ude00', '\r\n', 'é', "'", '?', '\\', 'a');
    const property = fc.asyncProperty(fc.string({ unit }), fc.constantFrom(0, 1), async (text, storeIndex) => {
      const [store, handle] = [[plaintextStore, encryptedStore][storeIndex], randomUUID()];
      await saveOriginal(store, 'one', createOriginal(handle, text));
      assert.equal(await readOriginal(store, 'one', handle), text);
      assert.equal(await readOriginal(store, 'other', handle), undefined);
    });
    await fc.assert(property, { seed: 8, numRuns: 40 });
    const large = generateRandomText(3 * 2 ** 20);
    await saveOriginal(encryptedStore, 'one', createOriginal('large', large));
    assert.equal(await readOriginal(encryptedStore, 'one', 'large'), large);
  });

  test('of concurrent decisions from two connections one is stored, with only its own original', async () => {
    const storeEnv = await createStoreEnv();
    await using firstStore = await openTestStore(storeEnv);
    await using secondStore = await openTestStore(storeEnv);
    const persistedDecisions = await Promise.all(
      Array.from({ length: 12 }, (_, index) =>
        saveDecision(
          index % 2 ? firstStore : secondStore,
          createOrigin(),
          createDecision('key', `form ${index}`, `h${index}`),
          createOriginal(`h${index}`, 'text'),
        ),
      ),
    );
    for (const decision of persistedDecisions) assert.deepEqual(decision, persistedDecisions[0]);
    assert.deepEqual(
      (await firstStore.sql.query('SELECT handle FROM originals')).map(({ handle }) => handle),
      [persistedDecisions[0].handle],
    );
  });

  test('decisions are found among many keys, only for their owner, after reopening', async () => {
    const storeEnv = await createStoreEnv();
    const saved = [createDecision('k5', 'five\0'), createDecision('k1200', undefined)];
    {
      await using store = await openTestStore(storeEnv);
      await saveDecision(store, createOrigin('one'), saved[0]);
      enqueuePassthroughDecision(store, createOrigin('one'), saved[1]);
    }
    await using store = await openTestStore(storeEnv);
    const keys = Array.from({ length: 1300 }, (_, index) => `k${index}`);
    assert.deepEqual(await findDecisions(store, 'one', keys), saved);
    assert.deepEqual(await findDecisions(store, 'other', keys), []);
  });

  test('a full store rejects an original together with its decision, and evicts nothing', async () => {
    await using store = await openTestStore(undefined, { CAVEMAN_CCR_MAX_BYTES: '3000' });
    const first = generateRandomText(2000);
    await saveOriginal(store, OPERATOR_OWNER, createOriginal('first', first));
    await assert.rejects(
      saveDecision(
        store,
        createOrigin(),
        createDecision('key', 'x', 'h'),
        createOriginal('h', generateRandomText(2000)),
      ),
      StoreFullError,
    );
    assert.deepEqual(await findDecisions(store, OPERATOR_OWNER, ['key']), []);
    assert.equal(await readOriginal(store, OPERATOR_OWNER, 'first'), first);
    await store.writeQueue.flush();
    assert.equal((await getStoreUsage(store)).full, true);
  });

  test('the byte counter tracks concurrent writes, duplicates, a rollback and a prune', async () => {
    await using store = await openTestStore();
    await Promise.all(
      Array.from({ length: 60 }, (_, index) =>
        saveOriginal(store, OPERATOR_OWNER, createOriginal(`h${index % 40}`, generateRandomText(99 + index))),
      ),
    );
    const rolledBack = store.sql.transaction(async (query) => {
      await query('DELETE FROM originals');
      throw new Error('undo');
    });
    await assert.rejects(rolledBack, /undo/);
    assert.ok((await readByteCounter(store)) > 4000);
    assert.equal(await readByteCounter(store), await sumStoredBytes(store));

    assert.deepEqual(await touchOriginals(store, ['h1', 'gone']), new Set(['gone']));
    assert.equal((await pruneStore(store, Date.now(), false)).deleted.originals, 40);
    assert.equal(await readByteCounter(store), 0);
    assert.ok((await readCounter(store.sql.query, 'prunes')) > 0);
  });

  test('a prune leaves a tombstone for each unused replacement, and frees its part of the quota', async (t) => {
    t.mock.timers.enable({ apis: ['Date'], now: 1000 });
    await using store = await openTestStore(undefined, { CAVEMAN_CCR_MAX_BYTES: '5000' });
    const saveRandomDecision = (key) =>
      saveDecision(store, createOrigin(), createDecision(key, generateRandomText(2000)));
    await saveRandomDecision('old');
    t.mock.timers.setTime(3000);
    const recentDecision = await saveRandomDecision('recent');
    await assert.rejects(saveRandomDecision('rejected'), StoreFullError);

    const { deleted } = await pruneStore(store, 2000, true);
    assert.partialDeepStrictEqual(deleted, { originals: 0, replacements: 1 });
    assert.deepEqual(await findDecisions(store, OPERATOR_OWNER, ['recent']), [recentDecision]);
    assert.partialDeepStrictEqual(await findDecisions(store, OPERATOR_OWNER, ['old']), [
      { replacement: undefined, isUnreproducible: true },
    ]);
    const [{ bytes }] = await store.sql.query('SELECT sum(length(form)) AS bytes FROM decisions');
    assert.equal(await readStoredBytes(store.sql.query), bytes);
    await saveRandomDecision('accepted');
  });

  test("a position's first record wins with only its own originals, until a response or a later revision", async () => {
    const storeEnv = await createStoreEnv();
    await using first = await openTestStore(storeEnv);
    await using second = await openTestStore(storeEnv);
    const createRecord = (evictedKey) => ({
      key: 'p',
      at: 1,
      revision: 0,
      isWithdrawn: false,
      checkpoint: { cause: 'warm', evictedKeys: [evictedKey] },
      response: undefined,
    });
    const [winner, loser] = await Promise.all(
      [first, second].map((store, index) =>
        savePosition(store, createRecord(`h${index}`), [createOriginal(`h${index}`, 'text')]),
      ),
    );
    assert.deepEqual(loser, winner);
    assert.equal((await touchOriginals(first, ['h0', 'h1'])).size, 1);
    assert.equal(await readOriginal(first, OPERATOR_OWNER, winner.checkpoint.evictedKeys[0]), 'text');

    const answered = { ...winner, at: 2, response: { model: 'm' } };
    const withdrawn = { ...winner, revision: 1, checkpoint: undefined, isWithdrawn: true };
    assert.deepEqual(await savePosition(first, answered), answered);
    assert.deepEqual(await savePosition(first, withdrawn), withdrawn);
    assert.deepEqual(await savePosition(second, answered), withdrawn);
  });

  test('a prune deletes expired positions, except checkpoints', async () => {
    await using store = await openTestStore();
    const records = { expired: {}, recent: { at: Date.now() }, checkpoint: { checkpoint: { evictedKeys: [] } } };
    for (const [key, fields] of Object.entries(records))
      await savePosition(store, { key, at: 0, revision: 0, isWithdrawn: false, ...fields });
    await pruneStore(store, Date.now(), true);
    const keptKeys = (await findPositions(store, Object.keys(records))).map(({ key }) => key);
    assert.deepEqual(keptKeys.sort(), ['checkpoint', 'recent']);
  });

  test('an outage passthrough contests a stored replacement, and replaces only the one that was never sent', async () => {
    await using store = await openTestStore();
    for (const key of ['sent', 'unsent']) {
      await saveDecision(store, createOrigin(), createDecision(key, 'text', key));
      recordOutagePassthrough(store, createOrigin(), createDecision(key), 'unsent');
    }
    await store.writeQueue.flush();
    const [sent, unsent] = await findDecisions(store, OPERATOR_OWNER, ['sent', 'unsent']);
    assert.deepEqual(sent, { ...createDecision('sent', 'text', 'sent'), isUnreproducible: true });
    assert.deepEqual(unsent, createDecision('unsent'));
  });

  test('a queued write that always fails is dropped, and the others are stored', async () => {
    const warnings = [];
    const settings = await loadSettings(await createStoreEnv());
    await using store = await openStore(settings, undefined, (message) => warnings.push(message));
    enqueuePassthroughDecision(store, createOrigin(), createDecision('before'));
    store.writeQueue.enqueue((query) => query('INSERT INTO requests (at) VALUES (NULL)'));
    enqueuePassthroughDecision(store, createOrigin(), createDecision('after'));
    assert.equal(await store.writeQueue.flush(), true);
    assert.equal((await findDecisions(store, OPERATOR_OWNER, ['before', 'after'])).length, 2);
    assert.match(warnings.join(), /^Dropped a queued write/);
  });

  test('rolled-up requests are read as before, from any time, also during a prune and after a late write', async () => {
    await using store = await openTestStore();
    const createRecord = (index, at = 1 + ((index * 7919) % 1500)) => ({
      ...{ at, run: '', session: `s${index % 5}`, agent: 'a', provider: 'p', model: `m${index % 3}`, mode: 'compress' },
      ...{ status: index % 50 ? 200 : 529, inputTokens: index % 4 ? index : undefined, cacheWrite1hTokens: index },
      ...{ savedNewTokens: -index, savedOldTokens: index, retrieveCallTokens: 0, onlyRetrieves: index % 9 === 0 },
      ...{ reasons: { short: index }, retrieved: {}, isSubscription: index % 2 === 0 },
      checkpoint: index % 6 ? undefined : { cause: 'warm', rewrittenTokens: index },
    });
    const readFrom = (sinceMs) => Array.fromAsync(readRequests(store, sinceMs));
    for (let index = 0; index < 4500; index++) recordRequest(store, createRecord(index));
    await store.writeQueue.flush();
    const expected = await readFrom(0);

    const concurrentReader = readRequests(store);
    const { value: firstRecord } = await concurrentReader.next();
    for (const cutoffMs of [900, 1400]) assert.ok((await pruneStore(store, cutoffMs, true)).rolledUpRequests > 1400);
    assert.deepEqual([firstRecord, ...(await Array.fromAsync(concurrentReader))], expected);
    for (const sinceMs of [0, 667, 900, 901, 1450])
      assert.deepEqual(
        await readFrom(sinceMs),
        expected.filter(({ at }) => at >= sinceMs),
      );

    recordRequest(store, createRecord(1, 5));
    await store.writeQueue.flush();
    await pruneStore(store, 1500, true);
    assert.deepEqual(
      (await readFrom(0)).map(({ at }) => at),
      [...expected.map(({ at }) => at), 5].sort((a, b) => a - b),
    );
    assert.ok((await store.sql.query('SELECT id FROM requests')).length < 100);
  });

  test('the key check rejects a missing or wrong key, and follows a rotation', async () => {
    const [storeEnv, oldKey, key] = [await createStoreEnv(), createEncryptionKey(), createEncryptionKey()];
    await using plaintextStore = await openTestStore(storeEnv);
    await using oldKeyStore = await openWithKeys(storeEnv, oldKey);
    await using bothKeysStore = await openWithKeys(storeEnv, key, oldKey);
    await using newKeyStore = await openWithKeys(storeEnv, key);
    await verifyEncryptionKey(plaintextStore);
    // As in format 1, there is encrypted text but no key check yet.
    await saveDecision(oldKeyStore, createOrigin(), createDecision('key', 'text'));
    await assert.rejects(verifyEncryptionKey(newKeyStore), WrongKeyError);
    for (const store of [oldKeyStore, bothKeysStore]) await verifyEncryptionKey(store);
    for (const store of [plaintextStore, newKeyStore]) await assert.rejects(verifyEncryptionKey(store), WrongKeyError);
    await reencryptStore(bothKeysStore);
    await verifyEncryptionKey(newKeyStore);
    await assert.rejects(verifyEncryptionKey(oldKeyStore), WrongKeyError);
  });

  test('requests are read in order, with integer columns as numbers', async () => {
    await using store = await openTestStore();
    const labels = { run: '', session: 's', agent: 'a', provider: 'p', model: 'm', mode: 'compress', status: 200 };
    const savings = {
      savedNewTokens: -5,
      savedOldTokens: 0,
      retrieveCallTokens: 0,
      onlyRetrieves: false,
      retrieved: {},
    };
    for (const at of [3, 1, 2])
      recordRequest(store, { ...labels, ...savings, at, inputTokens: 2 ** 33, reasons: { short: at } });
    assert.equal(await store.writeQueue.flush(), true);
    const rows = await Array.fromAsync(readRequests(store, 2));
    assert.deepEqual(
      rows.map(({ at, inputTokens, outputTokens, savedNewTokens }) => [at, inputTokens, outputTokens, savedNewTokens]),
      [2, 3].map((at) => [at, 2 ** 33, undefined, -5]),
    );
  });

  test('encrypted originals and replacements cannot be read without the key or under another owner', async () => {
    const storeEnv = await createStoreEnv();
    await using store = await openWithKeys(storeEnv, createEncryptionKey());
    await using storeWithoutKey = await openTestStore(storeEnv);
    // Too short for compression to hide it.
    await saveDecision(
      store,
      createOrigin('one'),
      createDecision('key', 'secret-form', 'h'),
      createOriginal('h', 'secret-text'),
    );
    const [{ body, form }] = await store.sql.query('SELECT body, form FROM originals, decisions');
    assert.ok(!Buffer.concat([body, form]).includes('secret'));
    await assert.rejects(readOriginal(storeWithoutKey, 'one', 'h'), /Set CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY/);

    for (const table of ['originals', 'decisions']) await store.sql.query(`UPDATE ${table} SET owner = 'thief'`);
    await assert.rejects(readOriginal(store, 'thief', 'h'), /moved from another owner/);
    assert.partialDeepStrictEqual(await findDecisions(store, 'thief', ['key']), [
      { replacement: undefined, lossy: false, isUnreproducible: true },
    ]);
  });

  test('key rotation: the new key encrypts, the old key decrypts, and can be removed after re-encryption', async () => {
    const [storeEnv, oldKey, key] = [await createStoreEnv(), createEncryptionKey(), createEncryptionKey()];
    await using plaintextStore = await openTestStore(storeEnv);
    await using oldKeyStore = await openWithKeys(storeEnv, oldKey);
    await using bothKeysStore = await openWithKeys(storeEnv, key, oldKey);
    await using newKeyStore = await openWithKeys(storeEnv, key);
    await saveOriginal(plaintextStore, 'one', createOriginal('plain', 'from before any key'));
    for (let index = 0; index < 110; index++)
      await saveDecision(oldKeyStore, createOrigin('one'), createDecision(`k${index}`, `form ${index}`));
    await saveOriginal(oldKeyStore, 'one', createOriginal('old', 'old text'));
    await saveOriginal(bothKeysStore, 'one', createOriginal('new', 'new text'));
    assert.equal(await readOriginal(bothKeysStore, 'one', 'old'), 'old text');
    assert.equal(await readOriginal(newKeyStore, 'one', 'new'), 'new text');
    await assert.rejects(readOriginal(newKeyStore, 'one', 'old'), /no longer configured/);

    assert.deepEqual(await reencryptStore(newKeyStore), { resealed: 2, unreadable: 111 });
    assert.deepEqual(await reencryptStore(bothKeysStore), { resealed: 113, unreadable: 0 });
    assert.equal(await readOriginal(newKeyStore, 'one', 'old'), 'old text');
    assert.equal((await findDecisions(newKeyStore, 'one', ['k109']))[0].replacement.text, 'form 109');
    await assert.rejects(readOriginal(plaintextStore, 'one', 'plain'), /encrypted/);
    assert.equal(await readByteCounter(newKeyStore), await sumStoredBytes(newKeyStore));
  });

  test('telemetry addresses expire after 90 days and events after 13 months; events can be deleted by install ID', async () => {
    await using store = await openTestStore();
    for (const id of ['one', 'one', 'other']) await saveTelemetryEvent(store, id, '192.0.2.1', { install_id: id });
    assert.equal(await deleteTelemetryEvents(store, 'one'), 2);
    const getAddressesAfter = async (days) => {
      await expireTelemetry(store, Date.now() + days * DAY_MS);
      return (await Array.fromAsync(readTelemetryEvents(store))).map(({ address }) => address);
    };
    assert.deepEqual(await getAddressesAfter(89), ['192.0.2.1']);
    assert.deepEqual(await getAddressesAfter(91), [null]);
    assert.deepEqual(await getAddressesAfter(392), [null]);
    assert.deepEqual(await getAddressesAfter(399), []);
  });
}
