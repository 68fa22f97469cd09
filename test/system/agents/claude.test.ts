import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { drivers } from '../../support/agent-drivers.ts';
import { RETRIEVE_TOOL } from '../../support/conversation.ts';
import { startListener, writeFiles } from '../../support/real-agents.ts';
import { assertCompressed, createProjectWorkspace, LOG, runEndToEndScenario } from './end-to-end-scenario.ts';

test('Claude Code compresses, retrieves, edits, and resumes after the proxy is killed', async () => {
  const { agent } = await runEndToEndScenario('claude', drivers.claude);
  const tools = agent.turns[0].tools.map(({ name }) => name);
  assert.deepEqual(
    tools.filter((name) => name.includes('caveman')),
    [RETRIEVE_TOOL],
  );
  assert.ok(tools.includes('ToolSearch'));
});

test("preserves the user's upstream, HTTPS proxy, --settings and login, and modifies no settings file", async () => {
  const workspace = createProjectWorkspace();
  await using agent = await drivers.claude(workspace);
  const settings = JSON.stringify({
    env: { ANTHROPIC_BASE_URL: `${agent.mock.url}/team`, HTTPS_PROXY: agent.mock.url, NO_PROXY: 'corp' },
  });
  writeFiles(workspace.home, { '.claude/settings.json': settings });
  const env = { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1', CLAUDE_CODE_OAUTH_TOKEN: 'sk-ant-oat01-made-up' };

  agent.setScript([{ shell: 'node serve.js' }, { shell: 'echo $GREETING' }]);
  const settingsArgs = ['--settings', '{"env":{"GREETING":"hello"}}'];
  const run = await workspace.run(['caveman', 'wrap', 'claude', ...settingsArgs, ...agent.buildArgs('Go')], env);
  assert.equal(run.status, 0, run.stderr);
  assertCompressed(agent.results[0]);
  assert.match(agent.results[1], /^hello/);
  const { url, headers } = agent.mock.requests.at(-1);
  assert.match(url, /^\/team\/v1\/messages/);
  assert.equal(headers.authorization, 'Bearer sk-ant-oat01-made-up');
  assert.equal(readFileSync(join(workspace.home, '.claude/settings.json'), 'utf8'), settings);
  assert.deepEqual(
    readdirSync(workspace.tmp).filter((name) => name.startsWith('caveman')),
    [],
  );
});

test('a session continues after its proxy is killed, and --off replays earlier replacements', async () => {
  const workspace = createProjectWorkspace();
  await using agent = await drivers.claude(workspace);
  await using listener = await startListener(workspace, agent.offlineEnv);
  const env = { ...agent.env, CAVEMAN_LISTEN: listener.host };
  const killListener = async () => {
    await listener.kill();
    return { say: 'This reply is lost.' };
  };

  agent.setScript([{ shell: 'node serve.js' }, killListener, { say: 'Still here.' }]);
  const run = await workspace.run(['caveman', 'claude', ...agent.buildArgs('Go')], env);
  assert.match(run.stdout, /Still here\./, run.stderr);

  agent.setScript([{ shell: 'node serve.js; echo' }]);
  await workspace.run(['caveman', 'claude', '--off', ...agent.buildArgs('Again', { resume: true })], agent.env);
  assert.deepEqual(agent.mock.rejected, []);
  assertCompressed(agent.results[0]);
  assert.ok(agent.results[1].includes(LOG));
});
