// Synthetic histories in the agents' own formats.
import { createCallId } from '../../../test/support/conversation.ts';
import { writeFiles } from '../../../test/support/real-agents.ts';
import { createTempDirectory } from '../../../test/support/temp-directory.ts';

export const START_MS = Date.UTC(2026, 10, 1);

export const formatJsonLines = (lines) =>
  `${lines.map((line) => (typeof line === 'string' ? line : JSON.stringify(line))).join('\n')}\n`;

/** Writes `files` under `home` and returns `home`. An array value is written as JSON lines. */
export function createHomeWithFiles(files, home = createTempDirectory()) {
  const texts = Object.entries(files).map(([name, lines]) => [
    name,
    Array.isArray(lines) ? formatJsonLines(lines) : lines,
  ]);
  writeFiles(home, Object.fromEntries(texts));
  return home;
}

export const createShellCall = (command, output, overrides = {}) => ({
  name: 'Bash',
  input: { command },
  output,
  ...overrides,
});
export const createReadCall = (path, output) => ({ name: 'Read', input: { file_path: path }, output });

/**
 * Returns the lines of a Claude Code session that makes `calls`, one per turn and minute, and ends with the reply
 * `lastWords`. The cache hits by default, and a token is three characters. A call's `usage`, `model`, `minute` and
 * `isCacheMiss` apply to its request.
 */
export function createClaudeSession(
  calls,
  { id = crypto.randomUUID(), cwd = '/projects/shop', lastWords = 'Done.' } = {},
) {
  let [cachedTokens, newTokens] = [0, 10_000];
  const createLine = (type, minute, message) => ({
    type,
    cwd,
    sessionId: id,
    timestamp: new Date(START_MS + minute * 60_000).toISOString(),
    message: { role: type, ...message },
  });
  const createReply = (
    index,
    block,
    { usage, model = 'claude-sonnet-4-5', minute = index, isCacheMiss = false } = {},
  ) => {
    if (isCacheMiss) [cachedTokens, newTokens] = [0, cachedTokens + newTokens];
    const defaultUsage = {
      input_tokens: 0,
      cache_read_input_tokens: cachedTokens,
      cache_creation_input_tokens: newTokens,
      output_tokens: 50,
    };
    cachedTokens += newTokens;
    return createLine('assistant', minute, {
      id: `msg_${id}_${index}`,
      model,
      content: [block],
      usage: { ...defaultUsage, ...usage },
    });
  };
  const turns = calls.flatMap(({ name, input, output, ...request }, index) => {
    const toolUse = { type: 'tool_use', id: createCallId(), name, input };
    const callLine = createReply(index, toolUse, request);
    newTokens = 50 + Math.ceil(output.length / 3);
    const resultLine = createLine('user', index, {
      content: [{ type: 'tool_result', tool_use_id: toolUse.id, content: output }],
    });
    // Claude Code writes each result a second time, for its own display.
    return [callLine, { ...resultLine, toolUseResult: { stdout: output } }];
  });
  const task = createLine('user', 0, { content: 'Find out why the payment failed.' });
  return [task, ...turns, createReply(calls.length, { type: 'text', text: lastWords })];
}
