import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { drivers } from '../../support/agent-drivers.ts';
import { findHandle } from '../../support/conversation.ts';
import { getBinPath } from '../../support/run-bin.ts';
import { assertCompressed, createProjectWorkspace, LOG, runScript, SOURCE } from './end-to-end-scenario.ts';

const SHRINK_COMMAND = `node "${getBinPath('caveman')}" shrink -- node serve.js`;

for (const [name, shell] of Object.entries({
  claude: 'node serve.js',
  opencode: 'node serve.js',
  codex: SHRINK_COMMAND,
  gemini: SHRINK_COMMAND,
})) {
  test(`after setup, unwrapped ${name} receives compressed output from ${shell === SHRINK_COMMAND ? 'shrink' : 'the hook'} and retrieves the original`, async () => {
    const workspace = createProjectWorkspace();
    await using agent = await drivers[name](workspace);
    assert.equal((await workspace.run(['caveman', 'setup', name])).status, 0);
    await runScript(
      workspace,
      agent,
      [name],
      [{ shell }, { shell: 'cat total.ts' }, (results) => ({ retrieve: findHandle(results[0]) ?? 'none' })],
    );
    assertCompressed(agent.results[0]);
    assert.ok(agent.results[1].includes(SOURCE));
    assert.ok(agent.results[2].includes(LOG), agent.results[2]);
  });
}

test("the hook does not bypass Claude Code's permission checks, and --off disables compression", async () => {
  const workspace = createProjectWorkspace();
  await using agent = await drivers.claude(workspace);
  await workspace.run(['caveman', 'setup', 'claude']);
  const promptingAgent = { ...agent, buildArgs: (prompt) => ['-p', prompt, '--permission-mode', 'default'] };
  await runScript(workspace, promptingAgent, ['claude'], [{ shell: 'node serve.js > served' }]);
  assert.ok(!existsSync(join(workspace.repo, 'served')));

  await runScript(workspace, agent, ['caveman', 'claude', '--off'], [{ shell: 'node serve.js' }]);
  assert.ok(agent.results[0].includes(LOG));
  assert.equal(agent.turns.at(-1).tools.filter(({ name }) => name.includes('caveman')).length, 1);
});
