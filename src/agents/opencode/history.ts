// OpenCode uses a single database. Each assistant message is one request, and its tool parts contain the results.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { coerceObject, coerceString, tryParseJson } from '../../provider-api/api-format.ts';
import { isRecord, type JsonObject } from '../../util/is-record.ts';
import { Database } from '../../util/sqlite-database.ts';
import {
  COMPACTION_EVENT,
  type HistoryEvent,
  type HistoryReader,
  MALFORMED_LINE_EVENT,
  REPLY_EVENT,
  UNKNOWN_LINE_EVENT,
} from '../history/history.ts';
import { createThinkingEntry, listAncestorPaths, sumCounts } from '../history/reader-helpers.ts';
import { getOpencodeConfigDirectory, getOpencodeDataDirectory } from './paths.ts';

const BUSY_TIMEOUT_MS = 2000;
const BYTES_PER_PART = 2000;

const SESSIONS_QUERY = `SELECT *, time_updated AS modifiedAtMs,
  (SELECT count(*) FROM part WHERE session_id = session.id) * ${BYTES_PER_PART} AS size FROM session`;
const MESSAGES_QUERY =
  'SELECT id, time_created AS at, data FROM message WHERE session_id = ? ORDER BY time_created, id';
const PARTS_QUERY = 'SELECT data FROM part WHERE message_id = ? ORDER BY id';

type SessionRow = { id: string; directory: string; parent_id?: string; modifiedAtMs: number; size: number };

const openDatabase = (path: string) => new Database(path, { readOnly: true, timeout: BUSY_TIMEOUT_MS });

function createRequestEvent(
  fallbackTimestampMs: number,
  { providerID, modelID, tokens, time }: JsonObject,
): HistoryEvent {
  const { input, output, reasoning, cache } = coerceObject(tokens);
  const usage = {
    inputTokens: sumCounts(input),
    cacheReadTokens: sumCounts(coerceObject(cache).read),
    cacheWriteTokens: sumCounts(coerceObject(cache).write),
    outputTokens: sumCounts(output, reasoning),
  };
  // A fork copies messages with new ids but the same timestamps.
  const createdAt = sumCounts(coerceObject(time).created);
  const id = createdAt ? `${createdAt} ${Object.values(usage)}` : '';
  const repliedAt = sumCounts(coerceObject(time).completed) || createdAt || fallbackTimestampMs;
  return {
    kind: 'request',
    id,
    at: repliedAt,
    provider: coerceString(providerID),
    model: coerceString(modelID),
    usage,
    reasoningTokens: sumCounts(reasoning),
  };
}

function* readPart(
  { type, text, synthetic, tool, callID, state, metadata }: JsonObject,
  role: 'user' | 'assistant',
): Generator<HistoryEvent> {
  if (type === 'text') yield { kind: role, text: coerceString(text), ...(synthetic === true && { isSynthetic: true }) };
  const { signature } = coerceObject(coerceObject(metadata).anthropic);
  if (type === 'reasoning' && signature) yield createThinkingEntry(coerceString(signature));
  if (type !== 'tool') return;
  const { input, output, error, status } = coerceObject(state);
  yield { kind: 'call', id: coerceString(callID), name: coerceString(tool), input };
  yield {
    kind: 'result',
    callId: coerceString(callID),
    text: coerceString(output ?? error),
    isError: status === 'error',
  };
}

function* readSession(path: string, { id, directory, parent_id }: SessionRow): Generator<HistoryEvent> {
  yield { kind: 'session', metadata: { id, cwd: directory, ...(parent_id && { isSubagent: true }) } };
  using database = openDatabase(path);
  const parts = database.prepare(PARTS_QUERY);
  for (const row of database.prepare(MESSAGES_QUERY).iterate(id)) {
    const message = tryParseJson(row.data);
    const { role, summary } = coerceObject(message);
    if (role !== 'user' && role !== 'assistant') {
      yield isRecord(message) ? UNKNOWN_LINE_EVENT : MALFORMED_LINE_EVENT;
      continue;
    }
    if (role === 'assistant') yield* [REPLY_EVENT, createRequestEvent(Number(row.at), coerceObject(message))];
    for (const { data } of parts.iterate(row.id ?? null)) {
      const part = tryParseJson(data);
      yield* isRecord(part) ? readPart(part, role) : [MALFORMED_LINE_EVENT];
    }
    if (summary === true) yield COMPACTION_EVENT;
  }
}

export default {
  listTranscripts(env) {
    const path = join(getOpencodeDataDirectory(env), 'opencode.db');
    if (!existsSync(path)) return [];
    using database = openDatabase(path);
    const sessions = database.prepare(SESSIONS_QUERY).all() as SessionRow[];
    return sessions.map((session) => ({ ...session, read: () => readSession(path, session) }));
  },
  listInstructionFiles: (env, cwd) => [
    join(getOpencodeConfigDirectory(env), 'AGENTS.md'),
    ...listAncestorPaths(cwd, 'AGENTS.md'),
  ],
  compactionHeadroomTokens: 20_000,
} satisfies HistoryReader;
