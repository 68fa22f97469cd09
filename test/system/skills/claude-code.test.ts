import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { drivers } from '../../support/agent-drivers.ts';
import { createAgentWorkspace } from '../../support/real-agents.ts';

const ROOT = join(import.meta.dirname, '../../..');

/** Runs `setUp`, then the real agent with `prompt`, and returns its first request to the model. */
async function captureFirstRequest(setUp, prompt) {
  const workspace = createAgentWorkspace();
  await using agent = await drivers.claude(workspace);
  const runCommand = async (...commandLine) => {
    const { status, stdout, stderr } = await workspace.run(commandLine, agent.env);
    assert.equal(status, 0, stdout + stderr);
  };
  await setUp(runCommand, workspace);
  await runCommand('claude', ...agent.buildArgs(prompt));
  return JSON.stringify(agent.turns[0]);
}

test('Claude Code validates the marketplace, installs its plugin and loads the skills', async () => {
  const sent = await captureFirstRequest(async (runCommand, { tmp }) => {
    for (const directory of ['.claude-plugin', 'skills'])
      cpSync(join(ROOT, directory), join(tmp, 'clone', directory), { recursive: true });
    await runCommand('claude', 'plugin', 'validate', '--strict', ROOT);
    await runCommand('claude', 'plugin', 'marketplace', 'add', join(tmp, 'clone'));
    await runCommand('claude', 'plugin', 'install', 'caveman@caveman-ts');
  }, '/caveman:caveman ultra');
  for (const expected of [/Cut words, never facts/, /caveman-commit/, /caveman-review/]) assert.match(sent, expected);
});

test('Claude Code loads a skill that caveman installed', async () => {
  const sent = await captureFirstRequest(
    (runCommand) => runCommand('caveman', 'skills', 'install', 'caveman'),
    '/caveman lite',
  );
  assert.match(sent, /Cut words, never facts/);
});
