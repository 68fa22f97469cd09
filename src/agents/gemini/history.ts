// Gemini CLI rewrites a reply each time one of its tool calls changes state. The last version contains the results.

import { join, relative, sep } from 'node:path';
import {
  coerceObject,
  coerceObjectArray,
  coerceString,
  getTextContent,
  splitCachedTokens,
} from '../../provider-api/api-format.ts';
import { gemini } from '../../provider-api/gemini.ts';
import type { JsonObject } from '../../util/is-record.ts';
import { readTextFile } from '../../util/read-text-file.ts';
import { type HistoryEvent, type HistoryReader, REPLY_EVENT, UNKNOWN_LINE_EVENT } from '../history/history.ts';
import { findJsonLineTranscripts, type LineReader } from '../history/json-lines.ts';
import { listAncestorPaths, parseEntries, parseTimestamp, sumCounts } from '../history/reader-helpers.ts';
import { getGeminiConfigDirectory } from './paths.ts';
import { getAuthType, readUserSettings } from './read-settings.ts';

const NOTICE_TYPES = new Set<unknown>(['info', 'warning', 'error']);

function* readReply({ id, timestamp, model, tokens, content, toolCalls }: JsonObject): Generator<HistoryEvent> {
  const { input, tool, cached, output, thoughts } = coerceObject(tokens);
  const usage = { ...splitCachedTokens(sumCounts(input, tool), cached), outputTokens: sumCounts(output, thoughts) };
  yield REPLY_EVENT;
  yield {
    kind: 'request',
    id: coerceString(id),
    at: parseTimestamp(timestamp),
    provider: 'google',
    model: coerceString(model),
    usage,
    reasoningTokens: sumCounts(thoughts),
  };
  yield { kind: 'assistant', text: getTextContent(content) };
  for (const [index, call] of coerceObjectArray(toolCalls).entries()) {
    const callId = coerceString(call.id) || `${coerceString(id)} ${index}`;
    yield { kind: 'call', id: callId, name: coerceString(call.name), input: call.args };
    const { result } = call;
    if (typeof result === 'string') yield { kind: 'result', callId, text: result };
    for (const entry of parseEntries(gemini, { parts: [result].flat() })) {
      if (entry.kind === 'result') yield { ...entry, callId };
    }
  }
}

function createChatReader(cwd: string | undefined): LineReader {
  const seenIds = new Set<unknown>();
  let pendingReply: JsonObject | undefined;
  function* flushPendingReply(): Generator<HistoryEvent> {
    if (pendingReply) yield* readReply(pendingReply);
    pendingReply = undefined;
  }
  return {
    *readLine(line) {
      const { type, id, content } = line;
      if (type === 'gemini' && id && id === pendingReply?.id) pendingReply = line;
      else if (type === 'gemini' || type === 'user') {
        if (id && seenIds.has(id)) return;
        seenIds.add(id);
        yield* flushPendingReply();
        if (type === 'gemini') pendingReply = line;
        else if (getTextContent(content)) yield { kind: 'user', text: getTextContent(content) };
      } else if (line.sessionId)
        yield {
          kind: 'session',
          metadata: { id: coerceString(line.sessionId), cwd, ...(line.kind === 'subagent' && { isSubagent: true }) },
        };
      else if (!NOTICE_TYPES.has(type) && !Object.keys(line)[0]?.startsWith('$')) yield UNKNOWN_LINE_EVENT;
    },
    end: flushPendingReply,
  };
}

export default {
  listTranscripts(env) {
    const projectsDirectory = join(getGeminiConfigDirectory(env), 'tmp');
    const getProjectRootFile = (chatPath: string) =>
      join(projectsDirectory, relative(projectsDirectory, chatPath).split(sep)[0] ?? '', '.project_root');
    return findJsonLineTranscripts(projectsDirectory, '*/chats/**/*.jsonl', (chatPath) =>
      createChatReader(readTextFile(getProjectRootFile(chatPath))?.trim()),
    );
  },
  listInstructionFiles: (env, cwd) => [
    join(getGeminiConfigDirectory(env), 'GEMINI.md'),
    ...listAncestorPaths(cwd, 'GEMINI.md'),
  ],
  hasSubscription: (env) => getAuthType(readUserSettings(env), env) === 'oauth-personal',
} satisfies HistoryReader;
