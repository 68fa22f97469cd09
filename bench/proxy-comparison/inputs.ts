// The benchmark's inputs: a directory of sessions, a directory of tool outputs, or the user's agent history.
import { globSync, readFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { z } from 'zod';
import { readContextWindows, type Turn } from '../../src/agents/history/read-context-windows.ts';
import { loadHistorySources } from '../../src/agents/history/readers.ts';
import type { Entry } from '../../src/policy/conversation.ts';
import { isThinkingEntry, measureWindow, usesOneHourCache } from '../../src/reports/learn/turn-sizes.ts';
import { computeTurnUsage } from '../../src/reports/learn/turn-usage.ts';
import { isRecord } from '../../src/util/is-record.ts';
import { readTextFile } from '../../src/util/read-text-file.ts';
import { getErrorMessage, UserError } from '../../src/util/user-error.ts';
import { type Block, CACHE_TTLS, createReminderBlock, createThinkingBlock, type Session } from './messages.ts';

const MAX_PROMPT_TOKENS = 1_000_000;
/** A smaller unexplained growth of the prompt is an error of the estimate. */
const MIN_REMINDER_TOKENS = 50;

const contentSchema = z.union([
  z.string().transform((text) => [{ type: 'text', text }]),
  z.array(z.looseObject({ type: z.string(), tokens: z.number().min(0).max(MAX_PROMPT_TOKENS).optional() })).min(1),
]);
const sessionSchema = z.object({
  id: z.string().optional(),
  system: z.string().nullish(),
  messages: z.array(
    z.object({ role: z.enum(['user', 'assistant']), content: contentSchema, at: z.number().optional() }),
  ),
  cacheTtl: z.enum(CACHE_TTLS).optional(),
  fixedTokens: z.number().min(0).max(MAX_PROMPT_TOKENS).optional(),
  tokenScale: z.number().positive().default(1),
});
const caseSchema = z.object({
  file: z.string(),
  task: z.string(),
  tool: z.object({ name: z.string(), input: z.unknown() }),
  evidence: z.array(z.string()),
});

export type OutputCase = z.infer<typeof caseSchema> & { output: string };

/** npm runs scripts in the package root, and sets INIT_CWD to the directory where it was invoked. */
const resolveUserPath = (directory: string) => resolve(process.env.INIT_CWD ?? '.', directory);

function withReadErrorContext<Value>(sourceName: string, readValue: () => Value): Value {
  try {
    return readValue();
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : getErrorMessage(error);
    throw new UserError(`${sourceName} cannot be read: ${cause}\ndocs/benchmarks.md describes the format.`);
  }
}

/** Replaces a block that has only a size, in the model's `tokens`, by content of that size. */
function expandPlaceholder({ tokens, ...block }: Block & { tokens?: number }, tokenScale: number): Block {
  if (tokens === undefined) return block;
  return block.type === 'thinking' ? createThinkingBlock(tokens) : createReminderBlock(tokens / tokenScale);
}

/** Reads the sessions whose file name starts with `namePrefix`. */
export function readSessions(directory: string, namePrefix = ''): Session[] {
  const names = globSync('*.{json,json.gz}', { cwd: resolveUserPath(directory) })
    .filter((name) => name.startsWith(namePrefix))
    .sort();
  if (names.length === 0)
    throw new UserError(
      `${resolveUserPath(directory)} has no ${namePrefix}*.json or ${namePrefix}*.json.gz session. Pass a directory of sessions to --sessions.`,
    );
  return names.map((name) =>
    withReadErrorContext(name, () => {
      const bytes = readFileSync(join(resolveUserPath(directory), name));
      const text = new TextDecoder().decode(name.endsWith('.gz') ? gunzipSync(bytes) : bytes);
      const { id = basename(name), system, messages, ...billing } = sessionSchema.parse(JSON.parse(text));
      const expandedMessages = messages.map(({ content, ...message }) => ({
        ...message,
        content: content.map((block) => expandPlaceholder(block, billing.tokenScale)),
      }));
      return { ...billing, id: encodeURIComponent(id), system: system ?? '', messages: expandedMessages };
    }),
  );
}

export function readCases(directory: string): OutputCase[] {
  const lines = readTextFile(join(resolveUserPath(directory), 'cases.jsonl'))?.split('\n');
  if (!lines?.join('').trim())
    throw new UserError(
      `${resolveUserPath(directory)} has no case in cases.jsonl. Pass a directory with a non-empty cases.jsonl to --outputs.`,
    );
  const readCase = (line: string) => {
    const caseDefinition = caseSchema.parse(JSON.parse(line));
    return { ...caseDefinition, output: readFileSync(join(resolveUserPath(directory), caseDefinition.file), 'utf8') };
  };
  return lines.flatMap((line, index) =>
    line.trim() ? withReadErrorContext(`cases.jsonl, line ${index + 1},`, () => readCase(line)) : [],
  );
}

function toBlocks(entries: Entry[]): Block[] {
  const blocks: Block[] = [];
  for (const entry of entries) {
    const lastBlock = blocks.at(-1);
    if (entry.kind === 'call') {
      const { id, name, input } = entry;
      blocks.push({ type: 'tool_use', id, name, input: isRecord(input) ? input : { input } });
    } else if (entry.kind === 'result') {
      if (lastBlock?.tool_use_id === entry.callId) lastBlock.content += `\n${entry.text}`;
      else
        blocks.push({ type: 'tool_result', tool_use_id: entry.callId, content: entry.text, is_error: entry.isError });
    } else if (entry.kind !== 'horizon' && entry.text) blocks.push({ type: 'text', text: entry.text });
  }
  return blocks.length > 0 ? blocks : [{ type: 'text', text: 'Go on.' }];
}

/** Keeps the times of the requests, and the sizes that their usage shows. */
function toSession(turns: Turn[]): Session {
  const { usages } = computeTurnUsage(turns);
  const { tokenScale, prefixTokens, turnSizes } = measureWindow(turns, usages);
  const startMs = turns.find(({ request }) => request)?.request?.at ?? 0;
  const messages = turns.flatMap(({ inputs, outputs, request }, index) => {
    const { unrecorded = 0, thinking = 0 } = turnSizes[index] ?? {};
    const reminderBlocks = unrecorded < MIN_REMINDER_TOKENS ? [] : [createReminderBlock(unrecorded / tokenScale)];
    const thinkingBlocks = outputs.some(isThinkingEntry) ? [createThinkingBlock(thinking)] : [];
    return [
      { role: 'user', content: [...toBlocks(inputs), ...reminderBlocks] },
      { role: 'assistant', content: [...thinkingBlocks, ...toBlocks(outputs)], at: request && request.at - startMs },
    ];
  });
  const cacheTtl = usesOneHourCache(usages) ? '1h' : '5m';
  return { id: crypto.randomUUID(), messages, cacheTtl, fixedTokens: prefixTokens, tokenScale };
}

/**
 * Reads the latest sessions that used a tool, at most `limit`. Each context window between compactions counts as one
 * session.
 */
export async function readHistorySessions(since: number, limit: number): Promise<Session[]> {
  if (!(limit >= 1)) throw new UserError('--limit must be a number of at least 1, such as 40.');
  const transcripts = (await loadHistorySources(process.env)).flatMap((source) => source.listTranscripts());
  const sessions: Session[] = [];
  for (const { modifiedAtMs, read } of transcripts.sort((a, b) => b.modifiedAtMs - a.modifiedAtMs)) {
    if (modifiedAtMs < since || sessions.length >= limit) break;
    for await (const { turns } of readContextWindows(
      read(() => {}),
      { torn: 0, unknown: 0 },
    )) {
      const usesTools = turns.some(({ inputs }) => inputs.some(({ kind }) => kind === 'result'));
      if (usesTools && sessions.length < limit) sessions.push(toSession(turns));
    }
  }
  if (sessions.length === 0)
    throw new UserError('Found no agent history with tool calls. Pass a directory to --sessions or --outputs.');
  return sessions;
}
