// Fault injection against the built proxy: requests keep succeeding, and every original that a marker references is
// retrievable.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { chmodSync, cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadSettings } from '../../../src/config/settings.ts';
import { getStorePath, openStore } from '../../../src/store/open-store.ts';
import { readOriginal } from '../../../src/store/originals.ts';
import { Database } from '../../../src/util/sqlite-database.ts';
import { createCertificate } from '../../support/certificates.ts';
import { createAnthropicRequest, createNoisyLog, createToolExchange, findHandle } from '../../support/conversation.ts';
import { getAnthropicToolResults, startMockAnthropic } from '../../support/mock-anthropic.ts';
import { getBinPath } from '../../support/run-bin.ts';
import { spawnProxy } from '../../support/spawn-proxy.ts';
import { startServer } from '../../support/start-server.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';
import { createProxyEnv } from '../../support/test-proxy.ts';

const getLastResult = (provider) => [...getAnthropicToolResults(provider.requests.at(-1).json).values()].at(-1);

/**
 * Asserts that each handle that `provider` received resolves to the original in `histories`. Returns the number of
 * handles.
 */
async function verifyMarkers(provider, env, histories) {
  await using store = await openStore(await loadSettings(env));
  const originals = getAnthropicToolResults({ messages: histories.flat() });
  const receivedResults = new Map(provider.requests.flatMap(({ json }) => [...getAnthropicToolResults(json)]));
  const resultsWithHandles = [...receivedResults].filter(([, text]) => findHandle(text));
  for (const [id, text] of resultsWithHandles)
    assert.equal(await readOriginal(store, '', findHandle(text)), originals.get(id));
  assert.deepEqual(provider.rejected, []);
  return resultsWithHandles.length;
}

test('loses no original on SIGKILL during writes, with two proxies on one store', async () => {
  await using provider = await startMockAnthropic();
  const env = createProxyEnv(provider);
  const histories = [[], [], [], []];
  let seed = 0;
  for (let round = 0; round < 6; round++) {
    await using first = await spawnProxy(env);
    await using second = await spawnProxy(env);
    const targetRequestCount = provider.requests.length + 6;
    const agents = histories.map(async (history, agent) => {
      // Each agent first retries the request that the previous kill interrupted.
      for (let turn = agent; turn < 12; turn++) {
        if (history.length === 0) history.push(...createToolExchange(createNoisyLog(++seed, 200)));
        const reply = await [first, second][turn % 2].post(createAnthropicRequest(history)).catch(() => undefined);
        if (!reply) return;
        assert.equal(reply.status, 200);
        history.push(...createToolExchange(createNoisyLog(++seed, 200)));
      }
    });
    while (provider.requests.length < targetRequestCount) await sleep(1);
    await Promise.all([first.kill(), second.kill(), ...agents]);
  }
  assert.ok((await verifyMarkers(provider, env, histories)) >= 6);
  using database = new Database(getStorePath(env.CAVEMAN_HOME));
  assert.equal(database.prepare('PRAGMA integrity_check').get().integrity_check, 'ok');
});

test('keeps serving requests when the disk is full', async () => {
  await using provider = await startMockAnthropic();
  const env = createProxyEnv(provider);
  const command = ['sh', '-c', 'ulimit -f 600; exec "$@"', 'sh', process.execPath, getBinPath('caveman')];
  const history = [];
  {
    await using proxy = await spawnProxy(env, { command });
    for (let turn = 0; turn < 60 && !/cannot be used/.test(proxy.stderr); turn++) {
      history.push(
        ...createToolExchange(
          `${createNoisyLog(turn, 300)}\n${crypto.getRandomValues(new Uint8Array(6000)).toBase64()}`,
        ),
      );
      assert.equal((await proxy.post(createAnthropicRequest(history))).status, 200);
    }
    assert.match(proxy.stderr, /caveman-ts\.db cannot be used/);
  }
  await using unlimitedProxy = await spawnProxy(env);
  history.push(...createToolExchange(createNoisyLog(99)));
  assert.equal((await unlimitedProxy.post(createAnthropicRequest(history))).status, 200);
  assert.ok((await verifyMarkers(provider, env, [history])) >= 2);
});

test('passes results through when the home directory is not writable', async () => {
  await using provider = await startMockAnthropic();
  const directory = createTempDirectory();
  cpSync(dirname(getBinPath('caveman')), join(directory, 'dist'), {
    recursive: true,
    filter: (path) => !path.endsWith('.wasm'),
  });
  // The only dependency that the proxy loads on this path.
  const dependencyPath = 'node_modules/eventsource-parser';
  cpSync(join(dirname(getBinPath('caveman')), '..', dependencyPath), join(directory, dependencyPath), {
    recursive: true,
  });
  writeFileSync(join(directory, 'package.json'), '{"type":"module"}');
  mkdirSync(join(directory, 'home'), { mode: 0o555 });
  chmodSync(directory, 0o755);
  // Root ignores permission bits, so run as `nobody`.
  const user = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
  const command = [process.execPath, join(directory, 'dist/caveman.js')];
  await using proxy = await spawnProxy(createProxyEnv(provider, { CAVEMAN_HOME: join(directory, 'home') }), {
    command,
    cwd: directory,
    ...user,
  });
  assert.equal((await proxy.post(createAnthropicRequest(createToolExchange(createNoisyLog())))).status, 200);
  assert.equal(getLastResult(provider), createNoisyLog());
  await proxy.kill('SIGTERM');
  assert.match(proxy.stderr, /permission denied.*set CAVEMAN_HOME/);
});

test('does not modify a store with a newer format version', async () => {
  await using provider = await startMockAnthropic();
  const env = createProxyEnv(provider);
  {
    await using store = await openStore(await loadSettings(env));
    await store.sql.query('PRAGMA user_version = 999');
  }
  const before = readFileSync(getStorePath(env.CAVEMAN_HOME));
  await using proxy = await spawnProxy(env);
  assert.equal((await proxy.post(createAnthropicRequest(createToolExchange(createNoisyLog())))).status, 200);
  await proxy.kill('SIGTERM');
  assert.match(proxy.stderr, /written by a newer caveman-ts/);
  assert.deepEqual([getLastResult(provider), readFileSync(getStorePath(env.CAVEMAN_HOME))], [createNoisyLog(), before]);
});

test('a stalled provider and a client that does not read do not block other requests', async () => {
  const flood = { sent: 0, limit: 2 ** 28, blocked: Promise.withResolvers() };
  await using provider = await startServer(async ({ url }, response) => {
    if (url === '/v1/messages') return response.end('{}');
    if (url === '/v1/stall') return;
    while (flood.sent < flood.limit && !response.destroyed) {
      flood.sent += 2 ** 16;
      if (response.write(Buffer.alloc(2 ** 16))) continue;
      if (await Promise.race([once(response, 'drain').then(() => false), sleep(500, true)])) break;
    }
    flood.blocked.resolve();
  });
  await using proxy = await spawnProxy(createProxyEnv(provider));
  const sendGet = (path) =>
    http.get(proxy.url + path, { headers: { 'anthropic-version': '2023-06-01' } }, () => {}).on('error', () => {});
  const pendingRequests = [sendGet('/v1/stall'), sendGet('/v1/flood')];
  await flood.blocked.promise;
  assert.ok(flood.sent < flood.limit / 4, 'the proxy must apply backpressure from its client');
  assert.equal((await proxy.post({})).status, 200);
  for (const request of pendingRequests) request.destroy();
});

test('reaches a provider through a private CA and an outbound proxy', async () => {
  const { cert, key, certFile } = createCertificate('llm', { names: 'DNS:llm.example' });
  const provider = process
    .getBuiltinModule('node:https')
    .createServer({ cert, key }, (_, response) => response.end('{}'));
  await once(provider.listen(0, '127.0.0.1'), 'listening');
  await using tunnel = await startServer(() => {});
  const tunnelTargets = [];
  tunnel.server.on('connect', ({ url }, socket) => {
    tunnelTargets.push(url);
    const upstream = process.getBuiltinModule('node:net').connect(provider.address().port, '127.0.0.1');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    for (const end of [socket, upstream]) end.on('error', () => {});
    socket.pipe(upstream).pipe(socket);
  });
  const env = createProxyEnv({ url: 'https://llm.example', host: '' }, { HTTPS_PROXY: tunnel.url });
  try {
    await using proxyWithoutCa = await spawnProxy(env);
    assert.match((await (await proxyWithoutCa.post({})).json()).error.message, /CERT.*CAVEMAN_CA_BUNDLE/);
    await using proxyWithCa = await spawnProxy({ ...env, CAVEMAN_CA_BUNDLE: certFile });
    assert.equal((await proxyWithCa.post({})).status, 200);
    assert.deepEqual(tunnelTargets, ['llm.example:443', 'llm.example:443']);
  } finally {
    provider.close().closeAllConnections();
  }
});
