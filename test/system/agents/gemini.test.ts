import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { drivers } from '../../support/agent-drivers.ts';
import { writeFiles } from '../../support/real-agents.ts';
import { assertCompressed, createProjectWorkspace, runEndToEndScenario, runScript } from './end-to-end-scenario.ts';

test('Gemini CLI compresses, retrieves, edits, and resumes after the proxy is killed', async () => {
  const { workspace, agent } = await runEndToEndScenario('gemini', drivers.gemini);
  assert.deepEqual(agent.turns.at(-1).systemInstruction, agent.turns[0].systemInstruction);
  assert.match((await workspace.run(['gemini', '--list-sessions'], agent.env)).stdout, /Available sessions.*\(1\)/);
  assert.deepEqual(readdirSync(join(workspace.home, '.caveman/caveman-ts.gemini')), []);
});

test('uses the API key and upstream from ~/.gemini/.env, and does not modify the settings', async () => {
  const workspace = createProjectWorkspace();
  await using agent = await drivers.gemini(workspace);
  const settings = '{\n  // mine\n  "privacy": { "usageStatisticsEnabled": false }\n}\n';
  const dotenv = `GEMINI_API_KEY=AIzaMadeUp\nGOOGLE_GEMINI_BASE_URL=${agent.mock.url}/corp\n`;
  writeFiles(workspace.home, { '.gemini/settings.json': settings, '.gemini/.env': dotenv });
  await runScript(workspace, { ...agent, env: agent.offlineEnv }, ['caveman', 'gemini'], [{ shell: 'node serve.js' }]);
  assertCompressed(agent.results[0]);
  assert.match(agent.mock.requests.at(-1).path, /^\/corp\/v1beta\/models/);
  assert.equal(readFileSync(join(workspace.home, '.gemini/settings.json'), 'utf8'), settings);
});

test("the user's instructions, skills, agents, commands and policies work in the overlay home", async () => {
  const workspace = createProjectWorkspace();
  await using agent = await drivers.gemini(workspace);
  const createMarkdown = (name) => `---\nname: ${name}\ndescription: Does it\n---\nDo it.\n`;
  writeFiles(workspace.home, {
    '.gemini/GEMINI.md': 'my-instructions',
    '.gemini/skills/my-skill/SKILL.md': createMarkdown('my-skill'),
    '.agents/skills/my-shared-skill/SKILL.md': createMarkdown('my-shared-skill'),
    '.gemini/agents/my-agent.md': createMarkdown('my-agent'),
    '.gemini/commands/mine.toml': 'prompt = "my-command"',
    '.gemini/policies/mine.toml':
      '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "touch"\ndecision = "deny"\npriority = 900\n',
    '.gemini/extensions/mine/gemini-extension.json': { name: 'mine', version: '1.0.0' },
    '.gemini/extensions/mine/GEMINI.md': 'my-extension',
  });
  const steps = [{ shell: 'touch forbidden' }];
  await runScript(workspace, { ...agent, buildArgs: () => agent.buildArgs('/mine') }, ['caveman', 'gemini'], steps);
  const sent = JSON.stringify(agent.turns[0]);
  for (const name of ['instructions', 'skill', 'shared-skill', 'agent', 'command', 'extension']) {
    assert.ok(sent.includes(`my-${name}`), name);
  }
  assert.match(agent.results[0], /denied by policy/i);
});
