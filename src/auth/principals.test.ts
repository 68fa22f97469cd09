// Tests principal isolation, namespaces and quotas on the middleware routes.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createNoisyLog } from '../../test/support/conversation.ts';
import {
  createProtocolClient,
  createTestScope,
  createTestSegment,
  startRuntime,
} from '../../test/support/middleware-protocol.ts';
import {
  createBearerHeaders,
  createEncryptionKey,
  createTempFile,
  createTokenMap,
  SHARED_TOKEN,
  startReplica,
} from '../../test/support/team.ts';

const env = {
  CAVEMAN_AUTH_TOKEN: SHARED_TOKEN,
  CAVEMAN_MIDDLEWARE_DEADLINE_MS: '60000',
  CAVEMAN_MIDDLEWARE_TOKEN_MAP_FILE: createTempFile(
    createTokenMap({
      ann: { namespaces: ['shop*'] },
      bob: { namespaces: ['shop'] },
      slow: { namespaces: ['*'], quota: { requests_per_minute: 3 } },
      small: { namespaces: ['*'], quota: { rows: 2 } },
    }),
  ),
};
const createClientAs = ({ url }, name) =>
  createProtocolClient(url, createBearerHeaders(name === 'operator' ? SHARED_TOKEN : `token-of-${name}`));
const logSegments = [createTestSegment('log', createNoisyLog())];
const getRecoveryHandle = ({ body }) => body.replacements[0].recovery_handle;

test('a principal can access only its own sessions, even in a shared namespace', async () => {
  await using runtime = await startRuntime(env);
  const [ann, scope] = [await createClientAs(runtime, 'ann'), createTestScope()];
  assert.equal(ann.capabilities.trust_mode, 'resolver');
  const handle = getRecoveryHandle(await ann.optimize(scope, logSegments));
  for (const name of ['bob', 'operator']) {
    const otherClient = await createClientAs(runtime, name);
    assert.equal((await otherClient.call('retrieve', { scope, handle })).code, 'not_found');
    assert.equal((await otherClient.call('sessions/delete', { scope })).body.deleted.originals, 0);
  }
  const originalsResponse = await fetch(`${runtime.url}/caveman/v1/originals/${handle}`, {
    headers: createBearerHeaders(SHARED_TOKEN),
  });
  assert.equal(originalsResponse.status, 404);
  assert.equal((await ann.call('retrieve', { scope, handle })).body.text, createNoisyLog());
});

test('every route checks the namespace, and each request logs one audit line without content', async () => {
  await using replica = await startReplica(env);
  const [bob, unknownClient] = [await createClientAs(replica, 'bob'), await createClientAs(replica, 'stranger')];
  const handle = getRecoveryHandle(await bob.optimize(createTestScope(), logSegments));
  const scope = createTestScope({ namespace: 'shop-eu' });
  const bodies = {
    optimize: bob.request(scope, logSegments),
    retrieve: { scope, handle },
    receipts: { scope, logical_call_id: 'call', attempt_id: '1', event_kind: 'completed' },
    'sessions/delete': { scope },
  };
  for (const [route, body] of Object.entries(bodies))
    assert.equal((await bob.call(route, body)).code, 'forbidden_namespace');
  await unknownClient.call('capabilities', undefined, { headers: { origin: 'https://example.com' } });
  await replica.kill('SIGTERM');

  const auditLines = replica.lines.filter(({ msg }) => msg === 'audit');
  assert.deepEqual(
    auditLines.map(({ principal, route, namespace, status }) => [principal, route, namespace, status]),
    [
      ['bob', 'capabilities', undefined, 200],
      [null, 'capabilities', undefined, 401],
      ['bob', 'optimize', 'shop', 200],
      ...Object.keys(bodies).map((route) => ['bob', route, 'shop-eu', 403]),
      [null, 'capabilities', undefined, 403],
    ],
  );
  assert.doesNotMatch(JSON.stringify(replica.lines), /payment|token-of|cmw_/);
});

test('a quota limits only its own principal', async () => {
  await using runtime = await startRuntime(env);
  const [slow, small, ann] = await Promise.all(['slow', 'small', 'ann'].map((name) => createClientAs(runtime, name)));
  const collectErrorCodes = async (client) => {
    const errorCodes = [];
    for (const _ of [1, 2, 3]) errorCodes.push((await client.optimize(createTestScope(), logSegments)).code);
    return errorCodes;
  };
  assert.deepEqual(await collectErrorCodes(slow), [undefined, undefined, 'quota_exceeded']);
  assert.equal((await collectErrorCodes(small)).at(-1), 'quota_exceeded');
  assert.deepEqual(await collectErrorCodes(ann), [undefined, undefined, undefined]);
});

test('with only the shared token configured, the token is required and trust_mode is single_operator', async () => {
  await using runtime = await startRuntime({ CAVEMAN_AUTH_TOKEN: SHARED_TOKEN });
  assert.equal((await runtime.call('capabilities')).code, 'unauthorized');
  assert.equal((await createClientAs(runtime, 'operator')).capabilities.trust_mode, 'single_operator');
});

test("the encryption key encrypts a scope's text, and no credential is stored", async () => {
  const key = createEncryptionKey();
  await using runtime = await startRuntime({ ...env, CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY: key });
  const [ann, scope] = [await createClientAs(runtime, 'ann'), createTestScope()];
  const handle = getRecoveryHandle(await ann.optimize(scope, logSegments));
  assert.equal((await ann.call('retrieve', { scope, handle })).body.text, createNoisyLog());

  await using runtimeWithoutKey = await startRuntime({ ...env, CAVEMAN_HOME: runtime.home });
  assert.equal(
    (await (await createClientAs(runtimeWithoutKey, 'ann')).call('retrieve', { scope, handle })).code,
    'recovery_unavailable',
  );
  const files = Buffer.concat(readdirSync(runtime.home).map((name) => readFileSync(join(runtime.home, name))));
  for (const secret of ['payment', 'token-of-ann', SHARED_TOKEN, key]) assert.ok(!files.includes(secret), secret);
});
