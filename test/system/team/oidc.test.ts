import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { test } from 'node:test';
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { createCertificate, createServerCertificate } from '../../support/certificates.ts';
import { createAnthropicRequest } from '../../support/conversation.ts';
import { createProtocolClient, createTestScope, startRuntime } from '../../support/middleware-protocol.ts';
import { startMockAnthropic } from '../../support/mock-anthropic.ts';
import {
  createBearerHeaders,
  createTempFile,
  createTokenMap,
  fetchPrincipal,
  sendHttpRequest,
} from '../../support/team.ts';
import { createProxyEnv } from '../../support/test-proxy.ts';

const certificateAuthority = createCertificate('issuers');

async function createSigningKey(alg, kid = alg) {
  const { publicKey, privateKey } = await generateKeyPair(alg);
  return { alg, kid, privateKey, jwk: { ...(await exportJWK(publicKey)), kid } };
}
const [rsaKey, ecKey, es384Key] = await Promise.all(['RS256', 'ES256', 'ES384'].map((alg) => createSigningKey(alg)));

async function startIssuer() {
  const issuer = { keys: [rsaKey, ecKey, es384Key], status: 200, requestedPaths: [] };
  const server = createServer(createServerCertificate(certificateAuthority), ({ url }, response) => {
    issuer.requestedPaths.push(url);
    const body = url === '/keys' ? { keys: issuer.keys.map(({ jwk }) => jwk) } : { jwks_uri: issuer.jwksUri };
    response.writeHead(issuer.status).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `https://127.0.0.1:${server.address().port}/`;
  const claims = (extra) => ({ iss: url, aud: 'caveman', sub: 'ann', exp: Date.now() / 1000 + 300, ...extra });
  return Object.assign(issuer, {
    url,
    claims,
    jwksUri: `${url}keys`,
    sign: (extra, { alg, kid, privateKey } = rsaKey) =>
      new SignJWT(claims(extra)).setProtectedHeader({ alg, kid }).sign(privateKey),
    startRuntime: (env) =>
      startRuntime({
        CAVEMAN_MIDDLEWARE_OIDC_ISSUER: url,
        CAVEMAN_MIDDLEWARE_OIDC_AUDIENCE: 'caveman',
        CAVEMAN_CA_BUNDLE: certificateAuthority.certFile,
        ...env,
      }),
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  });
}

const fetchTokenPrincipal = async (runtime, token) =>
  fetchPrincipal(runtime, { headers: createBearerHeaders(await token) });

test('only an unexpired token with the configured issuer and audience authenticates a principal', async () => {
  using issuer = await startIssuer();
  await using runtime = await issuer.startRuntime();
  const now = Date.now() / 1000;
  for (const token of [issuer.sign(), issuer.sign({ aud: ['x', 'caveman'] }, ecKey), issuer.sign({ exp: now - 5 })]) {
    assert.equal(await fetchTokenPrincipal(runtime, token), `oidc:${issuer.url}#ann`);
  }
  const invalidClaims = [
    { exp: now - 90 },
    { exp: undefined },
    { nbf: now + 200 },
    { aud: 'x' },
    { iss: 'https://other.example' },
    { sub: '' },
  ];
  for (const token of [
    ...invalidClaims.map((claims) => issuer.sign(claims)),
    issuer.sign({}, es384Key),
    issuer.sign({}, await createSigningKey('RS256')),
    issuer.sign({}, { alg: 'HS256', kid: rsaKey.kid, privateKey: Buffer.from(JSON.stringify(rsaKey.jwk)) }),
    new UnsecuredJWT(issuer.claims()).encode(),
    'not.a.token',
  ]) {
    assert.equal(await fetchTokenPrincipal(runtime, token), 401);
  }
  assert.deepEqual(issuer.requestedPaths, ['/.well-known/openid-configuration', '/keys']);
});

test('the key set, algorithms, skew and claims follow their settings', async () => {
  using issuer = await startIssuer();
  const map = createTokenMap({
    [`oidc:${issuer.url}#ann@example.com`]: { namespaces: ['mapped'] },
    bob: { namespaces: ['*'] },
  });
  await using runtime = await issuer.startRuntime({
    CAVEMAN_MIDDLEWARE_OIDC_JWKS_URL: issuer.jwksUri,
    CAVEMAN_MIDDLEWARE_OIDC_ALGORITHMS: 'rs256',
    CAVEMAN_MIDDLEWARE_OIDC_CLOCK_SKEW_SECONDS: '0',
    CAVEMAN_MIDDLEWARE_OIDC_PRINCIPAL_CLAIM: 'email',
    CAVEMAN_MIDDLEWARE_OIDC_NAMESPACES_CLAIM: 'spaces',
    CAVEMAN_MIDDLEWARE_TOKEN_MAP_FILE: createTempFile(map),
  });
  const email = 'ann@example.com';
  for (const token of [
    issuer.sign(),
    issuer.sign({ email }, ecKey),
    issuer.sign({ email, exp: Date.now() / 1000 - 5 }),
  ]) {
    assert.equal(await fetchTokenPrincipal(runtime, token), 401);
  }
  async function listAllowedNamespaces(claims) {
    const client = await createProtocolClient(runtime.url, createBearerHeaders(await issuer.sign(claims)));
    const allowed = [];
    for (const namespace of ['mapped', 'shop-eu', 'bank']) {
      if ((await client.call('sessions/delete', { scope: createTestScope({ namespace }) })).status === 200)
        allowed.push(namespace);
    }
    return allowed;
  }
  assert.deepEqual(await listAllowedNamespaces({ email, spaces: ['shop-*'] }), ['mapped', 'shop-eu']);
  assert.deepEqual(await listAllowedNamespaces({ email: 'eve', spaces: 'bank shop-eu' }), ['shop-eu', 'bank']);
  assert.deepEqual(await listAllowedNamespaces({ email: 'bob' }), []);
  assert.deepEqual(issuer.requestedPaths, ['/keys']);
});

test('rotated keys are fetched, and cached keys stay valid for an hour of issuer outage', async (t) => {
  using issuer = await startIssuer();
  await using runtime = await issuer.startRuntime();
  const [name, nextKey] = [`oidc:${issuer.url}#ann`, await createSigningKey('ES256', 'next')];
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
  assert.equal(await fetchTokenPrincipal(runtime, issuer.sign()), name);

  issuer.keys = [nextKey];
  t.mock.timers.tick(31_000);
  assert.equal(await fetchTokenPrincipal(runtime, issuer.sign({}, nextKey)), name);
  assert.equal(await fetchTokenPrincipal(runtime, issuer.sign()), 401);

  issuer.status = 500;
  t.mock.timers.tick(30 * 60_000);
  assert.equal(await fetchTokenPrincipal(runtime, issuer.sign({}, nextKey)), name);
  t.mock.timers.tick(31 * 60_000);
  const { code, headers } = await runtime.call('capabilities', undefined, {
    headers: createBearerHeaders(await issuer.sign({}, nextKey)),
  });
  assert.deepEqual([code, headers.get('retry-after')], ['runtime_unavailable', '5']);
});

test('keys are never fetched over plain HTTP', async () => {
  using issuer = await startIssuer();
  issuer.jwksUri = issuer.jwksUri.replace('https:', 'http:');
  await using runtime = await issuer.startRuntime();
  const problem = once(runtime.services.events, 'warning');
  assert.equal(await fetchTokenPrincipal(runtime, issuer.sign()), 503);
  assert.match((await problem)[1], /no https:\/\/ jwks_uri/);
});

test("a subject with `providers: true` uses the provider routes, and only a provider's JWT is forwarded", async (context) => {
  using issuer = await startIssuer();
  const provider = await startMockAnthropic();
  context.after(provider.close);
  const map = createTokenMap({ [`oidc:${issuer.url}#ann`]: { providers: true } });
  await using runtime = await issuer.startRuntime(
    createProxyEnv(provider, {
      CAVEMAN_MIDDLEWARE_TOKEN_MAP_FILE: createTempFile(map),
      ANTHROPIC_API_KEY: 'sk-ant-the-servers',
    }),
  );
  async function fetchUpstreamCredential(headers) {
    const { status } = await sendHttpRequest(`${runtime.url}/v1/messages`, {
      body: createAnthropicRequest([]),
      headers,
    });
    const { authorization, 'x-api-key': apiKey } = provider.requests.at(-1).headers;
    return status === 200 ? (authorization ?? apiKey) : status;
  }
  const [valid, expired, foreign, unlisted] = await Promise.all(
    [{}, { exp: 1 }, { aud: 'provider' }, { sub: 'unlisted' }].map((claims) => issuer.sign(claims)),
  );
  for (const [headers, expected] of [
    [{ 'x-api-key': valid }, 'sk-ant-the-servers'],
    [{ 'x-cave-api-key': valid, ...createBearerHeaders(expired) }, 'sk-ant-the-servers'],
    [{ 'x-cave-api-key': valid, ...createBearerHeaders(foreign) }, `Bearer ${foreign}`],
    [createBearerHeaders(expired), 401],
    [createBearerHeaders(unlisted), 401],
  ])
    assert.equal(await fetchUpstreamCredential(headers), expected);
});
