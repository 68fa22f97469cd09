import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after, test } from 'node:test';
import { startMockAnthropic } from '../../test/support/mock-anthropic.ts';
import { runBin } from '../../test/support/run-bin.ts';
import { startServer } from '../../test/support/start-server.ts';
import {
  createBearerHeaders,
  createTempFile,
  createTokenMap,
  createUserEnv,
  fetchPrincipal,
  SHARED_TOKEN,
} from '../../test/support/team.ts';
import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { startTestProxy } from '../../test/support/test-proxy.ts';
import { loadSettings } from '../config/settings.ts';
import { saveOriginal } from '../store/originals.ts';
import { logIn } from './log-in.ts';
import { findTeamProxy } from './team-proxy.ts';
import { fetchTeamOriginal } from './team-proxy-api.ts';

const HANDLE = 'ccr_0123456789abcd';
const provider = await startMockAnthropic();
const proxy = await startTestProxy(provider, {
  CAVEMAN_AUTH_TOKEN: SHARED_TOKEN,
  CAVEMAN_MIDDLEWARE_TOKEN_MAP_FILE: createTempFile(createTokenMap({ search: {} })),
});
await saveOriginal(proxy.services.store, '', { handle: HANDLE, text: 'one\r\ntwo\0', kind: 'copy' });
after(() => Promise.all([provider.close(), proxy.close()]));

const runCaveman = (env, args, input) => runBin('caveman', args, { env, input });
const getCredentialsPath = (env) => join(env.HOME, '.caveman', 'credentials');

test('logs in, retrieves an original from the team proxy, and logs out', async () => {
  const env = createUserEnv();
  const login = await runCaveman(env, ['login', `${proxy.url}/`, '--json'], `\ufeff${SHARED_TOKEN}\r\n`);
  assert.partialDeepStrictEqual(JSON.parse(login.stdout), { url: proxy.url, principal: 'single_operator' });
  assert.equal(statSync(getCredentialsPath(env)).mode & 0o777, 0o600);
  const whoami = await runCaveman(env, ['whoami']);
  assert.ok(whoami.stdout.includes(proxy.url) && !whoami.stdout.includes(SHARED_TOKEN));
  const status = await runCaveman({ ...env, CAVEMAN_LISTEN: '127.0.0.1:0' }, ['status']);
  assert.ok(status.stdout.includes(`agents go through ${proxy.url}`), status.stdout);
  assert.equal((await runCaveman(env, ['retrieve', HANDLE])).stdout, 'one\r\ntwo\0');
  assert.match((await runCaveman(env, ['retrieve', `${HANDLE}0`])).stderr, /Do not retry/);

  const homeEnv = { CAVEMAN_HOME: dirname(getCredentialsPath(env)) };
  assert.deepEqual(await findTeamProxy({ ...homeEnv, CAVE_TOKEN: 'other' }), { url: proxy.url, token: 'other' });
  await assert.rejects(findTeamProxy({ ...homeEnv, CAVE_GATEWAY_URL: 'https://other.example' }), /no token for/);

  assert.match((await runCaveman(env, ['logout'])).stdout, /Logged out/);
  assert.equal(existsSync(getCredentialsPath(env)), false);
  assert.equal((await runCaveman(env, ['whoami'])).status, 1);
});

test('CAVE_GATEWAY_URL and CAVE_TOKEN work without a login and are never stored', async () => {
  const env = createUserEnv({ CAVE_GATEWAY_URL: proxy.url, CAVE_TOKEN: SHARED_TOKEN });
  assert.equal(JSON.parse((await runCaveman(env, ['whoami', '--json'])).stdout).token_from, 'CAVE_TOKEN');
  assert.match((await runCaveman(env, ['login', proxy.url])).stderr, /No token was given/);
  assert.equal(existsSync(getCredentialsPath(env)), false);
  assert.equal(await findTeamProxy({ CAVEMAN_HOME: createTempDirectory(), CAVE_TOKEN: SHARED_TOKEN }), undefined);
});

test('an invalid login is rejected with its cause, and nothing is saved', async () => {
  const settings = await loadSettings({ CAVEMAN_HOME: createTempDirectory() });
  for (const [url, token, expectedMessage] of [
    [proxy.url, 'wrong', /rejected the token/],
    [proxy.url, 'token-of-search', /not authorized for the provider routes/],
    [proxy.url, 'two words', /without whitespace/],
    [provider.url, SHARED_TOKEN, /not a caveman team proxy/],
    ['http://caveman.example', '', /unencrypted/],
    ['https://user:secret@caveman.example', '', /without credentials/],
  ]) {
    await assert.rejects(
      logIn(settings, url, async () => token),
      expectedMessage,
    );
  }
  assert.equal(await findTeamProxy(settings.env), undefined);
});

test("another program's credentials file is neither overwritten nor deleted", async () => {
  const env = createUserEnv();
  mkdirSync(dirname(getCredentialsPath(env)));
  writeFileSync(getCredentialsPath(env), 'theirs');
  assert.match((await runCaveman(env, ['login', proxy.url], SHARED_TOKEN)).stderr, /belongs to another program/);
  await runCaveman(env, ['logout']);
  assert.equal(readFileSync(getCredentialsPath(env), 'utf8'), 'theirs');
});

test('a 5xx response is retried, and a proxy failure is never reported as a missing original', async () => {
  const statuses = [502, 200, 404, 503, 503, 503];
  await using flakyServer = await startServer((_request, response) =>
    response.writeHead(statuses.shift()).end('{"text":"found"}'),
  );
  const settings = await loadSettings({ CAVEMAN_HOME: createTempDirectory() });
  const fetchFromFlakyServer = () => fetchTeamOriginal({ url: flakyServer.url, token: SHARED_TOKEN }, settings, HANDLE);
  assert.equal(await fetchFromFlakyServer(), 'found');
  await assert.rejects(fetchFromFlakyServer(), /returned HTTP 404 instead of the original/);
  await assert.rejects(fetchFromFlakyServer(), /is unavailable \(HTTP 503\)/);
});

test('the output of `token new` is a valid token map entry', async () => {
  const { stdout } = await runCaveman(createUserEnv(), ['token', 'new', 'billing', '--namespace', '*']);
  const tokenMapPath = createTempFile(`principals:\n${stdout.slice(stdout.indexOf('  - name'))}`);
  await using proxyWithTokenMap = await startTestProxy(provider, { CAVEMAN_MIDDLEWARE_TOKEN_MAP_FILE: tokenMapPath });
  assert.equal(
    await fetchPrincipal(proxyWithTokenMap, { headers: createBearerHeaders(/cave_\S{43}/.exec(stdout)[0]) }),
    'billing',
  );
  assert.match((await runCaveman(createUserEnv(), ['token', 'new', 'oidc:x'])).stderr, /cannot have a token/);
});
