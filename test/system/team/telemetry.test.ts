import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { createAnthropicRequest, createNoisyLog, createToolExchange } from '../../support/conversation.ts';
import { startMockAnthropic } from '../../support/mock-anthropic.ts';
import { getBinPath, runBin } from '../../support/run-bin.ts';
import { startServer } from '../../support/start-server.ts';
import { createTempFile, createUserEnv, waitUntil } from '../../support/team.ts';
import { runOnTerminal } from '../../support/terminal.ts';
import { startTestProxy } from '../../support/test-proxy.ts';

const DISCLOSURE = /usage events go to .* `caveman telemetry off`/;
const COMMAND = ['token', 'new', 'hunter2'];

/** Creates a user environment whose telemetry events go to a recording mock receiver. */
async function startUser({ config, shouldRespond = true } = {}) {
  const received = [];
  const receiver = await startServer(({ headers }, response, body) => {
    received.push({ headers, event: JSON.parse(body) });
    if (shouldRespond) response.end();
  });
  const env = createUserEnv({ CAVEMAN_TELEMETRY_URL: receiver.url });
  const path = join(env.HOME, '.caveman-cloud', 'config.json');
  if (config) {
    mkdirSync(dirname(path));
    writeFileSync(path, typeof config === 'string' ? config : JSON.stringify(config));
  }
  const runPiped = (args, extra) => runBin('caveman', args, { env: { ...env, ...extra } });
  let consumedCount = 0;
  const waitForEvent = () => waitUntil(() => received[consumedCount]).then(({ event }) => ++consumedCount && event);
  return {
    env,
    path,
    received,
    runPiped,
    waitForEvent,
    runInteractive: (args, extra) => runOnTerminal(args, { ...env, ...extra }),
    readConfig: () => (existsSync(path) ? JSON.parse(readFileSync(path)) : undefined),
    /** Sends a sentinel event. Any event from an earlier command would have been sent before it. */
    async assertNothingSent() {
      await runPiped(['logout'], { CAVEMAN_TELEMETRY: '1' });
      assert.equal((await waitForEvent()).command, 'logout');
      assert.equal(received.length, consumedCount);
    },
    [Symbol.asyncDispose]: receiver.close,
  };
}

test('nothing is saved or sent with no destination, with no terminal, or in CI', async () => {
  await using user = await startUser();
  assert.doesNotMatch(
    (await user.runInteractive(COMMAND, { CAVEMAN_TELEMETRY_URL: '', CAVEMAN_TELEMETRY: '1' })).screen,
    DISCLOSURE,
  );
  assert.doesNotMatch((await user.runInteractive(COMMAND, { CI: 'true' })).screen, DISCLOSURE);
  assert.equal((await user.runPiped(COMMAND)).stderr, '');
  await user.assertNothingSent();
  assert.equal(user.readConfig(), undefined);
});

test('the first interactive command discloses once, and events then hold only the listed fields', async () => {
  await using user = await startUser({ config: '\ufeff{"baseURL": "kept"}\r\n' });
  assert.match((await user.runInteractive(COMMAND)).screen, DISCLOSURE);
  const { baseURL, telemetry } = user.readConfig();
  assert.equal(baseURL, 'kept');
  const { timestamp, duration_ms, cli_version, timezone, locale, ...rest } = await user.waitForEvent();
  assert.ok(Date.parse(timestamp) && duration_ms >= 0 && cli_version && timezone && locale);
  assert.deepEqual(rest, {
    ...{ event: 'command', command: 'token', subcommand: 'new', outcome: 'ok', install_id: telemetry.installId },
    ...{ os: process.platform, arch: process.arch, node_major: Number.parseInt(process.versions.node, 10) },
    ...{ account_state: 'signed_out', install_method: 'source' },
  });
  assert.deepEqual(Object.keys(user.received[0].headers).sort(), [
    'connection',
    'content-length',
    'content-type',
    'host',
  ]);

  assert.doesNotMatch((await user.runInteractive(['retrieve', 'hunter2'])).screen, DISCLOSURE);
  assert.partialDeepStrictEqual(await user.waitForEvent(), {
    outcome: 'error',
    error_class: 'user',
    install_id: telemetry.installId,
  });
  await user.runPiped(COMMAND);
  assert.equal((await user.waitForEvent()).install_id, telemetry.installId);
  assert.doesNotMatch(JSON.stringify(user.received), /hunter2/);
});

test('a newer disclosure version is shown again, and an existing opt-out is never modified', async () => {
  const installId = crypto.randomUUID();
  await using outdatedUser = await startUser({ config: { telemetry: { enabled: true, installId, disclosure: 0 } } });
  assert.match((await outdatedUser.runInteractive(COMMAND)).screen, DISCLOSURE);
  assert.deepEqual(outdatedUser.readConfig().telemetry, { enabled: true, installId, disclosure: 1 });
  await outdatedUser.waitForEvent();

  for (const config of ['{"telemetry": {"enabled": false, "promptVersion": 0}}', '{"telemetry": false}', '{"telem']) {
    await using user = await startUser({ config });
    assert.doesNotMatch((await user.runInteractive(COMMAND)).screen, DISCLOSURE);
    await user.assertNothingSent();
    assert.equal(readFileSync(user.path, 'utf8'), config);
  }
});

test('`telemetry off` and an opt-out variable in an interactive command persist, and print the discarded ID once', async () => {
  await using user = await startUser();
  const runTelemetryJson = async (action) => JSON.parse((await user.runPiped(['telemetry', action, '--json'])).stdout);
  const { install_id } = await runTelemetryJson('on');
  assert.equal((await runTelemetryJson('status')).install_id, install_id);
  assert.equal((await runTelemetryJson('off')).discarded_anonymous_id, install_id);
  assert.equal((await runTelemetryJson('off')).discarded_anonymous_id, undefined);

  for (const optOut of [{ DO_NOT_TRACK: '1' }, { CAVEMAN_TELEMETRY: '0', CAVEMAN_TELEMETRY_URL: '' }]) {
    const renewed = (await runTelemetryJson('on')).install_id;
    assert.notEqual(renewed, install_id);
    await user.runPiped(COMMAND, optOut);
    assert.equal(user.readConfig().telemetry.enabled, true);
    assert.match((await user.runInteractive(COMMAND, optOut)).screen, new RegExp(`discarded_anonymous_id: ${renewed}`));
    assert.deepEqual(user.readConfig().telemetry, { enabled: false });
  }
  await user.runInteractive(COMMAND);
  await user.assertNothingSent();
});

test('an unresponsive or invalid receiver does not block or fail a command', async () => {
  await using user = await startUser({ shouldRespond: false });
  assert.equal((await user.runPiped(COMMAND, { CAVEMAN_TELEMETRY: '1' })).status, 0);
  assert.equal((await user.waitForEvent()).command, 'token');
  const { status, stderr } = await user.runPiped(COMMAND, {
    CAVEMAN_TELEMETRY: '1',
    CAVEMAN_TELEMETRY_URL: 'nonsense',
  });
  assert.deepEqual([status, stderr], [0, '']);
});

test('tokens are reported as deltas, and the first event only sets the baseline', async () => {
  await using user = await startUser();
  await using provider = await startMockAnthropic();
  await using proxy = await startTestProxy(provider, { CAVEMAN_HOME: join(user.env.HOME, '.caveman') });
  async function getEventAfterRequests(requestCount) {
    for (let n = 0; n < requestCount; n++)
      await (await proxy.post(createAnthropicRequest(createToolExchange(createNoisyLog())))).text();
    await proxy.services.store.writeQueue.flush();
    await user.runPiped(COMMAND);
    return user.waitForEvent();
  }
  await user.runPiped(['telemetry', 'on']);
  assert.equal((await getEventAfterRequests(3)).tokens_processed, undefined);
  const [one, two, none] = [
    await getEventAfterRequests(1),
    await getEventAfterRequests(2),
    await getEventAfterRequests(0),
  ];
  assert.partialDeepStrictEqual(one, {
    measurement_basis: 'inferred',
    requests: 1,
    eligible_requests: 1,
    cache_bust_requests: 0,
  });
  assert.ok(one.tokens_saved > 1000 && one.tokens_saved < one.tokens_processed);
  assert.deepEqual([two.tokens_processed, none.tokens_processed], [2 * one.tokens_processed, 0]);
});

test('an MCP call is reported without its arguments', async () => {
  await using user = await startUser();
  await user.runPiped(['telemetry', 'on']);
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [getBinPath('caveman'), 'mcp'], env: user.env }),
  );
  await client.callTool({ name: 'caveman_retrieve', arguments: { handle: 'hunter2' } });
  const event = await user.waitForEvent().finally(() => client.close());
  assert.partialDeepStrictEqual(event, { event: 'mcp_tool', tool: 'caveman_retrieve', outcome: 'error' });
  assert.doesNotMatch(JSON.stringify(event), /hunter2/);
});

test('launching an agent reports a session start, but none of its arguments', async () => {
  await using user = await startUser();
  await user.runPiped(['telemetry', 'on']);
  // The agent is not on this PATH, which does not affect the event.
  const PATH = user.env.HOME;
  for (const [args, agent, session_source] of [
    [['claude', '-c', 'hunter2'], 'claude', 'resumed'],
    [['wrap', 'codex', '-c', 'hunter2'], 'codex', 'new'],
  ]) {
    await user.runPiped(args, { PATH, CAVEMAN_LISTEN: '127.0.0.1:0' });
    const events = [await user.waitForEvent(), await user.waitForEvent()].sort((a, b) =>
      a.event.localeCompare(b.event),
    );
    assert.partialDeepStrictEqual(events, [
      { command: args[0], agent },
      { event: 'session_start', agent, session_source },
    ]);
  }
  assert.doesNotMatch(JSON.stringify(user.received), /hunter2/);
});

test('the command sends the event in-process when it cannot spawn the sender', async () => {
  await using user = await startUser();
  const preload = pathToFileURL(createTempFile("process.execPath += '-gone';", 'preload.mjs'));
  await user.runPiped(COMMAND, { CAVEMAN_TELEMETRY: '1', NODE_OPTIONS: `--import=${preload}` });
  assert.equal((await user.waitForEvent()).command, 'token');
});

test("a team's own proxy receives, exports and deletes events", async () => {
  await using provider = await startMockAnthropic();
  await using proxy = await startTestProxy(provider, { CAVEMAN_TELEMETRY_RECEIVER: '1' });
  const env = createUserEnv({ CAVEMAN_TELEMETRY_URL: `${proxy.url}/caveman/v1/telemetry` });
  const runCaveman = async (args, extra) => (await runBin('caveman', args, { env: { ...env, ...extra } })).stdout;
  const exportEvents = () => runCaveman(['telemetry', 'export'], { CAVEMAN_HOME: proxy.home });
  const { install_id } = JSON.parse(await runCaveman(['telemetry', 'on', '--json']));
  await runCaveman(COMMAND);
  assert.partialDeepStrictEqual(JSON.parse(await waitUntil(exportEvents)), {
    install_id,
    command: 'token',
    address: '127.0.0.1',
  });
  assert.match(await runCaveman(['telemetry', 'delete', install_id]), /deleted 1 /);
  assert.equal(await exportEvents(), '');
});
