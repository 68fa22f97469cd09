import assert from 'node:assert/strict';
import { test } from 'node:test';
import { drivers } from '../../support/agent-drivers.ts';
import { getOpenAiToolResults, startMockOpenAi } from '../../support/mock-openai.ts';
import { writeFiles } from '../../support/real-agents.ts';
import { assertCompressed, createProjectWorkspace, runEndToEndScenario } from './end-to-end-scenario.ts';

test('OpenCode compresses, retrieves, edits, and resumes after the proxy is killed', () =>
  runEndToEndScenario('opencode', drivers.opencode));

test("a project's own OpenAI-compatible provider becomes the upstream", async () => {
  const workspace = createProjectWorkspace();
  await using agent = await drivers.opencode(workspace);
  const call = { type: 'tool_use', name: 'bash', input: { command: 'node serve.js', description: 'Serves' } };
  await using local = await startMockOpenAi((request) => [
    request.tools && getOpenAiToolResults(request).size === 0 ? call : { type: 'text', text: 'Done.' },
  ]);
  const provider = { npm: '@ai-sdk/openai-compatible', options: { baseURL: '{env:LOCAL_URL}' }, models: { small: {} } };
  writeFiles(workspace.repo, { 'opencode.jsonc': `// ours\n${JSON.stringify({ provider: { local: provider } })}` });

  const env = { ...agent.env, LOCAL_URL: `${local.url}/api/v4` };
  const run = await workspace.run(['caveman', 'opencode', 'run', '-m', 'local/small', 'Go'], env);
  assert.equal(run.status, 0, run.stderr);
  const { path, json } = local.requests.findLast((request) => request.json?.tools);
  assert.equal(path, '/api/v4/chat/completions');
  assertCompressed([...getOpenAiToolResults(json).values()][0]);
});
