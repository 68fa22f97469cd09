import assert from 'node:assert/strict';
import { mkdirSync, renameSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  createClaudeSession,
  createHomeWithFiles,
  createShellCall,
  START_MS,
} from '../../agents/history/history.fixture.ts';
import { handleHook } from '../capture/handle-hook.ts';
import { forgetObservations } from '../forget.ts';
import { createMemoryFixture, createSuccessPayload, readAllFiles } from '../memory.fixture.ts';
import { setPaused } from '../pause.ts';
import { runWithMemory } from '../run-with-memory.ts';
import { listSessions } from '../store/sessions.ts';
import { backfillMemory } from './backfill.ts';

const HISTORY_PATH = '.claude/projects/shop/s.jsonl';
const CALLS = [createShellCall('make', 'built'), createShellCall('make test', '2 passed')];

const runBackfill = (memory) => backfillMemory(memory, undefined, () => {});

test("backfill loads only this project's top-level sessions, through the hooks' redaction", async () => {
  const { home, project, settings, runCavemem, withMemory, listObservations } = await createMemoryFixture();
  const [prompt, ...lines] = createClaudeSession(
    [createShellCall('printenv DB_URL', 'liquorice'), createShellCall('deploy marzipan')].map((call) => ({
      ...call,
      output: call.output ?? '',
    })),
    { id: 's', cwd: project },
  );
  const createLine = (line, content, fields) => ({ ...line, ...fields, message: { ...line.message, content } });
  createHomeWithFiles(
    {
      [HISTORY_PATH]: [
        createLine(prompt, 'Deploy the shop for <private>marzipan</private>', { gitBranch: 'release' }),
        createLine(prompt, 'Follow this skill.', { isMeta: true }),
        createLine(lines[0], [{ type: 'text', text: 'It failed because the URL is stale.' }]),
        ...lines,
      ],
      '.claude/projects/shop/s/subagents/a.jsonl': createClaudeSession(CALLS, { id: 's', cwd: project }).map(
        (line) => ({ ...line, isSidechain: true }),
      ),
      '.claude/projects/other/t.jsonl': createClaudeSession(CALLS, { cwd: join(home, 'other') }),
    },
    home,
  );
  assert.equal((await runCavemem(['backfill'])).stdout, 'Added 4 observations from 1 claude session.\n');
  assert.deepEqual(
    (await listObservations()).map(({ kind, ts, content }) => [kind, (ts - START_MS) / 60_000, content]),
    [
      ['user_prompt', 0, 'Deploy the shop for'],
      ['explanation', 0, 'It failed because the URL is stale.'],
      ['tool_use', 1, 'Bash: deploy [redacted]'],
      ['assistant_reply', 2, 'Done.'],
    ],
  );
  assert.doesNotMatch(readAllFiles(settings.dataDir), /marzipan|liquoric/);
  const [{ title, branch }] = await withMemory((memory) => listSessions(memory, 1));
  assert.deepEqual([title, branch], ['Deploy the shop for', 'release']);
});

test('a second run adds only what the session has appended, and nothing that was purged or forked', async () => {
  const { home, project, withMemory } = await createMemoryFixture();
  const lines = createClaudeSession(CALLS, { id: 's', cwd: project });
  createHomeWithFiles({ [HISTORY_PATH]: lines.slice(0, 3) }, home);
  assert.equal((await withMemory(runBackfill)).added, 2);
  await withMemory((memory) => forgetObservations(memory, [2], { purge: true }));
  createHomeWithFiles({ [HISTORY_PATH]: lines }, home);
  assert.equal((await withMemory(runBackfill)).added, 2);
  assert.equal((await withMemory(runBackfill)).added, 0);

  const otherLines = createClaudeSession([createShellCall('lint', '')], {
    id: 'parent',
    cwd: project,
    lastWords: 'Clean.',
  }).slice(1);
  createHomeWithFiles(
    {
      '.claude/projects/shop/parent.jsonl': otherLines,
      '.claude/projects/shop/fork.jsonl': otherLines.map((line) => ({ ...line, sessionId: 'fork' })),
    },
    home,
  );
  assert.equal((await withMemory(runBackfill)).added, 2);
});

test('backfill skips what the hooks recorded, and paused sessions', async () => {
  const { home, project, withMemory, runHook, listObservations } = await createMemoryFixture();
  await runHook('post-tool-use', createSuccessPayload('make test', '2 passed in 1 s'));
  await runHook('stop', { last_assistant_message: 'Done.' });
  await withMemory((memory) => setPaused(memory, true, 'paused'));
  createHomeWithFiles(
    {
      [HISTORY_PATH]: createClaudeSession(CALLS, { id: 's', cwd: project }),
      '.claude/projects/shop/paused.jsonl': createClaudeSession([], {
        id: 'paused',
        cwd: project,
        lastWords: 'Unrecorded.',
      }),
    },
    home,
  );
  await withMemory(runBackfill);
  assert.deepEqual(
    (await listObservations()).slice(2).map(({ content }) => content),
    ['Find out why the payment failed.', 'Bash: make\nbuilt'],
  );
});

test('history at the old path of a moved repository belongs to it, not to the new repository there', async () => {
  const { home, project, settings, saveFact, withMemory } = await createMemoryFixture();
  await saveFact('Use pnpm');
  createHomeWithFiles({ [HISTORY_PATH]: createClaudeSession(CALLS, { cwd: project }) }, home);
  utimesSync(join(home, HISTORY_PATH), 1, 1);
  renameSync(project, join(home, 'renamed'));
  mkdirSync(join(project, '.git'), { recursive: true });
  assert.equal((await withMemory(runBackfill)).added, 0);
  assert.equal((await runWithMemory({ project: join(home, 'renamed'), settings }, runBackfill)).added, 4);
});

test('backfill skips an interrupted turn that ran while the project was paused', async (context) => {
  const { home, project, withMemory, settings } = await createMemoryFixture();
  await withMemory((memory) => setPaused(memory, true));
  const now = context.mock.method(Date, 'now', () => START_MS - 1);
  await handleHook('user-prompt-submit', { session_id: 's', cwd: project, prompt: 'Unrecorded' }, settings);
  now.mock.mockImplementation(() => START_MS + 3_600_000);
  await handleHook('post-tool-use', { session_id: 's', cwd: project, ...createSuccessPayload('make') }, settings);
  now.mock.restore();
  await withMemory((memory) => setPaused(memory, false));
  createHomeWithFiles({ [HISTORY_PATH]: createClaudeSession(CALLS, { id: 's', cwd: project }) }, home);
  assert.equal((await withMemory(runBackfill)).added, 0);
});
