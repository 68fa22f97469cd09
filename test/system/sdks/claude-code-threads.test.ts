// Claude Code with Anthropic's threads. A server-side feature flag enables them; CLAUDE_CODE_TETHER_LIVE simulates that
// flag.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createCallId, createNoisyLog, findHandle } from '../../support/conversation.ts';
import { createAgentWorkspace } from '../../support/real-agents.ts';
import { getCloudToolResults, startMockClouds } from './mock-clouds.ts';

test('results in a thread are compressed, and keep their replacements after the thread expires', async () => {
  const threads = new Map();
  await using provider = await startMockClouds((request) => {
    const resultCount = getCloudToolResults(request).size;
    if (resultCount === 1) queueMicrotask(() => threads.clear());
    const call = { type: 'tool_use', id: createCallId(), name: 'Bash', input: { command: `cat ${resultCount}.log` } };
    return [resultCount < 2 ? call : { type: 'text', text: 'Done.' }];
  }, threads);

  const workspace = createAgentWorkspace({ '0.log': createNoisyLog(0, 300), '1.log': createNoisyLog(1, 300) });
  const { status, stderr } = await workspace.run(
    ['caveman', 'claude', '-p', 'Read the logs', '--permission-mode', 'acceptEdits', '--allowedTools=Bash'],
    {
      ANTHROPIC_BASE_URL: provider.url,
      ANTHROPIC_API_KEY: 'sk-ant-made-up',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      CLAUDE_CODE_TETHER_LIVE: '1',
    },
  );

  assert.equal(status, 0, stderr);
  const turns = provider.requests.filter(({ json }) => json?.thread).map(({ json }) => json);
  const handles = turns.map(
    (turn) => `${turn.thread.type} ${[...getCloudToolResults(turn).values()].filter(findHandle).length}`,
  );
  assert.deepEqual(handles, ['create 0', 'continue 1', 'continue 1', 'create 2']);
  assert.deepEqual(provider.rejected, []);
});
