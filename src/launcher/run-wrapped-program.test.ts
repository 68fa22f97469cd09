import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import {
  createAnthropicRequest,
  createNoisyLog,
  createToolExchange,
  findHandle,
} from '../../test/support/conversation.ts';
import { getAnthropicToolResults, startMockAnthropic } from '../../test/support/mock-anthropic.ts';
import { createCleanEnv, getBinPath, runBin } from '../../test/support/run-bin.ts';
import { spawnProxy } from '../../test/support/spawn-proxy.ts';
import { startServer } from '../../test/support/start-server.ts';
import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { createProxyEnv, startTestProxy } from '../../test/support/test-proxy.ts';
import { extractOption } from '../agents/command-line-options.ts';
import { createWrappedEnvironment, restoreUserEnvironment } from '../agents/run-environment.ts';

/** Posts stdin as Anthropic's SDK would, and prints the status and the base URL. */
const CLIENT_SCRIPT = `
  const { ANTHROPIC_BASE_URL: base, ANTHROPIC_API_KEY: key = 'made-up', ANTHROPIC_CUSTOM_HEADERS: more } = process.env;
  const headers = [['x-api-key', key], ...(more ? [more.split(': ')] : [])];
  fetch(base + '/v1/messages', { method: 'POST', headers, body: fs.readFileSync(0) })
    .then((reply) => console.log(reply.status, base));`;

const createEnv = (extra) => createCleanEnv(createTempDirectory(), { CAVEMAN_LISTEN: '127.0.0.1:0', ...extra });

async function runClient(env, leadingArgs = []) {
  const input = JSON.stringify(createAnthropicRequest(createToolExchange(createNoisyLog())));
  const run = await runBin('caveman', ['run', ...leadingArgs, '--', process.execPath, '-e', CLIENT_SCRIPT], {
    env,
    input,
  });
  assert.match(run.stdout, /^200 /, run.stderr + run.stdout);
  return { ...run, url: new URL(run.stdout.slice(4)) };
}

const wasCompressed = (mock) =>
  findHandle([...getAnthropicToolResults(mock.requests.at(-1).json).values()][0]) !== undefined;

test("routes a program through a private proxy to the user's custom upstream, and stops the proxy on exit", async () => {
  await using customUpstream = await startMockAnthropic();
  const { stderr, url } = await runClient(
    createEnv({ ANTHROPIC_BASE_URL: customUpstream.url, CAVEMAN_AUTH_TOKEN: 'x'.repeat(40) }),
  );
  assert.ok(wasCompressed(customUpstream));
  assert.match(stderr, /^caveman: [^\n]*saved[^\n]*\n$/i);
  await assert.rejects(fetch(url));
});

test("reuses a running proxy, with each run's own mode and upstream", async () => {
  await using proxyUpstream = await startMockAnthropic();
  await using customUpstream = await startMockAnthropic();
  await using configuredUpstream = await startMockAnthropic();
  await using proxy = await startTestProxy(proxyUpstream);
  const sharedEnv = { CAVEMAN_HOME: proxy.home, CAVEMAN_LISTEN: new URL(proxy.url).host };
  const servedModes = [];
  proxy.services.events.on('request', ({ mode }) => servedModes.push(mode));
  const runs = await Promise.all([
    runClient(createEnv({ ...sharedEnv, ANTHROPIC_BASE_URL: customUpstream.url }), ['--off']),
    runClient(
      createEnv({ ...sharedEnv, ANTHROPIC_BASE_URL: proxy.url, CAVEMAN_ANTHROPIC_BASE_URL: configuredUpstream.url }),
    ),
  ]);
  assert.deepEqual(servedModes.sort(), ['compress', 'record']);
  assert.deepEqual(
    [proxyUpstream.requests.length, wasCompressed(customUpstream), wasCompressed(configuredUpstream)],
    [0, false, true],
  );
  assert.match(runs[1].stderr, /saved/i);
});

test('sends no API key to a foreign server on the configured port', async () => {
  const receivedKeys = [];
  await using foreignServer = await startServer((request, response) => {
    receivedKeys.push(request.headers['x-api-key']);
    response.end('{"version":"0.1.0","proof":"trust me"}');
  });
  await using customUpstream = await startMockAnthropic();
  await runClient(createEnv({ ANTHROPIC_BASE_URL: customUpstream.url, CAVEMAN_LISTEN: foreignServer.host }));
  assert.deepEqual(receivedKeys, [undefined]);
});

test('fails over immediately when a reused proxy dies, and sends no API key to the next owner of its port', async () => {
  await using provider = await startMockAnthropic();
  const sharedEnv = createProxyEnv(provider);
  await using firstProxy = await spawnProxy(sharedEnv);
  const { host, port } = new URL(firstProxy.url);
  const env = createEnv({ ...sharedEnv, CAVEMAN_LISTEN: host });
  const idleProgram = 'console.log(process.env.ANTHROPIC_BASE_URL); process.stdin.resume()';
  const child = spawn(process.execPath, [getBinPath('caveman'), 'run', '--', process.execPath, '-e', idleProgram], {
    env,
  });
  const baseUrl = String((await once(child.stdout, 'data'))[0]).trim();
  const history = [];
  async function sendTurn() {
    history.push(...createToolExchange(createNoisyLog(history.length)));
    const request = http.request(`${baseUrl}/v1/messages`, {
      method: 'POST',
      agent: false,
      headers: { 'x-api-key': 'secret' },
    });
    const [reply] = await once(request.end(JSON.stringify(createAnthropicRequest(history))), 'response');
    assert.equal(reply.resume().statusCode, 200);
  }

  await sendTurn();
  await firstProxy.kill();
  await sendTurn();
  const keys = [];
  const foreignServer = http.createServer(({ headers }, response) =>
    response.end(String(keys.push(headers['x-api-key']))),
  );
  await once(foreignServer.listen(port, '127.0.0.1'), 'listening');
  await sendTurn();
  await once(foreignServer.close(), 'close');
  await using restarted = await startTestProxy(provider, { ...sharedEnv, CAVEMAN_LISTEN: host });
  await Promise.all([once(restarted.services.events, 'request'), sendTurn()]);

  child.stdin.end();
  assert.equal((await once(child, 'close'))[0], 0);
  assert.deepEqual([keys, provider.rejected], [[undefined], []]);
  assert.equal([...getAnthropicToolResults(provider.requests.at(-1).json).values()].filter(findHandle).length, 4);
});

test("a nested run connects directly to the user's custom upstream", async () => {
  await using customUpstream = await startMockAnthropic();
  const { stderr } = await runClient(createEnv({ ANTHROPIC_BASE_URL: customUpstream.url }), [
    '--',
    process.execPath,
    getBinPath('caveman'),
    'run',
  ]);
  assert.ok(wasCompressed(customUpstream));
  assert.match(stderr, /saved.*\ncaveman: No request/i);
});

test('passes requests through if the store is corrupt', async () => {
  await using customUpstream = await startMockAnthropic();
  const home = createTempDirectory();
  writeFileSync(join(home, 'caveman-ts.db'), 'not a database, but long enough to be taken for one');
  const { stderr, status } = await runClient(createEnv({ ANTHROPIC_BASE_URL: customUpstream.url, CAVEMAN_HOME: home }));
  assert.deepEqual([status, wasCompressed(customUpstream)], [0, false]);
  assert.match(stderr, /Move the damaged file away/);
});

test("uses the team proxy, except for an API key that belongs to the user's custom upstream", async () => {
  const token = 't'.repeat(40);
  await using provider = await startMockAnthropic();
  await using customUpstream = await startMockAnthropic();
  await using teamProxy = await startTestProxy(provider, {
    CAVEMAN_AUTH_TOKEN: token,
    ANTHROPIC_API_KEY: 'the-teams-key',
  });
  const login = { CAVE_GATEWAY_URL: teamProxy.url, CAVE_TOKEN: token };

  assert.match((await runClient(createEnv(login))).stderr, /went through http/);
  await runClient(createEnv({ ...login, ANTHROPIC_BASE_URL: customUpstream.url }));
  const keys = [provider, customUpstream].map(({ requests }) => requests.map(({ headers }) => headers['x-api-key']));
  assert.deepEqual(keys, [['the-teams-key'], ['made-up']]);
  assert.match((await runBin('caveman', ['run', '--off', 'x'], { env: createEnv(login) })).stderr, /sets the mode/);
});

test('forwards arguments, the exit code and signals', async () => {
  const script = 'console.log(process.argv.slice(1).join()); process.exitCode = 7';
  const run = await runBin('caveman', ['run', process.execPath, '-e', script, '--', '--off', '-h'], {
    env: createEnv(),
  });
  assert.deepEqual([run.stdout, run.status], ['--off,-h\n', 7]);

  for (const signal of ['SIGTERM', 'SIGINT']) {
    const idleProgram = [process.execPath, '-e', 'console.log(process.pid); setInterval(() => {}, 1000)'];
    const wrapper = spawn(process.execPath, [getBinPath('caveman'), 'run', ...idleProgram], { env: createEnv() });
    const [pid] = await once(wrapper.stdout, 'data');
    wrapper.kill(signal);
    assert.deepEqual(await once(wrapper, 'close'), [null, signal]);
    assert.throws(() => process.kill(Number(pid), 0), { code: 'ESRCH' });
  }
});

test('reports a missing agent and an invalid base URL', async () => {
  const missing = await runBin('caveman', ['wrap', 'claude'], { env: createEnv({ PATH: '' }) });
  assert.equal(missing.status, 127);
  assert.match(missing.stderr, /npm install -g @anthropic-ai\/claude-code/);
  const bad = await runBin('caveman', ['run', 'x'], { env: createEnv({ OPENAI_BASE_URL: 'user:secret@host' }) });
  assert.match(bad.stderr, /^caveman: The base URL configured for openai is not a valid URL\. Start it with/);
});

test("excludes loopback from a corporate proxy, and restores the user's environment for a nested run", async () => {
  assert.match(
    createWrappedEnvironment({ HTTPS_PROXY: 'http://proxy', NO_PROXY: 'corp' }, {}).no_proxy,
    /^corp,127\.0\.0\.1/,
  );
  const variables = fc.dictionary(fc.constantFrom('A', 'B', 'HTTP_PROXY', 'NO_PROXY'), fc.string());
  await fc.assert(
    fc.property(variables, variables, (userEnv, overrides) => {
      assert.deepEqual(restoreUserEnvironment(createWrappedEnvironment(userEnv, overrides)), { ...userEnv });
    }),
    { seed: 1 },
  );
});

test('extracts an option in both syntaxes, and never after --', () => {
  assert.deepEqual(extractOption(['-c', 'a', 'x', '--config=b', '--', '-c', 'z'], '-c', '--config'), {
    values: ['a', 'b'],
    rest: ['x', '--', '-c', 'z'],
  });
});
