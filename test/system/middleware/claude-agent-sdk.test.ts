// The docs' recipe for the Claude Agent SDK, with the real SDK and proxy. Only the model provider is mocked.
import assert from 'node:assert/strict';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { test } from 'node:test';
import { drivers } from '../../support/agent-drivers.ts';
import { createNoisyLog, findHandle } from '../../support/conversation.ts';
import { createAgentWorkspace, startListener } from '../../support/real-agents.ts';
import { getBinPath } from '../../support/run-bin.ts';
import { ROOT } from './packed-project.ts';

test('an agent that follows the recipe receives a compressed result and retrieves the original', async () => {
  const log = createNoisyLog(1, 300);
  const workspace = createAgentWorkspace({ 'payments.log': log });
  await using agent = await drivers.claude(workspace);
  agent.setScript([{ shell: 'cat payments.log' }, (results) => ({ retrieve: findHandle(results.at(-1)) })]);
  await using proxy = await startListener(workspace, {
    CAVEMAN_ANTHROPIC_BASE_URL: agent.mock.url,
    CAVE_SSRF_ALLOWLIST: agent.mock.host,
  });

  const [, recipe] = /## The Claude Agent SDK.*?```ts\n(.*?)```/s.exec(
    readFileSync(join(ROOT, 'docs/middleware.md'), 'utf8'),
  );
  writeFileSync(join(workspace.repo, 'agent.mts'), recipe.replace('http://127.0.0.1:8787', proxy.url));
  symlinkSync(join(ROOT, 'test/frameworks/node_modules'), join(workspace.repo, 'node_modules'));
  symlinkSync(getBinPath('caveman'), join(workspace.tmp, 'caveman'));
  const env = { ...agent.env, PATH: workspace.tmp + delimiter + workspace.env.PATH };
  const { stdout, stderr } = await workspace.run([process.execPath, 'agent.mts'], env);

  assert.equal(stdout, 'Done.\n', stderr);
  const [compressed, retrieved] = agent.results;
  assert.ok(compressed.length < log.length / 4 && compressed.includes('payment 1 failed'));
  assert.ok(retrieved.includes(log.trim()));
  assert.deepEqual(agent.mock.rejected, []);
});
