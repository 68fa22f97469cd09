// Each real agent compacts once the provider reports a prompt over the context limit, and not before.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { drivers } from '../../support/agent-drivers.ts';
import { createAgentWorkspace, writeFiles } from '../../support/real-agents.ts';

const COMPACTION_PROMPTS = {
  claude: /create a detailed summary of/,
  codex: /compaction_trigger/,
  gemini: /<state_snapshot>/,
  opencode: /summarization agent/,
};

const OPENCODE_MODEL = {
  id: 'claude-sonnet-5-5',
  name: 'Sonnet',
  release_date: '2026-10-01',
  tool_call: true,
  limit: { context: 1_000_000, output: 64_000 },
};
const OPENCODE_CATALOG = {
  anthropic: {
    id: 'anthropic',
    name: 'Anthropic',
    env: ['ANTHROPIC_API_KEY'],
    npm: '@ai-sdk/anthropic',
    models: { [OPENCODE_MODEL.id]: OPENCODE_MODEL },
  },
};

for (const [name, compactionPrompt] of Object.entries(COMPACTION_PROMPTS)) {
  test(`${name} compacts at --context-limit`, async () => {
    const workspace = createAgentWorkspace();
    writeFiles(workspace.home, { '.cache/opencode/models.json': OPENCODE_CATALOG });
    await using agent = await drivers[name](workspace);
    async function runAtPromptSize(tokenCount, { resume }) {
      agent.mock.extraCachedTokens = tokenCount;
      const resetUsage = () => {
        agent.mock.extraCachedTokens = 0;
        return { say: 'Done.' };
      };
      const shellSteps = Array.from({ length: resume ? 1 : 4 }, (_, index) => ({
        shell: `echo ${tokenCount + index}`,
      }));
      agent.setScript([...shellSteps, resetUsage]);
      const args = ['--context-limit', '150k', ...agent.buildArgs('Go', { resume })];
      const { stderr } = await workspace.run(['caveman', name, ...args], agent.env);
      return { stderr, hasCompacted: agent.mock.requests.some(({ body }) => compactionPrompt.test(body)) };
    }

    const belowLimit = await runAtPromptSize(90_000, { resume: false });
    assert.equal(belowLimit.hasCompacted, false, belowLimit.stderr);
    assert.equal(agent.results.length, 4);
    // Gemini CLI compacts only up to a user prompt, so the limit is crossed after a second one.
    const aboveLimit = await runAtPromptSize(155_000, { resume: true });
    assert.equal(aboveLimit.hasCompacted, true, aboveLimit.stderr);
  });
}

test('--context-limit is rejected for an invalid value or a program without a threshold', async () => {
  const { run } = createAgentWorkspace();
  assert.match((await run(['caveman', 'claude', '--context-limit', '200'])).stderr, /from 100k to 1m/);
  assert.match(
    (await run(['caveman', 'run', '--context-limit', '200k', '--', 'node'])).stderr,
    /node has no compaction/,
  );
});
