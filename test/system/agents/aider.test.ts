import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { startMockOpenAi } from '../../support/mock-openai.ts';
import { writeFiles } from '../../support/real-agents.ts';
import { createProjectWorkspace, SOURCE } from './end-to-end-scenario.ts';

const LINE = '  return items.reduce((sum, item) => sum + item.total * 7, 0);';
const EDIT = ['total.ts', '```', '<<<<<<< SEARCH', LINE, '=======', LINE.replace('7', '700'), '>>>>>>> REPLACE', '```'];

test('Aider edits through the upstream set in its .env, and its requests are recorded without compression', async () => {
  const workspace = createProjectWorkspace();
  await using mock = await startMockOpenAi(() => [{ type: 'text', text: EDIT.join('\n') }]);
  writeFiles(workspace.repo, {
    '.env': `OPENAI_API_BASE=${mock.url}/corp/v1\n`,
    '.aider.conf.yml': 'set-env:\n  - OPENAI_API_KEY=sk-made-up\n',
  });
  // A recent cached price list stops Aider from downloading one.
  writeFiles(workspace.home, {
    '.aider/caches/model_prices_and_context_window.json': { 'gpt-4o': { mode: 'chat', litellm_provider: 'openai' } },
  });
  const quietFlags = [
    '--no-analytics',
    '--no-check-update',
    '--no-show-release-notes',
    '--no-git',
    '--no-auto-lint',
    '--no-stream',
  ];
  const args = ['--model', 'gpt-4o', ...quietFlags, '--yes-always', '--message', 'Multiply by 700', 'total.ts'];

  const run = await workspace.run(['caveman', 'aider', ...args], {
    LITELLM_LOCAL_MODEL_COST_MAP: 'True',
    HTTPS_PROXY: mock.url,
  });
  assert.equal(run.status, 0, run.stderr);
  assert.match(readFileSync(join(workspace.repo, 'total.ts'), 'utf8'), /item\.total \* 700,/, run.stdout);
  const [{ path, headers, json }] = mock.requests;
  assert.deepEqual([path, headers.authorization], ['/corp/v1/chat/completions', 'Bearer sk-made-up']);
  assert.ok(json.messages.some(({ content }) => content.includes(SOURCE)));
  assert.match(run.stderr, /only measured[\s\S]*\b1 request\b/);
});
