import assert from 'node:assert/strict';
import { once } from 'node:events';
import { get } from 'node:http';
import { after, test } from 'node:test';
import { createNoisyLog } from '../../test/support/conversation.ts';
import { loadSettings } from '../config/settings.ts';
import { createToolTurn, openPolicyHarness } from '../policy/compress-conversation.fixture.ts';
import { startDashboard } from './start-dashboard.ts';

const fixture = await openPolicyHarness();
await fixture.compressHistory(createToolTurn(createNoisyLog(1)));
await fixture.compressHistory(createToolTurn(createNoisyLog(2)), { owner: 'tenant' });
const settings = await loadSettings({ CAVEMAN_HOME: fixture.home, HOME: fixture.home });
const dashboard = await startDashboard(fixture.store, settings);
after(() => dashboard[Symbol.asyncDispose]().then(fixture[Symbol.asyncDispose]));

const extractToken = (url) => url.split('#token=')[1];
const fetchPath = (path, token = extractToken(dashboard.url), { headers, ...init } = {}) =>
  fetch(new URL(path, dashboard.url), { headers: { authorization: `Bearer ${token}`, ...headers }, ...init });

test('API routes require the token of this dashboard instance', async () => {
  await using other = await startDashboard(fixture.store, settings);
  assert.match(dashboard.url, /^http:\/\/127\.0\.0\.1:/);
  assert.equal((await (await fetchPath('/api/result?id=1')).json()).original, createNoisyLog(1));
  for (const token of ['', 'guess', extractToken(other.url)])
    assert.equal((await fetchPath('/api/result?id=1', token)).status, 401);
});

test('a one-time token works once, and only for /api/token', async () => {
  const oneTimeToken = extractToken(dashboard.createOneTimeUrl());
  assert.equal((await fetchPath('/api/result?id=1', oneTimeToken)).status, 401);
  assert.deepEqual(await (await fetchPath('/api/token', oneTimeToken)).json(), { token: extractToken(dashboard.url) });
  assert.equal((await fetchPath('/api/token', oneTimeToken)).status, 401);
});

test('cross-origin requests, other Host headers and non-GET methods are rejected', async () => {
  assert.equal(
    (await fetchPath('/api/overview', undefined, { headers: { origin: 'https://example.test' } })).status,
    403,
  );
  assert.equal((await fetchPath('/api/overview', undefined, { method: 'POST' })).status, 405);
  const [reply] = await once(get(dashboard.url, { headers: { host: 'example.test' } }), 'response');
  assert.equal(reply.resume().statusCode, 403);
  for (const path of ['/api/constructor', '/package.json']) assert.equal((await fetchPath(path)).status, 404);
});

test("a middleware scope's results are not shown", async () => {
  assert.equal((await fetchPath('/api/result?id=2')).status, 404);
  assert.deepEqual(
    (await (await fetchPath('/api/results?session=')).json()).results.map(({ id }) => id),
    [1],
  );
});

test('the page has a strict Content-Security-Policy', async () => {
  const policy = (await fetchPath('/', '')).headers.get('content-security-policy');
  assert.match(policy, /^default-src 'none'; script-src 'self';.*require-trusted-types-for 'script'/);
  assert.doesNotMatch(policy, /unsafe|http|\*/);
});

test('an unavailable or invalid port is reported', async () => {
  for (const port of [Number(new URL(dashboard.url).port), Number.NaN]) {
    await assert.rejects(startDashboard(fixture.store, settings, port), /Cannot listen on port/);
  }
});
