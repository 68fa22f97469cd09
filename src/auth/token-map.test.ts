import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { computeSha256 } from '../../test/support/middleware-protocol.ts';
import { createPrincipal } from './principal.ts';
import { parseTokenMap } from './token-map.ts';

const TOKEN_HASH = computeSha256('token');
const parsePrincipals = (...principals) => parseTokenMap(JSON.stringify({ principals }), 'map.yaml');

test('parses namespaces and quota regardless of key case, line endings and scalar types', async () => {
  const source = `Principals:\r\n  -\r\n  - Name: search\r\n    namespaces: [search-*, 2027]\r\n    token_sha256: ${TOKEN_HASH.toUpperCase()}\r\n    quota: {rows: 1_000, bytes: "5", requests_per_minute: }\r\n`;
  const principal = (await parseTokenMap(source, 'map.yaml')).principalsByTokenHash.get(TOKEN_HASH);
  assert.deepEqual(
    [principal.name, principal.quota],
    ['search', { rows: 1000, bytes: 5, requestsPerMinute: undefined }],
  );
  assert.deepEqual(['search-1', '2027', 'search', 'Search-1'].map(principal.canAccessNamespace), [
    true,
    true,
    false,
    false,
  ]);
});

test('a principal without a grant can access no namespace', () => {
  assert.equal(createPrincipal('mtls:dns:stranger', undefined).canAccessNamespace('any'), false);
});

test('namespace glob matching agrees with the equivalent regular expression', async () => {
  const createStringArbitrary = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 7 });
  const property = fc.property(
    createStringArbitrary('a', 'b', '.', '*'),
    createStringArbitrary('a', 'b', '.'),
    (glob, namespace) => {
      const pattern = new RegExp(`^${glob.split('*').map(RegExp.escape).join('.*')}$`);
      assert.equal(
        createPrincipal('name', { namespaces: [glob] }).canAccessNamespace(namespace),
        pattern.test(namespace),
      );
    },
  );
  await fc.assert(property, { seed: 8, numRuns: 3000 });
});

test('rejects reserved names and invalid entries without quoting their values', async () => {
  for (const [entries, message] of [
    [[{ name: 'oidc:https://id.example#ann', token_sha256: [TOKEN_HASH] }], /cannot have a token/],
    [[{ name: 'MTLS:dns:a', token_sha256: [TOKEN_HASH] }], /cannot have a token/],
    [[{ name: 'single_operator', token_sha256: [TOKEN_HASH] }], /shared token/],
    [[{ name: 'mtls:worker' }], /mtls:uri:URI/],
    [[{ namespaces: ['*'] }], /expected a name/],
    [[{ name: 'a', token_sha256: ['cave_hunter2'] }], /not the token/],
    [[{ name: 'a', quota: { request_per_minute: 1 } }], /other than rows, bytes, requests_per_minute/],
    [[{ name: 'a', quota: { rows: 0 } }], /1 or more/],
    [[{ name: 'a', quota: { bytes: '5 MB' } }], /non-negative integer/],
    [[{ name: 'a', namespaces: ['team-[ab]'] }], /with \* as a wildcard/],
    [[{ name: 'a' }, { name: 'a' }], /principal 2: duplicate name/],
    [['a', 'b'].map((name) => ({ name, token_sha256: [TOKEN_HASH] })), /duplicate token_sha256/],
  ]) {
    await assert.rejects(
      parsePrincipals(...entries),
      (error) => message.test(error.message) && !/hunter2/.test(error.message),
    );
  }
});
