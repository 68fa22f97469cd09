import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { test } from 'node:test';
import { loadSettings } from '../../../src/config/settings.ts';
import { startProxy } from '../../../src/server/start-proxy.ts';
import { createCertificate, createServerCertificate } from '../../support/certificates.ts';
import { createAnthropicRequest } from '../../support/conversation.ts';
import { createTestScope } from '../../support/middleware-protocol.ts';
import { startMockAnthropic } from '../../support/mock-anthropic.ts';
import { runBin } from '../../support/run-bin.ts';
import {
  createBearerHeaders,
  createTempFile,
  createTokenMap,
  createUserEnv,
  fetchMetric,
  fetchPrincipal,
  SHARED_TOKEN,
  sendHttpRequest,
  startReplica,
  waitUntil,
} from '../../support/team.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';
import { createProxyEnv } from '../../support/test-proxy.ts';

const serverCa = createCertificate('servers');
const clientCa = createCertificate('clients');
const caOptions = { ca: serverCa.cert };
const toClientTlsOptions = ({ cert, key }) => ({ ...caOptions, cert, key });
const createClientOptions = (names, issuer = clientCa, options = {}) =>
  toClientTlsOptions(createCertificate('common', { issuer, names, ...options }));

function createTlsEnv(extra = {}) {
  const { certFile, keyFile } = createServerCertificate(serverCa);
  return { CAVEMAN_TLS_CERT_FILE: certFile, CAVEMAN_TLS_KEY_FILE: keyFile, ...extra };
}

async function startMutualTlsProxy(extra = {}) {
  const env = createTlsEnv({ CAVEMAN_TLS_CLIENT_CA_FILE: createTempFile(clientCa.cert), ...extra });
  const proxy = await startProxy(
    await loadSettings({ CAVEMAN_HOME: createTempDirectory(), CAVEMAN_LISTEN: '127.0.0.1:0', ...env }),
  );
  return Object.assign(proxy, {
    setTrustedCas: (...authorities) =>
      writeFileSync(env.CAVEMAN_TLS_CLIENT_CA_FILE, authorities.map(({ cert }) => cert).join('')),
  });
}

test('a renewed certificate is served without a restart, and the old one stays until the key is renewed too', async () => {
  const env = createTlsEnv();
  await using replica = await startReplica(env);
  const fetchServedCommonName = async () => {
    let name;
    const checkServerIdentity = (_host, { subject }) => {
      name = subject.CN;
    };
    await sendHttpRequest(`${replica.url}/health/live`, { ...caOptions, checkServerIdentity });
    return name;
  };
  assert.equal(await fetchServedCommonName(), 'server');

  const renewed = createServerCertificate(serverCa, 'renewed');
  writeFileSync(env.CAVEMAN_TLS_CERT_FILE, renewed.cert);
  replica.child.kill('SIGHUP');
  await waitUntil(() => fetchMetric(replica, 'caveman_identity_reload_failures_total', caOptions));
  assert.equal(await fetchServedCommonName(), 'server');
  writeFileSync(env.CAVEMAN_TLS_KEY_FILE, `\ufeff${renewed.key.replaceAll('\n', '\r\n')}`);
  await waitUntil(async () => (await fetchServedCommonName()) === 'renewed');
});

test('a client certificate yields a principal prefixed with its source, and the CN is used only if enabled', async () => {
  await using proxy = await startMutualTlsProxy();
  const intermediate = createCertificate('intermediate', { issuer: clientCa, isCa: true });
  for (const [options, expected] of [
    [createClientOptions('DNS:worker.example,URI:spiffe://example/worker'), 'mtls:uri:spiffe://example/worker'],
    [createClientOptions('email:a@example.com,DNS:Worker.Example'), 'mtls:dns:worker.example'],
    [createClientOptions('DNS:deep.example', intermediate), 'mtls:dns:deep.example'],
    [createClientOptions(undefined), 401],
    [createClientOptions('DNS:worker.example', createCertificate('clients')), 401],
    [createClientOptions('DNS:worker.example', clientCa, { usage: 'serverAuth' }), 401],
    [caOptions, 401],
  ]) {
    // The second connection attempts TLS session resumption.
    const agent = new Agent();
    for (const _ of [1, 2]) assert.equal(await fetchPrincipal(proxy, { ...options, agent }), expected);
  }
  assert.equal((await sendHttpRequest(`${proxy.url}/health/ready`, caOptions)).status, 200);
  await using cnFallbackProxy = await startMutualTlsProxy({ CAVEMAN_TLS_CLIENT_CN_FALLBACK: '1' });
  assert.equal(await fetchPrincipal(cnFallbackProxy, createClientOptions(undefined)), 'mtls:cn:common');
});

test('a bearer token takes precedence over a certificate, and certificate grants match the prefixed name only', async () => {
  const map = createTokenMap({
    'worker.example': { namespaces: ['*'] },
    'mtls:dns:worker.example': { namespaces: ['shop'] },
  });
  await using proxy = await startMutualTlsProxy({ CAVEMAN_MIDDLEWARE_TOKEN_MAP_FILE: createTempFile(map) });
  const worker = createClientOptions('DNS:worker.example');
  assert.equal(
    await fetchPrincipal(proxy, { ...worker, headers: createBearerHeaders('token-of-worker.example') }),
    'worker.example',
  );
  assert.equal(await fetchPrincipal(proxy, { ...worker, headers: createBearerHeaders('wrong') }), 401);

  const fetchNamespaceStatus = async (namespace, options) => {
    const body = { schema_version: 1, scope: createTestScope({ namespace }) };
    return (await sendHttpRequest(`${proxy.url}/caveman/v1/middleware/sessions/delete`, { body, ...options })).status;
  };
  assert.equal(await fetchNamespaceStatus('shop', worker), 200);
  assert.equal(await fetchNamespaceStatus('bank', worker), 403);
  assert.equal(await fetchNamespaceStatus('shop', createClientOptions('DNS:unlisted.example')), 403);
});

test("rotating the CA closes only the live connections of the old CA's clients", async () => {
  // The new CA has the same name, so only the signatures differ.
  const nextClientCa = createCertificate('clients');
  await using proxy = await startMutualTlsProxy();
  const withKeepAlive = (options) => ({ ...options, agent: new Agent({ keepAlive: true, maxSockets: 1 }) });
  const [oldClient, newClient] = [
    withKeepAlive(createClientOptions('DNS:old.example')),
    withKeepAlive(createClientOptions('DNS:fresh.example', nextClientCa)),
  ];
  const requestWhoami = (options) => sendHttpRequest(`${proxy.url}/caveman/v1/whoami`, options);
  const { socket: oldSocket } = await requestWhoami(oldClient);
  assert.equal((await requestWhoami(newClient)).status, 401);

  proxy.setTrustedCas(clientCa, nextClientCa);
  const { socket: newSocket } = await waitUntil(() =>
    requestWhoami(newClient).then((response) => response.status === 200 && response),
  );
  assert.equal((await requestWhoami(oldClient)).status, 200);

  proxy.setTrustedCas(nextClientCa);
  const rejected = await waitUntil(() =>
    requestWhoami(oldClient).then((response) => response.status === 401 && response),
  );
  assert.ok(rejected.socket === oldSocket);
  assert.equal(rejected.headers.connection, 'close');
  assert.equal((await requestWhoami(oldClient)).status, 401);
  const accepted = await requestWhoami(newClient);
  assert.ok(accepted.status === 200 && accepted.socket === newSocket);
});

test('a certificate that expires during a live connection is rejected', async (t) => {
  await using proxy = await startMutualTlsProxy();
  const options = { ...createClientOptions('DNS:worker.example'), agent: new Agent({ keepAlive: true }) };
  assert.equal(await fetchPrincipal(proxy, options), 'mtls:dns:worker.example');
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() + 3 * 86_400_000 });
  assert.equal(await fetchPrincipal(proxy, options), 401);
});

test("login verifies the proxy's certificate and accepts a private CA", async () => {
  await using replica = await startReplica(createTlsEnv({ CAVEMAN_AUTH_TOKEN: SHARED_TOKEN }));
  const login = (extra) =>
    runBin('caveman', ['login', new URL(replica.url).host], { env: createUserEnv(extra), input: SHARED_TOKEN });
  assert.match((await login()).stderr, /not trusted.*CAVEMAN_CA_BUNDLE/);
  assert.match((await login({ CAVEMAN_CA_BUNDLE: serverCa.certFile })).stdout, /Logged in to https:/);
});

test('a client certificate opens the provider routes only if its entry has `providers: true`', async (context) => {
  const provider = await startMockAnthropic();
  context.after(provider.close);
  const map = createTokenMap({ 'mtls:dns:allowed.example': { providers: true }, 'mtls:dns:other.example': {} });
  await using proxy = await startMutualTlsProxy(
    createProxyEnv(provider, {
      CAVEMAN_AUTH_TOKEN: SHARED_TOKEN,
      CAVEMAN_MIDDLEWARE_TOKEN_MAP_FILE: createTempFile(map),
    }),
  );
  for (const [name, expected] of [
    ['allowed', 200],
    ['other', 401],
  ]) {
    const options = { body: createAnthropicRequest([]), ...createClientOptions(`DNS:${name}.example`) };
    assert.equal((await sendHttpRequest(`${proxy.url}/v1/messages`, options)).status, expected);
  }
});
