// The SSRF guard is tested with a stub resolver and connector: no test connects to an address that the guard should
// block.
import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { startServer } from '../../test/support/start-server.ts';
import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { loadSettings } from '../config/settings.ts';
import { createHostMatcher } from './addresses.ts';
import { createOutboundClient } from './outbound-client.ts';
import { createSsrfGuard } from './ssrf-guard.ts';

const createStubLookup =
  (...addresses) =>
  (_name, options, callback) => {
    const records = addresses.map((address) => ({ address, family: address.includes(':') ? 6 : 4 }));
    return options.all ? callback(null, records) : callback(null, records[0].address, records[0].family);
  };

/** Returns the addresses that the guard's lookup function passes to the connector. */
const getConnectableAddresses = (guard, url) =>
  new Promise((resolve, reject) =>
    guard(new URL(url))(new URL(url).hostname, { all: true }, (error, records) =>
      error ? reject(error) : resolve(records.map(({ address }) => address)),
    ),
  );

const createTestClient = async (env, dnsLookup) =>
  createOutboundClient(await loadSettings({ CAVEMAN_HOME: createTempDirectory(), ...env }), dnsLookup);
const createRequest = (url, overrides) => ({ url: new URL(url), method: 'GET', headers: {}, ...overrides });

test('unsafe IP literals are rejected in every notation, and the error names the allowlist entry to add', () => {
  const guard = createSsrfGuard([], () => assert.fail('a literal is not resolved'));
  const hosts = [
    '127.0.0.1',
    '2130706433',
    '0x7f.1',
    '0.0.0.0',
    '10.1.2.3',
    '172.16.0.1',
    '192.168.1.1',
    '169.254.169.254',
    '100.64.0.1',
    'localhost',
    'app.localhost.',
    '[::1]',
    '[::]',
    '[::ffff:10.0.0.1]',
    '[fd00::1]',
    '[fe80::1]',
    '[64:ff9b::a00:1]',
    '[2002:a00:1::]',
  ];
  for (const host of hosts)
    assert.throws(() => guard(new URL(`http://${host}:81/`)), /add \S+:81 to CAVE_SSRF_ALLOWLIST/, host);
});

test('a hostname is checked against the addresses resolved for the connection', async () => {
  const resolveThroughGuard = (...addresses) =>
    getConnectableAddresses(createSsrfGuard(['10.9.0.0/16'], createStubLookup(...addresses)), 'https://api.example/');
  await assert.rejects(resolveThroughGuard('10.0.0.1', '::1'), /add api\.example:443 to CAVE_SSRF_ALLOWLIST/);
  assert.deepEqual(await resolveThroughGuard('169.254.169.254', '203.0.113.7'), ['203.0.113.7']);
  assert.deepEqual(await resolveThroughGuard('10.9.1.1'), ['10.9.1.1']);
  assert.deepEqual(await resolveThroughGuard('198.18.0.5'), ['198.18.0.5'], 'a VPN-assigned address');
});

test('an allowlist entry matches its host, and its port if specified', () => {
  const isAllowed = createHostMatcher([
    '127.0.0.1:11434',
    'LLM.internal',
    '[::1]:80',
    'fd00::1',
    'http://10.0.0.2:8000/',
    '10.0.0.0/33',
  ]);
  assert.ok(
    isAllowed('127.0.0.1', 11434) &&
      isAllowed('llm.internal', 9) &&
      isAllowed('::1', 80) &&
      isAllowed('fd00::1', 1) &&
      isAllowed('10.0.0.2', 8000),
  );
  assert.ok(
    !isAllowed('127.0.0.1', 22) &&
      !isAllowed('a.llm.internal', 9) &&
      !isAllowed('::1', 81) &&
      !isAllowed('10.0.0.2', 80),
  );
});

test('a redirect is checked by the guard and forwards no credential to another origin', async () => {
  const receivedRequests = [];
  await using targetServer = await startServer(({ headers, method }, response, body) => {
    receivedRequests.push({ method, body: String(body), key: headers['x-api-key'], type: headers['content-type'] });
    response.end('moved');
  });
  await using redirectServer = await startServer((_, response) =>
    response.writeHead(307, { location: targetServer.url }).end(),
  );
  const request = createRequest(redirectServer.url, {
    method: 'POST',
    body: Buffer.from('{}'),
    headers: { 'x-api-key': 'k', 'content-type': 'application/json' },
  });

  using strictClient = await createTestClient({ CAVE_SSRF_ALLOWLIST: redirectServer.host });
  await assert.rejects(strictClient.send(request), new RegExp(`add ${targetServer.host} to`));
  await assert.rejects(strictClient.send({ ...request, trustedOrigin: redirectServer.url }), /CAVE_SSRF_ALLOWLIST/);
  assert.deepEqual(receivedRequests, []);

  using permissiveClient = await createTestClient({
    CAVE_SSRF_ALLOWLIST: `${redirectServer.host},${targetServer.host}`,
  });
  assert.equal(await text(await permissiveClient.send(request)), 'moved');
  assert.deepEqual(receivedRequests, [{ method: 'POST', body: '{}', key: undefined, type: 'application/json' }]);
});

test('trustedOrigin applies to one request only, even while its connection is open', async () => {
  await using customUpstream = await startServer((_, response) => response.end('ok'));
  const url = customUpstream.url.replace('127.0.0.1', 'gateway.example');
  using outbound = await createTestClient({}, createStubLookup('127.0.0.1'));
  assert.equal(await text(await outbound.send(createRequest(url, { trustedOrigin: url }))), 'ok');
  await assert.rejects(outbound.send(createRequest(url)), /CAVE_SSRF_ALLOWLIST/);
});

test('an outbound proxy needs no allowlist entry and resolves hostnames itself; NO_PROXY hosts are fully guarded', async () => {
  await using proxy = await startServer(({ url }, response) => response.end(url));
  const env = { HTTP_PROXY: proxy.url, NO_PROXY: 'other.example corp.example,10.0.0.0/8' };
  using outbound = await createTestClient(env, createStubLookup('127.0.0.1'));
  assert.equal(await text(await outbound.send(createRequest('http://api.example/v1'))), 'http://api.example/v1');
  for (const url of ['http://192.168.0.1/', 'http://localhost/'])
    assert.throws(() => outbound.getConnectionOptions(new URL(url)), /ALLOWLIST/);
  await assert.rejects(
    outbound.send(createRequest(proxy.url.replace('127.0.0.1', 'llm.corp.example'))),
    /CAVE_SSRF_ALLOWLIST/,
  );

  using directClient = await createTestClient({ ...env, CAVEMAN_UPSTREAM_PROXY: 'off' }, createStubLookup('127.0.0.1'));
  await assert.rejects(
    directClient.send(createRequest(proxy.url.replace('127.0.0.1', 'api.example'))),
    /CAVE_SSRF_ALLOWLIST/,
  );
});

test('a redirect loop ends with an error', async () => {
  await using loopServer = await startServer((_, response) => response.writeHead(308, { location: '/again' }).end());
  using outbound = await createTestClient({ CAVE_SSRF_ALLOWLIST: loopServer.host });
  await assert.rejects(outbound.send(createRequest(loopServer.url)), /too many redirects/);
});

test('after a reused connection is reset, a GET is retried, and a POST that was written is not', async () => {
  const receivedMethods = [];
  const usedSockets = new Set();
  await using server = await startServer(({ method, socket }, response) => {
    if (usedSockets.has(socket)) socket.resetAndDestroy();
    else response.end('ok');
    usedSockets.add(socket);
    receivedMethods.push(method);
  });
  using outbound = await createTestClient({ CAVE_SSRF_ALLOWLIST: server.host });
  for (let index = 0; index < 2; index++)
    assert.equal(await text(await outbound.send(createRequest(server.url))), 'ok');
  const post = createRequest(server.url, { method: 'POST', body: Buffer.from('{}') });
  await assert.rejects(outbound.send(post), { status: 502 });
  assert.deepEqual(receivedMethods, ['GET', 'GET', 'GET', 'POST']);
});

test('a POST is retried if it could not be written to a reused connection', async () => {
  const sockets = [];
  await using server = await startServer(({ socket }, response, body) => {
    sockets.push(socket);
    response.end(body);
  });
  using outbound = await createTestClient({ CAVE_SSRF_ALLOWLIST: server.host });
  const post = createRequest(server.url, { method: 'POST', body: Buffer.from('{}') });
  await text(await outbound.send(post));
  await setImmediate();
  sockets[0].destroy();
  assert.equal(
    await text(await outbound.send({ ...post, body: Buffer.alloc(2 ** 24, 'x') })).then(({ length }) => length),
    2 ** 24,
  );
  assert.equal(sockets.length, 2);
});

test('a redirect that needs a streamed or deleted body is an error, and sends no empty body', async () => {
  const receivedPaths = [];
  await using server = await startServer(({ url }, response) => {
    receivedPaths.push(url);
    response.writeHead(307, { location: '/moved' }).end();
  });
  using outbound = await createTestClient({ CAVE_SSRF_ALLOWLIST: server.host });
  const post = createRequest(server.url, { method: 'POST', headers: { 'content-length': 2 } });
  const buffered = { ...post, body: Buffer.from('{}'), onBodySent: () => delete buffered.body };
  for (const request of [{ ...post, bodyStream: Readable.from(['{}']) }, buffered])
    await assert.rejects(outbound.send(request), /no longer in memory/);
  assert.deepEqual(receivedPaths, ['/', '/']);
});
