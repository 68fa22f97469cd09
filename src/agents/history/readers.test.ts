import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { zstdCompressSync } from 'node:zlib';
import * as fc from 'fast-check';
import { Database } from '../../util/sqlite-database.ts';
import { createClaudeSession, createHomeWithFiles, createShellCall, formatJsonLines } from './history.fixture.ts';
import { readContextWindows } from './read-context-windows.ts';
import { loadHistorySources } from './readers.ts';

const PATHS = {
  claude: '.claude/projects/shop/one.jsonl',
  codex: '.codex/sessions/2026/11/01/rollout-one.jsonl',
  gemini: '.gemini/tmp/shop/chats/session-one.jsonl',
};

async function readHistory(home, agent) {
  const [skipped, windows] = [{ torn: 0, unknown: 0 }, []];
  for (const transcript of (await loadHistorySources({ HOME: home, USERPROFILE: home }, agent))[0].listTranscripts()) {
    windows.push(
      ...(await Array.fromAsync(
        readContextWindows(
          transcript.read(() => {}),
          skipped,
        ),
      )),
    );
  }
  return { skipped, windows, turns: windows.flatMap(({ turns }) => turns) };
}

const readLines = (agent, lines, files = {}) =>
  readHistory(createHomeWithFiles({ [PATHS[agent]]: lines, ...files }), agent);

/** Formats each turn as `inputs > outputs`, followed by its uncached input tokens and output tokens. */
const summarizeTurns = (turns) =>
  turns.map(({ inputs, outputs, request: { usage } }) => {
    const summarizeEntries = (entries) => entries.flatMap((entry) => entry.name ?? (entry.text || [])).join(',');
    return `${summarizeEntries(inputs)} > ${summarizeEntries(outputs)} ${usage.inputTokens}/${usage.outputTokens}`;
  });

test('Claude Code: the lines of one reply form one request, even with a result between them', async () => {
  const createReply = (id, block, output_tokens) => ({
    type: 'assistant',
    message: { id, content: [block], usage: { input_tokens: 7, output_tokens } },
  });
  const createResult = (id, content) => ({
    type: 'user',
    message: { content: [{ type: 'tool_result', tool_use_id: id, content }] },
  });
  const { windows, turns, skipped } = await readLines('claude', [
    { type: 'queue-operation', sessionId: 's' },
    { type: 'user', cwd: '/shop', sessionId: 's', message: { content: 'task' } },
    {
      type: 'api-request-shape',
      shape: { tools: [{ name: 'mcp__jira__find' }, { name: 'Late', defer_loading: true }] },
    },
    createReply('a', { type: 'tool_use', id: '1', name: 'Read', input: {} }, 1),
    createResult('1', 'one'),
    createReply('a', { type: 'tool_use', id: '2', name: 'Bash', input: {} }, 30),
    createResult('2', [{ type: 'text', text: 'two' }]),
    { type: 'assistant', message: { id: 'x', model: '<synthetic>', content: 'API Error' } },
    createReply('b', { type: 'text', text: 'done' }, 5),
    { type: 'system', subtype: 'compact_boundary' },
    { type: 'user', message: { content: 'summary' } },
    createReply('c', { type: 'text', text: 'on' }, 6),
  ]);
  assert.deepEqual(summarizeTurns(turns), ['task > Read,Bash 7/30', 'one,two > done 7/5', 'summary > on 7/6']);
  assert.deepEqual(
    windows.map(({ id, cwd, turns }) => [id, cwd, turns.length]),
    [
      ['s', '/shop', 2],
      ['s', '/shop', 1],
    ],
  );
  assert.deepEqual(
    windows[0].catalog.map(({ server }) => server),
    ['jira'],
  );
  assert.deepEqual(skipped, { torn: 0, unknown: 0 });
});

test('malformed and unknown lines are counted and skipped', async () => {
  const lines = createClaudeSession([createShellCall('ls', 'a\u2028b')]);
  const clean = await readLines('claude', lines);
  const corruptLines = [lines[0], '{"type":"user","mess', '', '[1]', { type: 'hologram' }, ...lines.slice(1)];
  const { turns, skipped } = await readLines(
    'claude',
    `\uFEFF${formatJsonLines(corruptLines).replaceAll('\n', '\r\n')}{"ty`,
  );
  assert.deepEqual(turns, clean.turns);
  assert.equal(turns[1].inputs[0].text, 'a\u2028b');
  assert.deepEqual(skipped, { torn: 2, unknown: 2 });
});

test('a line may span chunks, and a line over MAX_LINE_BYTES is skipped', async () => {
  const longOutput = '𝄞é'.repeat(100_000);
  const { turns, skipped } = await readLines('claude', [
    'x'.repeat(33 * 1024 * 1024),
    ...createClaudeSession([createShellCall('ls', longOutput)]),
  ]);
  assert.equal(turns[1].inputs[0].text, longOutput);
  assert.equal(skipped.torn, 1);
});

const createResponseItem = (payload) => ({ type: 'response_item', payload });
const createUsage = (n) => ({
  input_tokens: 100 * n + 10,
  cached_input_tokens: 10,
  output_tokens: n,
  total_tokens: 1000 * n,
});
const createUsageRecord = (n) => ({
  type: 'token_usage_record',
  payload: { response_id: `resp_${n}`, usage: createUsage(n) },
});
const createTokenCountEvent = (n) => ({
  type: 'event_msg',
  payload: { type: 'token_count', info: { total_token_usage: createUsage(n), last_token_usage: createUsage(n) } },
});
const [meta, task, call, output, answer] = [
  { type: 'session_meta', payload: { id: 's', cwd: '/shop' } },
  createResponseItem({ type: 'message', role: 'user', content: [{ type: 'input_text', text: 'task' }] }),
  createResponseItem({ type: 'custom_tool_call', call_id: '1', name: 'exec', input: 'ls()' }),
  createResponseItem({ type: 'custom_tool_call_output', call_id: '1', output: 'one' }),
  createResponseItem({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'done' }] }),
];
const CODEX_TURNS = ['task > exec 100/1', 'one > done 200/2'];

test('Codex: usage is counted once, in every event order that releases write', async () => {
  for (const lines of [
    [
      call,
      createUsageRecord(1),
      output,
      createTokenCountEvent(1),
      answer,
      createUsageRecord(2),
      createTokenCountEvent(2),
    ],
    [call, output, createTokenCountEvent(1), createTokenCountEvent(1), answer, createTokenCountEvent(2)],
    [createTokenCountEvent(1), call, output, createTokenCountEvent(1), createTokenCountEvent(2), answer],
  ]) {
    assert.deepEqual(summarizeTurns((await readLines('codex', [meta, task, ...lines])).turns), CODEX_TURNS);
  }
});

test('Codex: an archived and compressed session is read', async () => {
  const home = createHomeWithFiles({ '.codex/archived_sessions/notes.txt': '' });
  const lines = formatJsonLines([meta, task, call, createUsageRecord(1), output, answer, createUsageRecord(2)]);
  writeFileSync(join(home, '.codex/archived_sessions/rollout-one.jsonl.zst'), zstdCompressSync(lines));
  assert.deepEqual(summarizeTurns((await readHistory(home, 'codex')).turns), CODEX_TURNS);
});

test('Gemini CLI: the last version of a reply wins, and a result counts once', async () => {
  const result = [{ functionResponse: { id: '1', name: 'glob', response: { output: 'one' } } }];
  const reply = { id: 'a', type: 'gemini', tokens: { input: 100, cached: 30, output: 4, thoughts: 2 } };
  const lines = [
    { sessionId: 's' },
    { id: 'u', type: 'user', content: [{ text: 'task' }] },
    reply,
    { $set: { lastUpdated: '' } },
    { ...reply, toolCalls: [{ id: '1', name: 'glob', args: {}, result }] },
    { id: 'v', type: 'user', content: result },
    { ...reply, id: 'b', content: 'done' },
    reply,
  ];
  const { windows, turns, skipped } = await readLines('gemini', lines, {
    '.gemini/tmp/shop/.project_root': '/shop\n',
  });
  assert.deepEqual(summarizeTurns(turns), ['task > glob 70/6', 'one > done 70/6']);
  assert.equal(windows[0].cwd, '/shop');
  assert.deepEqual(skipped, { torn: 0, unknown: 0 });
});

test('OpenCode: each assistant message is a request, and a summary ends a context window', async () => {
  const home = createHomeWithFiles({});
  mkdirSync(join(home, '.local/share/opencode'), { recursive: true });
  using database = new Database(join(home, '.local/share/opencode/opencode.db'));
  database.exec(`CREATE TABLE session (id, directory, time_updated); INSERT INTO session VALUES ('s', '/shop', 1);
    CREATE TABLE message (id, session_id, time_created, data); CREATE TABLE part (id, message_id, session_id, data);
    INSERT INTO message VALUES (9, 's', 9, '{"ro')`);
  const reply = { role: 'assistant', tokens: { input: 5, output: 3, reasoning: 1, cache: { read: 9, write: 8 } } };
  const messages = [
    [{ role: 'user' }, { type: 'text', text: 'task' }],
    [reply, { type: 'tool', tool: 'bash', callID: '1', state: { status: 'error', input: {}, error: 'denied' } }],
    [
      { ...reply, summary: true },
      { type: 'text', text: 'so far' },
    ],
    [reply, { type: 'text', text: 'done' }],
  ];
  for (const [id, [message, part]] of messages.entries()) {
    database.prepare(`INSERT INTO message VALUES (?, 's', ?, ?)`).run(id, id, JSON.stringify(message));
    database.prepare(`INSERT INTO part VALUES (?, ?, 's', ?)`).run(id, id, JSON.stringify(part));
  }
  const { windows, turns, skipped } = await readHistory(home, 'opencode');
  assert.deepEqual(summarizeTurns(turns), ['task > bash 5/4', 'denied > so far 5/4', ' > done 5/4']);
  assert.deepEqual([windows.length, turns[1].inputs[0].isError, skipped.torn], [2, true, 1]);
});

test('readers reach the end of a file of arbitrary JSON lines', async () => {
  const names =
    'type id message content usage payload info last_token_usage tools shape tokens toolCalls result output';
  const types =
    'user assistant gemini response_item event_msg token_count token_usage_record additional_tools tool_result';
  const { line } = fc.letrec((tie) => ({
    line: fc.dictionary(fc.constantFrom(...names.split(' ')), tie('value'), { maxKeys: 5 }),
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, -1, 1e300, true, ''),
      fc.constantFrom(...types.split(' ')),
      tie('line'),
      fc.array(tie('value'), { maxLength: 2 }),
    ),
  }));
  const typed = fc.tuple(line, fc.constantFrom(...types.split(' '))).map(([fields, type]) => ({ ...fields, type }));
  const lines = await fc.sample(typed, { seed: 9, numRuns: 1500 });
  for (const agent of Object.keys(PATHS)) {
    const malformedCount = (await readLines(agent, lines)).skipped.torn;
    assert.equal(
      (await readLines(agent, [...lines, '{'])).skipped.torn,
      malformedCount + 1,
      `${agent} read to the end`,
    );
  }
});
