import assert from 'node:assert/strict';
import { test } from 'node:test';
import { drivers } from '../../support/agent-drivers.ts';
import { createAgentWorkspace } from '../../support/real-agents.ts';
import { getBinPath } from '../../support/run-bin.ts';
import { assertAllProcessesExit } from './processes.ts';
import { origin } from './site.ts';

test('Claude Code finds a row and clicks its button over MCP, and no browser process remains', async () => {
  const workspace = createAgentWorkspace();
  await using agent = await drivers.claude(workspace);
  const env = { ...agent.env, CAVEMAN_BROWSER_PERMISSIONS: 'read,act' };
  await workspace.run(
    ['claude', 'mcp', 'add', 'web', '--', process.execPath, getBinPath('caveman'), 'browse', 'mcp'],
    env,
  );
  agent.setScript([
    { server: 'web', tool: 'browser_open', input: { url: `${origin}/table`, query: 'ORD-1042' } },
    ([snapshot]) => ({ server: 'web', tool: 'browser_click', input: { ref: /button\d+/.exec(snapshot)?.[0] } }),
  ]);
  await workspace.run(['claude', ...agent.buildArgs('Cancel order 1042'), '--allowedTools=mcp__web'], env);
  assert.match(agent.results[1], /^- ORD-1042/);
  await assertAllProcessesExit(workspace.home);
});
