import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { drivers } from '../../support/agent-drivers.ts';
import { createNoisyLog, findHandle } from '../../support/conversation.ts';
import { createAgentWorkspace } from '../../support/real-agents.ts';
import { runBin } from '../../support/run-bin.ts';
import { createTempFile, createUserEnv, SHARED_TOKEN, startReplica, waitUntil } from '../../support/team.ts';
import { runOnTerminal } from '../../support/terminal.ts';
import { createProxyEnv } from '../../support/test-proxy.ts';

const sharedTokenEnv = { CAVEMAN_AUTH_TOKEN: SHARED_TOKEN };

/** Starts a private D-Bus session bus whose only service is a real, unlocked keyring. */
function startKeyring(env) {
  const config = createTempFile(`<busconfig><listen>${env.DBUS_SESSION_BUS_ADDRESS}</listen>
    <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`);
  const bus = spawn('dbus-daemon', ['--config-file', config, '--print-address'], { env });
  const keyring = once(bus.stdout, 'data').then(() => {
    const options = { env: { ...env, XDG_RUNTIME_DIR: env.HOME }, stdio: ['pipe', 'ignore', 'ignore'] };
    const child = spawn('gnome-keyring-daemon', ['--foreground', '--unlock', '--components=secrets'], options);
    child.stdin.end('made-up-password');
    return child;
  });
  async function stop() {
    for (const child of [await keyring, bus]) if (child.kill('SIGKILL')) await once(child, 'exit');
  }
  return { stop, [Symbol.asyncDispose]: stop };
}

test('the token is stored in the keychain if one is available, and is deleted at logout', async () => {
  await using replica = await startReplica(sharedTokenEnv);
  const env = createUserEnv();
  await using keyring = startKeyring(env);
  const runCaveman = (args) => runBin('caveman', args, { env, input: SHARED_TOKEN });
  const logIn = async () => /keychain/.test((await runCaveman(['login', replica.url])).stdout);
  await waitUntil(logIn);
  const path = join(env.HOME, '.caveman', 'credentials');
  const saved = readFileSync(path, 'utf8');
  assert.ok(!saved.includes(SHARED_TOKEN));
  assert.equal((await runCaveman(['whoami'])).status, 0);

  assert.equal((await runCaveman(['logout'])).stderr, '');
  writeFileSync(path, saved);
  assert.match((await runCaveman(['whoami'])).stderr, /Failed to read the token .* from the keychain/);
  await keyring.stop();
  assert.match((await runCaveman(['logout'])).stderr, /did not delete the token/);
});

test('a typed token is not echoed, and Ctrl-C saves nothing', async () => {
  await using replica = await startReplica(sharedTokenEnv);
  const env = createUserEnv();
  assert.equal((await runOnTerminal(['login', replica.url], env, { 'Token: ': 'abc\x03' })).status, 1);
  assert.equal(existsSync(join(env.HOME, '.caveman', 'credentials')), false);
  const { screen } = await runOnTerminal(['login', replica.url], env, { 'Token: ': `${SHARED_TOKEN}\r` });
  assert.match(screen, /Logged in/);
  assert.ok(!screen.includes(SHARED_TOKEN));
});

test("Claude Code works and retrieves through the team's proxy, with a login and its own key", async () => {
  const workspace = createAgentWorkspace({ 'server.log': createNoisyLog(0, 300) });
  await using agent = await drivers.claude(workspace);
  await using replica = await startReplica(
    createProxyEnv(agent.mock, { ...sharedTokenEnv, ANTHROPIC_API_KEY: 'sk-ant-the-servers' }),
  );
  const user = createUserEnv({}, workspace.home);
  await runBin('caveman', ['login', replica.url], { env: user, input: SHARED_TOKEN });

  agent.setScript([{ shell: 'cat server.log' }, (results) => ({ retrieve: findHandle(results.at(-1)) })]);
  const { status, stderr } = await workspace.run(['caveman', 'claude', ...agent.buildArgs('Why did it fail?')], {
    ...agent.env,
    ANTHROPIC_BASE_URL: replica.url,
    DBUS_SESSION_BUS_ADDRESS: user.DBUS_SESSION_BUS_ADDRESS,
  });
  assert.equal(status, 0, stderr);
  assert.ok(agent.results[1].includes(createNoisyLog(0, 300)), agent.results[1]);
  const sent = agent.mock.requests.filter(({ json }) => json).map(({ headers }) => headers);
  assert.deepEqual(new Set(sent.map((headers) => headers['x-api-key'])), new Set([agent.env.ANTHROPIC_API_KEY]));
  assert.ok(!JSON.stringify(sent).includes(SHARED_TOKEN));
  await waitUntil(() => replica.lines.some(({ route, status }) => route === 'originals' && status === 200));
});
