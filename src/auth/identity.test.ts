import assert from 'node:assert/strict';
import { EventEmitter } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { after, test } from 'node:test';
import { createAnthropicRequest } from '../../test/support/conversation.ts';
import { startMockAnthropic } from '../../test/support/mock-anthropic.ts';
import {
  createBearerHeaders,
  createTempFile,
  createTokenMap,
  fetchMetric,
  fetchPrincipal,
  SHARED_TOKEN,
  sendHttpRequest,
  waitUntil,
} from '../../test/support/team.ts';
import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { startTestProxy } from '../../test/support/test-proxy.ts';
import { loadSettings } from '../config/settings.ts';
import { createIdentity } from './identity.ts';

const provider = await startMockAnthropic();
after(provider.close);

const sharedTokenEnv = { CAVEMAN_AUTH_TOKEN: SHARED_TOKEN, ANTHROPIC_API_KEY: 'sk-ant-the-servers' };
const sharedTokenHeaders = { 'x-cave-api-key': SHARED_TOKEN };
const createTokenMapEnv = (grants) => ({ CAVEMAN_MIDDLEWARE_TOKEN_MAP_FILE: createTempFile(createTokenMap(grants)) });
const sendMessagesRequest = (proxy, headers, query = '') =>
  sendHttpRequest(`${proxy.url}/v1/messages${query}`, { body: createAnthropicRequest([]), headers });

test('the provider routes require the shared token and reject other tokens', async () => {
  await using proxy = await startTestProxy(provider, {
    ...sharedTokenEnv,
    ...createTokenMapEnv({ search: { namespaces: ['*'] } }),
  });
  const initialRequestCount = provider.requests.length;
  for (const headers of [
    {},
    { 'x-api-key': 'sk-ant-own' },
    { 'x-cave-api-key': SHARED_TOKEN.slice(0, -1) },
    createBearerHeaders(`${SHARED_TOKEN}0`),
    createBearerHeaders('token-of-search'),
  ]) {
    const { status, json } = await sendMessagesRequest(proxy, headers);
    assert.deepEqual([status, json.error.code], [401, 'unauthorized']);
  }
  assert.equal((await sendHttpRequest(`${proxy.url}/v1/models`)).status, 401);
  const upgrade = { connection: 'upgrade', upgrade: 'websocket' };
  assert.notEqual((await sendHttpRequest(`${proxy.url}/v1/responses`, { headers: upgrade })).status, 101);
  assert.equal(provider.requests.length, initialRequestCount);
});

test("the shared token is replaced with the server's API key and never reaches the provider", async () => {
  await using proxy = await startTestProxy(provider, sharedTokenEnv);
  for (const headers of [
    sharedTokenHeaders,
    createBearerHeaders(SHARED_TOKEN),
    { authorization: `bearer  ${SHARED_TOKEN}` },
    { ...sharedTokenHeaders, 'x-api-key': SHARED_TOKEN },
    { ...sharedTokenHeaders, 'x-api-key': `Bearer ${SHARED_TOKEN}` },
    { ...sharedTokenHeaders, authorization: SHARED_TOKEN },
  ]) {
    assert.equal((await sendMessagesRequest(proxy, headers)).status, 200);
    const upstreamHeaders = provider.requests.at(-1).headers;
    assert.equal(upstreamHeaders['x-api-key'], 'sk-ant-the-servers');
    assert.ok(!JSON.stringify(upstreamHeaders).includes(SHARED_TOKEN));
  }
  assert.equal(
    (await sendMessagesRequest(proxy, sharedTokenHeaders, `?key=${SHARED_TOKEN}`)).json.error.code,
    'token_in_url',
  );
});

test("a client's own API key or subscription token is forwarded when sent with the shared token", async () => {
  await using proxy = await startTestProxy(provider, sharedTokenEnv);
  for (const clientHeaders of [{ 'x-api-key': 'sk-ant-api03-own' }, createBearerHeaders('sk-ant-oat01-own')]) {
    await sendMessagesRequest(proxy, { ...sharedTokenHeaders, ...clientHeaders });
    const { authorization, 'x-api-key': key } = provider.requests.at(-1).headers;
    assert.deepEqual([authorization, key], [clientHeaders.authorization, clientHeaders['x-api-key']]);
  }
});

test("without a credential, a loopback listener accepts any request but never adds the server's API key", async () => {
  await using proxy = await startTestProxy(provider, { ANTHROPIC_API_KEY: 'sk-ant-the-servers' });
  assert.equal((await sendMessagesRequest(proxy, {})).status, 200);
  assert.equal(provider.requests.at(-1).headers['x-api-key'], undefined);
  assert.equal(await fetchPrincipal(proxy), 'single_operator');
});

test('a non-loopback listener requires a credential, and its provider routes require a token', async () => {
  await assert.rejects(startTestProxy(provider, { CAVEMAN_LISTEN: '0.0.0.0:0' }), /no inbound credential/);
  const oidc = { CAVEMAN_MIDDLEWARE_OIDC_ISSUER: 'https://127.0.0.1:1', CAVEMAN_MIDDLEWARE_OIDC_AUDIENCE: 'caveman' };
  for (const env of [createTokenMapEnv({}), oidc]) {
    const settings = await loadSettings({ CAVEMAN_HOME: createTempDirectory(), CAVEMAN_LISTEN: '0.0.0.0:0', ...env });
    using identity = await createIdentity(settings, new EventEmitter());
    assert.deepEqual([identity.hasCredential, identity.trustMode], [true, 'resolver']);
    await assert.rejects(identity.authorizeProviderRequest({ headers: { host: '127.0.0.1' } }), { status: 401 });
  }
});

test('a non-loopback Host is accepted only on routes that a credential protects', async () => {
  const host = 'caveman.example.com';
  await using sharedTokenProxy = await startTestProxy(provider, sharedTokenEnv);
  assert.equal((await sendMessagesRequest(sharedTokenProxy, { ...sharedTokenHeaders, host })).status, 200);
  assert.equal(
    (await sendMessagesRequest(sharedTokenProxy, { ...sharedTokenHeaders, origin: 'https://example.com' })).status,
    403,
  );
  await using tokenMapProxy = await startTestProxy(provider, createTokenMapEnv({ search: {} }));
  assert.equal(
    await fetchPrincipal(tokenMapProxy, { headers: { host, ...createBearerHeaders('token-of-search') } }),
    'search',
  );
  assert.equal((await sendMessagesRequest(tokenMapProxy, { host })).status, 403);
  assert.equal((await sendMessagesRequest(tokenMapProxy, {})).status, 200);
});

test('the shared token authenticates as single_operator alongside the token map principals', async () => {
  await using proxy = await startTestProxy(provider, { ...sharedTokenEnv, ...createTokenMapEnv({ search: {} }) });
  const headerSets = [
    sharedTokenHeaders,
    createBearerHeaders(SHARED_TOKEN),
    createBearerHeaders('token-of-search'),
    { ...sharedTokenHeaders, ...createBearerHeaders('wrong') },
    {},
  ];
  assert.deepEqual(await Promise.all(headerSets.map((headers) => fetchPrincipal(proxy, { headers }))), [
    'single_operator',
    'single_operator',
    'search',
    401,
    401,
  ]);
});

test('startup fails on a short token, a secret in the settings file or an incomplete configuration', async () => {
  await assert.rejects(startTestProxy(provider, { CAVEMAN_AUTH_TOKEN: '123456789012345' }), /16 or more/);
  for (const yaml of [
    'auth_token: x',
    'metrics_token: x',
    'middleware: {database_url: x}',
    'middleware: {encryption_key: x}',
  ]) {
    await assert.rejects(loadSettings({ CAVEMAN_HOME: dirname(createTempFile(yaml, 'caveman.yaml')) }), /is a secret/);
  }
  for (const [env, message] of [
    [{ CAVEMAN_MIDDLEWARE_OIDC_ISSUER: 'https://127.0.0.1:1' }, /OIDC requires both/],
    [{ CAVEMAN_MIDDLEWARE_OIDC_JWKS_URL: 'http://127.0.0.1:1' }, /https:/],
    [{ CAVEMAN_MIDDLEWARE_OIDC_ALGORITHMS: 'HS256' }, /RS256, ES256/],
    [{ CAVEMAN_TLS_CLIENT_CA_FILE: createTempFile('') }, /TLS requires both/],
    [
      { CAVEMAN_TLS_CERT_FILE: createTempFile(''), CAVEMAN_TLS_KEY_FILE: createTempFile('') },
      /a certificate and its key/,
    ],
    [{ CAVEMAN_MIDDLEWARE_TOKEN_MAP_FILE: `${createTempDirectory()}/none` }, /cannot be read \(ENOENT\)/],
  ]) {
    await assert.rejects(startTestProxy(provider, env), message);
  }
});

test('a modified token map is reloaded; a failed reload keeps the previous map and is counted', async () => {
  const path = createTempFile(createTokenMap({ old: {} }));
  const home = dirname(createTempFile(`middleware:\n  token_map_file: ${JSON.stringify(path)}`, 'caveman.yaml'));
  await using proxy = await startTestProxy(provider, { CAVEMAN_HOME: home });
  const getPrincipalName = (name) => fetchPrincipal(proxy, { headers: createBearerHeaders(`token-of-${name}`) });
  const getFailureCount = () => fetchMetric(proxy, 'caveman_identity_reload_failures_total');
  assert.equal(await getFailureCount(), 0);

  writeFileSync(path, createTokenMap({ new: {} }));
  await waitUntil(async () => (await getPrincipalName('new')) === 'new');
  assert.equal(await getPrincipalName('old'), 401);

  for (const corruptTokenMap of [
    () => writeFileSync(path, 'principals: ['),
    () => writeFileSync(path, ''),
    () => rmSync(path),
  ]) {
    const previousFailureCount = await getFailureCount();
    corruptTokenMap();
    process.emit('SIGHUP', 'SIGHUP');
    await waitUntil(async () => (await getFailureCount()) > previousFailureCount);
    assert.equal(await getPrincipalName('new'), 'new');
  }
});
