import assert from 'node:assert/strict';
import { once } from 'node:events';
import { globSync, readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { loadSettings } from '../../../src/config/settings.ts';
import { openStore } from '../../../src/store/open-store.ts';
import { readOriginal, saveOriginal } from '../../../src/store/originals.ts';
import { createPostgresDriver } from '../../../src/store/postgres/driver.ts';
import { DatabaseUnavailableError } from '../../../src/store/postgres/outage-monitor.ts';
import { defineScopesSuite } from '../../../src/store/scopes-suite.fixture.ts';
import { defineStoreSuite } from '../../../src/store/store-suite.fixture.ts';
import { createCertificate, createServerCertificate } from '../../support/certificates.ts';
import { startPostgres } from '../../support/postgres.ts';
import { runBin } from '../../support/run-bin.ts';
import { createEncryptionKey, createUserEnv, startReplica, waitUntil } from '../../support/team.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';
import { FIXTURE_DIRECTORY, verifyStoreFixture } from '../../support/verify-store-fixture.ts';

const certificateAuthority = createCertificate('authority');
const postgres = await startPostgres({ certificate: createServerCertificate(certificateAuthority) });
after(postgres[Symbol.asyncDispose]);

const createStoreEnv = (url) => ({ CAVEMAN_HOME: createTempDirectory(), CAVEMAN_MIDDLEWARE_DATABASE_URL: url });
const openTestStore = async (url, env) => openStore(await loadSettings({ ...createStoreEnv(url), ...env }));
const isFulfilled = (promise) =>
  promise.then(
    () => true,
    () => false,
  );

defineStoreSuite(async () => createStoreEnv(await postgres.createDatabase()));
defineScopesSuite(async () => openTestStore(await postgres.createDatabase()));

for (const name of globSync('store-format-*.postgres.sql', { cwd: FIXTURE_DIRECTORY })) {
  test(`${name} opens with its data intact`, async (t) => {
    const url = await postgres.createDatabase();
    await postgres.query(url, readFileSync(join(FIXTURE_DIRECTORY, name), 'utf8'));
    await verifyStoreFixture(t, name.replace('.sql', '.json'), createStoreEnv(url));
  });
}

test('commits are synchronous when the server default is off', async () => {
  await using store = await openTestStore(`${await postgres.createDatabase()}?options=-c%20synchronous_commit%3Doff`);
  const readSetting = async (query) => (await query('SHOW synchronous_commit'))[0].synchronous_commit;
  assert.deepEqual([await readSetting(store.sql.query), await store.sql.transaction(readSetting)], ['off', 'on']);
});

test('a replica with the wrong encryption key fails startup, or its readiness probe if it is already running', async () => {
  const env = createStoreEnv(await postgres.createDatabase());
  const createKeyEnv = () => ({ ...env, CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY: createEncryptionKey() });
  await using replicaWithoutKey = await startReplica(env);
  await using replica = await startReplica(createKeyEnv());
  await assert.rejects(startReplica(createKeyEnv()), /encrypted with a key that is not configured/);
  const fetchReadiness = async ({ url }) => (await fetch(`${url}/health/ready`)).status;
  assert.deepEqual([await fetchReadiness(replica), await fetchReadiness(replicaWithoutKey)], [200, 503]);
});

test('replicas that start together migrate once', async () => {
  const url = await postgres.createDatabase();
  await Promise.all(
    Array.from({ length: 8 }, async (_, n) => {
      await using store = await openTestStore(url);
      await saveOriginal(store, '', { handle: `h${n}`, text: 'text', kind: 'only' });
    }),
  );
  assert.deepEqual(await postgres.query(url, `SELECT count(*)::int FROM totals WHERE name = 'prunes'`), [{ count: 1 }]);
});

test("rejects a newer format and another program's tables without modifying them, and works in a separate schema", async () => {
  const url = await postgres.createDatabase();
  await postgres.query(url, 'CREATE TABLE requests (theirs TEXT); CREATE SCHEMA ours');
  await assert.rejects(startReplica(createStoreEnv(url)), /another program's tables/);
  const tables = await postgres.query(url, `SELECT tablename FROM pg_tables WHERE schemaname = 'public'`);
  assert.deepEqual(tables, [{ tablename: 'requests' }]);

  const schemaEnv = createStoreEnv(`${url}?options=-c%20search_path%3Dours`);
  await (await startReplica(schemaEnv)).kill();
  await postgres.query(url, 'INSERT INTO ours.caveman_ts_format VALUES (999)');
  await assert.rejects(startReplica(schemaEnv), /newer caveman-ts/);
});

test('a wrong password fails startup and is not printed', async () => {
  const url = (await postgres.createDatabase()).replace('made-up-password', 'hunter2');
  await assert.rejects(
    startReplica(createStoreEnv(url)),
    ({ message }) => /authentication failed/.test(message) && !/hunter2/.test(message),
  );
});

test('sslmode has the same semantics as in psql', async () => {
  const url = await postgres.createDatabase();
  const isEncrypted = async (options) => {
    await using store = await openTestStore(`${url}?${options}`);
    return (await store.sql.query('SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()'))[0].ssl;
  };
  assert.equal(await isEncrypted('sslmode=disable'), false);
  assert.equal(await isEncrypted('sslmode=require'), true);
  assert.equal(await isEncrypted(`sslmode=verify-full&sslrootcert=${certificateAuthority.certFile}`), true);
  await assert.rejects(isEncrypted('sslmode=verify-full'), /cannot be used.*certificate/);
});

test('a transaction aborted by a deadlock is retried', async () => {
  await using store = await openTestStore(await postgres.createDatabase());
  const lockAcquired = [Promise.withResolvers(), Promise.withResolvers()];
  const updateInOrder = (names, transactionIndex) =>
    store.sql.transaction(async (query) => {
      for (const name of names) {
        await query('UPDATE totals SET value = value + 1 WHERE name = ?', [name]);
        lockAcquired[transactionIndex].resolve();
        await lockAcquired[1 - transactionIndex].promise;
      }
    });
  await Promise.all([updateInOrder(['prunes', 'refused_bytes'], 0), updateInOrder(['refused_bytes', 'prunes'], 1)]);
  assert.deepEqual(await store.sql.query(`SELECT value FROM totals WHERE name = 'prunes'`), [{ value: 2 }]);
});

test('a query waits for Postgres to recover from a crash, and fails after the outage timeout', async () => {
  const url = await postgres.createDatabase();
  await using longTimeoutStore = await openTestStore(url, { CAVEMAN_MIDDLEWARE_DATABASE_WAIT_MS: '120000' });
  await using shortTimeoutStore = await openTestStore(url, { CAVEMAN_MIDDLEWARE_DATABASE_WAIT_MS: '50' });
  await saveOriginal(shortTimeoutStore, '', { handle: 'h', text: 'text', kind: 'only' });
  await postgres.stop('immediate');
  const pendingRead = readOriginal(longTimeoutStore, '', 'h');
  try {
    await assert.rejects(readOriginal(shortTimeoutStore, '', 'h'), DatabaseUnavailableError);
    const env = createUserEnv({ ...createStoreEnv(url), CAVEMAN_MIDDLEWARE_DATABASE_WAIT_MS: '50' });
    const { stderr } = await runBin('caveman', ['retrieve', 'ccr_0123456789'], { env });
    assert.match(stderr, /^caveman: Postgres cannot be reached \(.*ECONNREFUSED.*\n$/);
  } finally {
    await postgres.start();
  }
  assert.equal(await pendingRead, 'text');
  await waitUntil(() => isFulfilled(readOriginal(shortTimeoutStore, '', 'h')));
});

test('an unresponsive database fails all pending queries, and is used again once it responds', async () => {
  const url = new URL(await postgres.createDatabase());
  const [port, sockets] = [url.port, new Set()];
  let isUnresponsive = false;
  const relay = createServer((client) => {
    const server = connect(port, '127.0.0.1');
    for (const [from, to] of [
      [client, server],
      [server, client],
    ]) {
      sockets.add(
        from
          .on('data', (chunk) => isUnresponsive || to.write(chunk))
          .on('error', () => {})
          .on('close', () => to.destroy()),
      );
    }
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  url.port = relay.address().port;
  const sql = createPostgresDriver(url.href, { outageTimeoutMs: 50, queryTimeoutMs: 1000 });
  try {
    await waitUntil(() => isFulfilled(sql.query('SELECT 1')));
    isUnresponsive = true;
    const outcomes = await Promise.allSettled(Array.from({ length: 300 }, () => sql.query('SELECT 1')));
    assert.ok(outcomes.every(({ reason }) => reason instanceof DatabaseUnavailableError));
    // Queued queries must not have opened their own connections.
    assert.ok(sockets.size < 60, `${sockets.size} sockets`);
    isUnresponsive = false;
    for (const socket of sockets) socket.destroy();
    await waitUntil(() => isFulfilled(sql.query('SELECT 1')));
  } finally {
    await sql.close();
    relay.close();
  }
});
