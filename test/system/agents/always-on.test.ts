// Plain agents after `caveman enable`, with no service manager: only their own hooks and MCP server keep the proxy up.
import assert from 'node:assert/strict';
import { cpSync, globSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { isPortOpen } from '../../../src/http/is-port-open.ts';
import { VERSION } from '../../../src/util/version.ts';
import { drivers } from '../../support/agent-drivers.ts';
import { trackDaemon } from '../../support/always-on.ts';
import { findHandle } from '../../support/conversation.ts';
import { startMockAnthropic } from '../../support/mock-anthropic.ts';
import { writeFiles } from '../../support/real-agents.ts';
import { runBin } from '../../support/run-bin.ts';
import { startServer } from '../../support/start-server.ts';
import { waitUntil } from '../../support/team.ts';
import { assertCompressed, createProjectWorkspace, LOG, runScript } from './end-to-end-scenario.ts';

const PACKAGE_ROOT = join(import.meta.dirname, '../../..');
const NEXT_VERSION = '99.0.0';
const PROBE_INTERVAL_MS = 400;

/** Installs the build as npm does, by replacing the directory. Each `version` has its own chunk names. */
function installPackage(directory, version) {
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(join(directory, 'dist'), { recursive: true });
  const renameChunks = (text) => text.replace(/\b([A-Z\d]{8})\.js\b/g, `$1-${version}.js`);
  for (const name of globSync('*', { cwd: join(PACKAGE_ROOT, 'dist'), exclude: ['*.map', 'types'] })) {
    const [source, target] = [join(PACKAGE_ROOT, 'dist', name), join(directory, 'dist', renameChunks(name))];
    if (name.endsWith('.js'))
      writeFileSync(target, renameChunks(readFileSync(source, 'utf8')).replaceAll(`"${VERSION}"`, `"${version}"`));
    else cpSync(source, target, { recursive: true });
  }
  cpSync(join(PACKAGE_ROOT, 'package.json'), join(directory, 'package.json'));
  symlinkSync(join(PACKAGE_ROOT, 'node_modules'), join(directory, 'node_modules'));
}

/** Starts a driver whose mock is the user's own gateway, configured where `enable` looks for it. */
async function startAgent(name, workspace) {
  const agent = await drivers[name](workspace, { webSocket: true });
  const { buildArgs, mock } = agent;
  if (name === 'gemini') writeFiles(workspace.home, { '.gemini/.env': `GOOGLE_GEMINI_BASE_URL=${mock.url}\n` });
  delete agent.env.GOOGLE_GEMINI_BASE_URL;
  if (name !== 'codex') return agent;
  const configPath = join(workspace.home, '.codex/config.toml');
  writeFileSync(configPath, `openai_base_url = "${mock.url}/v1"\n${readFileSync(configPath, 'utf8')}`);
  return Object.assign(agent, { buildArgs: (...args) => buildArgs(...args).toSpliced(1, 2) });
}

async function enableAgent(name, workspace, agent, command = ['caveman']) {
  const { status, stderr } = await workspace.run([...command, 'enable', name, '--no-service'], agent.env);
  assert.equal(status, 0, stderr);
}

for (const name of Object.keys(drivers)) {
  test(`plain ${name} avoids a foreign port, and keeps its history across a reboot, a SIGKILL, an upgrade and a wrap`, async () => {
    const workspace = createProjectWorkspace();
    await using agent = await startAgent(name, workspace);
    await using daemon = trackDaemon(workspace);
    const packageDirectory = join(workspace.tmp, 'the package');
    const caveman = [process.execPath, join(packageDirectory, 'dist/caveman.js')];
    installPackage(packageDirectory, VERSION);
    await enableAgent(name, workspace, agent, caveman);
    async function runAgent(command, steps, options) {
      agent.setScript([...steps, { say: 'Finished.' }]);
      const run = await workspace.run([...command, ...agent.buildArgs('Go', options)], agent.env);
      assert.match(run.stdout, /Finished\./, run.stderr);
      assert.deepEqual(agent.mock.rejected, []);
      return run;
    }

    // Another program has the port. It gets no prompt, and `enable` chooses a new port.
    await daemon.kill();
    const receivedBodies = [];
    await using foreign = await startServer((_request, response, body) => {
      if (body.length > 0) receivedBodies.push(body.length);
      response.writeHead(400).end();
    });
    await foreign.close();
    foreign.server.listen(daemon.getAddress());
    await workspace.run([name, ...agent.buildArgs('Go')], agent.env);
    assert.deepEqual(receivedBodies, []);
    await enableAgent(name, workspace, agent, caveman);

    // After a reboot, no process of caveman's exists.
    await daemon.kill();
    const firstRun = await runAgent(
      [name],
      [{ shell: 'node serve.js' }, (results) => ({ retrieve: findHandle(results[0]) ?? 'none' })],
    );
    assert.doesNotMatch(
      firstRun.stdout + firstRun.stderr,
      /refused\b(?! by ledger)|reconnecting|retrying|failed to connect/i,
    );
    const [compressed, retrieved] = agent.results;
    assertCompressed(compressed);
    assert.ok(retrieved.includes(LOG));
    assert.ok(await daemon.getInfo(), 'the proxy outlives the session that started it');

    // The proxy is killed while a tool runs. The session's MCP server restarts it.
    const createKillStep = async () => ({ shell: `kill -9 ${(await daemon.getInfo()).pid}` });
    // Then the package is replaced during a response. The old process finishes it, and the port never closes.
    async function upgradePackage() {
      installPackage(packageDirectory, NEXT_VERSION);
      await waitUntil(async () => {
        assert.ok(await isPortOpen(daemon.getAddress()));
        return (await daemon.getInfo())?.version === NEXT_VERSION;
      });
      return { retrieve: findHandle(compressed) };
    }
    await runAgent([name], [createKillStep, { shell: 'node serve.js again' }, upgradePackage], { resume: true });
    assertCompressed(agent.results.at(-2));
    assert.ok(agent.results.at(-1).includes(LOG));

    await runAgent([...caveman, name], [], { resume: true });
    assert.equal(agent.results[0], compressed);
    assert.match(
      (await workspace.run([...caveman, 'status'], agent.env)).stdout,
      new RegExp(`^${name} +a plain start goes through the proxy`, 'm'),
    );

    assert.equal((await workspace.run([...caveman, 'disable'], agent.env)).status, 0);
    // Each probe is a connection, which postpones the exit of a disabled proxy.
    await waitUntil(() => sleep(PROBE_INTERVAL_MS).then(async () => !(await isPortOpen(daemon.getAddress()))));
    await runAgent([name], [{ shell: 'node serve.js' }]);
    assert.ok(agent.results[0].includes(LOG));
  });
}

test('Claude Code starts the proxy without its MCP server, or without its hooks, and feeds the status line', async () => {
  const workspace = createProjectWorkspace();
  await using agent = await startAgent('claude', workspace);
  await using daemon = trackDaemon(workspace);
  await enableAgent('claude', workspace, agent);
  for (const option of ['--strict-mcp-config', '--settings={"disableAllHooks":true}']) {
    await daemon.kill();
    await runScript(
      workspace,
      { ...agent, env: { ...agent.env, CLAUDE_CODE_MAX_RETRIES: '0' } },
      ['claude', option],
      [{ shell: 'node serve.js' }],
    );
  }
  assertCompressed(agent.results[0]);
  const input = JSON.stringify({ session_id: agent.mock.requests.at(-1).headers['x-claude-code-session-id'] });
  const { stdout } = await runBin('caveman', ['statusline'], { env: workspace.env, input });
  assert.match(stdout, /^caveman saved [1-9][\d.]*% of input.* \(estimated\)\n$/);
});

test('a session that is running when its agent is disabled keeps its proxy', async () => {
  const workspace = createProjectWorkspace();
  await using agent = await startAgent('claude', workspace);
  await using _daemon = trackDaemon(workspace);
  await enableAgent('claude', workspace, agent);
  const disableAgent = () => workspace.run(['caveman', 'disable']).then(() => ({ shell: 'sleep 3' }));
  await runScript(
    workspace,
    { ...agent, env: { ...agent.env, CLAUDE_CODE_MAX_RETRIES: '0' } },
    ['claude'],
    [{ shell: 'node serve.js' }, disableAgent],
  );
  assertCompressed(agent.results[0]);
});

test('an API key for another host is not sent to the chained gateway, and a wrap reaches that host', async () => {
  const workspace = createProjectWorkspace();
  await using agent = await startAgent('claude', workspace);
  await using _daemon = trackDaemon(workspace);
  await using otherGateway = await startMockAnthropic();
  await enableAgent('claude', workspace, agent);
  const env = { ...agent.env, ANTHROPIC_BASE_URL: otherGateway.url, ANTHROPIC_API_KEY: 'other-key' };
  const { stdout, stderr } = await workspace.run(['claude', '-p', 'Go'], env);
  assert.match(stdout + stderr, /ANTHROPIC_BASE_URL in your environment differs/);
  const unsetRun = await workspace.run(['claude', '-p', 'Go'], { ...env, ANTHROPIC_BASE_URL: undefined });
  assert.match(unsetRun.stdout + unsetRun.stderr, /ANTHROPIC_BASE_URL in your environment differs/);
  assert.equal((await workspace.run(['caveman', 'claude', '-p', 'Go'], env)).status, 0);
  assert.equal(otherGateway.requests.at(-1).headers['x-api-key'], 'other-key');
  assert.deepEqual(
    agent.mock.requests.filter(({ headers }) => headers['x-api-key']),
    [],
  );
});

test('OpenCode blocks a prompt whose ANTHROPIC_BASE_URL its enabled settings would override', async () => {
  const workspace = createProjectWorkspace();
  await using agent = await startAgent('opencode', workspace);
  await using _daemon = trackDaemon(workspace);
  writeFiles(workspace.home, { '.config/opencode/opencode.json': {} });
  await enableAgent('opencode', workspace, { env: { ...agent.env, ANTHROPIC_BASE_URL: `${agent.mock.url}/first` } });
  const { stdout, stderr } = await workspace.run(['opencode', ...agent.buildArgs('Go')], {
    ...agent.env,
    ANTHROPIC_BASE_URL: `${agent.mock.url}/second`,
  });
  assert.match(stdout + stderr, /ANTHROPIC_BASE_URL in your environment differs/);
  assert.deepEqual(
    agent.mock.requests.filter(({ headers }) => headers['x-api-key']),
    [],
  );
});
