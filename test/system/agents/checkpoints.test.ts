// The real agents pass a checkpoint. A change of model empties the cache, so no clock has to be moved.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { drivers } from '../../support/agent-drivers.ts';
import { createSourceFile, findHandle } from '../../support/conversation.ts';
import { createAgentWorkspace, startListener } from '../../support/real-agents.ts';

const FILES = Object.fromEntries(
  Array.from({ length: 18 }, (_, index) => [`part${index}.ts`, `${createSourceFile(`part${index}x`)}\n`]),
);
const isStub = (text) => text.includes('removed for age');

/** `modelArgs` are the arguments that select the first and the second model. */
async function runCheckpointScenario(name, mockOptions, modelArgs) {
  const workspace = createAgentWorkspace(FILES);
  await using agent = await drivers[name](workspace, mockOptions);
  await using firstListener = await startListener(workspace);
  async function runAgent(steps, runIndex) {
    agent.setScript([...steps, { say: 'All done.' }]);
    const args = [
      ...agent.buildArgs(`Task ${runIndex}`, { resume: runIndex > 0 }),
      ...modelArgs[Math.min(runIndex, 1)],
    ];
    const run = await workspace.run(['caveman', name, ...args], { ...agent.env, CAVEMAN_LISTEN: firstListener.host });
    assert.equal(run.status, 0, run.stderr);
    assert.match(run.stdout, /All done\./);
    assert.deepEqual(agent.mock.rejected, []);
    return [...agent.results];
  }

  const before = await runAgent(
    Object.keys(FILES).map((read) => ({ read })),
    0,
  );
  assert.ok(!before.some(isStub));
  const edit = { edit: 'part0.ts', from: 'item.part0x * 7,', to: 'item.part0x * 700,' };
  const evicted = await runAgent([(results) => ({ retrieve: findHandle(results[0]) ?? 'none' }), edit], 1);
  assert.deepEqual(
    evicted.slice(0, 18).map(isStub),
    before.map((_, index) => index < 6),
  );
  for (const line of FILES['part0.ts'].split('\n')) assert.ok(evicted[18].includes(line), line);
  assert.match(readFileSync(join(workspace.repo, 'part0.ts'), 'utf8'), /item\.part0x \* 700,/);

  await firstListener.kill();
  await using _secondListener = await startListener(workspace, { CAVEMAN_LISTEN: firstListener.host });
  const resumed = await runAgent([{ read: 'part1.ts' }, (results) => ({ retrieve: findHandle(results[2]) })], 2);
  assert.deepEqual(resumed.slice(0, evicted.length), evicted);
  const [reread, retrieved] = resumed.slice(-2);
  assert.ok(reread.includes('function part1x30(') || reread.includes(findHandle(resumed[1])), reread);
  assert.ok(retrieved.includes('function part2x30('));
  return agent;
}

test('Claude Code passes a checkpoint, retrieves and edits an evicted file, and resumes after a kill', async () => {
  const modelArgs = ['claude-opus-5-6', 'claude-sonnet-5-6'].map((model) => ['--model', model]);
  const { turns } = await runCheckpointScenario('claude', { thinkingTokens: 50 }, modelArgs);
  const thinkingBlocks = turns
    .at(-1)
    .messages.flatMap(({ content }) => content)
    .filter(({ type }) => type === 'thinking');
  assert.equal(thinkingBlocks.length, 5);
});

for (const webSocket of [false, true]) {
  test(`Codex does the same over ${webSocket ? 'a WebSocket' : 'HTTP'}`, () =>
    runCheckpointScenario('codex', { webSocket, allowsChanges: true }, [[], ['-m', 'gpt-6.2-sol']]));
}
