// Codex stores Responses API items, with a usage record before or after the items of each reply.

import { join } from 'node:path';
import { readJsoncFile } from '../../config/editors/read-jsonc.ts';
import { coerceObject, coerceObjectArray, coerceString, splitCachedTokens } from '../../provider-api/api-format.ts';
import { openaiResponses } from '../../provider-api/openai-responses.ts';
import type { JsonObject } from '../../util/is-record.ts';
import {
  COMPACTION_EVENT,
  type HistoryEvent,
  type HistoryReader,
  REPLY_EVENT,
  UNKNOWN_LINE_EVENT,
} from '../history/history.ts';
import { findJsonLineTranscripts, type LineReader } from '../history/json-lines.ts';
import {
  buildToolCatalog,
  listAncestorPaths,
  parseEntries,
  parseTimestamp,
  sumCounts,
} from '../history/reader-helpers.ts';
import { getCodexConfigDirectory } from './paths.ts';

const extractToolCatalog = (tools: unknown) =>
  coerceObjectArray(tools).flatMap((tool) => {
    const server = /^mcp__(.+)/.exec(coerceString(tool.name))?.[1] ?? '';
    return buildToolCatalog(tool.type === 'namespace' ? coerceObjectArray(tool.tools) : [tool], () => server);
  });

function createRolloutReader(): LineReader {
  let [rootSessionId, model, lastTotal] = ['', '', ''];
  let [awaitsReply, hasUsage, hasUsageRecords] = [true, true, false];

  function* startReply(timestampMs: number): Generator<HistoryEvent> {
    [awaitsReply, hasUsage] = [false, false];
    yield REPLY_EVENT;
    yield { kind: 'request', id: '', at: timestampMs, provider: 'openai', model, usage: {} };
  }

  function* readUsage(id: string, timestampMs: number, counts: JsonObject): Generator<HistoryEvent> {
    if (hasUsage) yield* startReply(timestampMs);
    hasUsage = true;
    const input = splitCachedTokens(counts.input_tokens, counts.cached_input_tokens, counts.cache_write_input_tokens);
    const usage = { ...input, outputTokens: sumCounts(counts.output_tokens) };
    yield {
      kind: 'request',
      id,
      at: timestampMs,
      provider: 'openai',
      model,
      usage,
      reasoningTokens: sumCounts(counts.reasoning_output_tokens),
    };
  }

  function* readItem(item: JsonObject, timestampMs: number): Generator<HistoryEvent> {
    if (item.type === 'additional_tools')
      yield { kind: 'session', metadata: { catalog: extractToolCatalog(item.tools) } };
    for (const entry of parseEntries(openaiResponses, item)) {
      if (entry.kind !== 'assistant' && entry.kind !== 'call') awaitsReply = true;
      else if (awaitsReply) yield* startReply(timestampMs);
      yield entry;
    }
  }

  return {
    *readLine({ type, timestamp, ...line }) {
      const [payload, timestampMs] = [coerceObject(line.payload), parseTimestamp(timestamp)];
      if (type === 'response_item') yield* readItem(payload, timestampMs);
      else if (type === 'session_meta') {
        rootSessionId ||= coerceString(payload.forked_from_id ?? payload.id);
        yield {
          kind: 'session',
          metadata: { id: coerceString(payload.session_id ?? payload.id), cwd: coerceString(payload.cwd) },
        };
        const branch = coerceString(coerceObject(payload.git).branch);
        if (branch) yield { kind: 'session', metadata: { branch } };
        if (coerceObject(payload.source).subagent) yield { kind: 'session', metadata: { isSubagent: true } };
      } else if (type === 'turn_context') model = coerceString(payload.model) || model;
      else if (type === 'token_usage_record') {
        [hasUsageRecords, model] = [true, coerceString(payload.model) || model];
        yield* readUsage(coerceString(payload.response_id), timestampMs, coerceObject(payload.usage));
      } else if (type === 'event_msg') {
        // Earlier releases emit only this event, and repeat it whenever the rate limits change.
        const { total_token_usage: total, last_token_usage: last } = coerceObject(payload.info);
        if (hasUsageRecords || payload.type !== 'token_count' || !last || JSON.stringify(total) === lastTotal) return;
        lastTotal = JSON.stringify(total) ?? '';
        yield* readUsage(
          lastTotal && `${rootSessionId} ${coerceObject(total).total_tokens}`,
          timestampMs,
          coerceObject(last),
        );
      } else if (type === 'compacted') {
        [awaitsReply, hasUsage] = [true, true];
        yield COMPACTION_EVENT;
      } else if (type !== 'world_state') yield UNKNOWN_LINE_EVENT;
    },
  };
}

export default {
  listTranscripts: (env) =>
    findJsonLineTranscripts(
      getCodexConfigDirectory(env),
      '{sessions,archived_sessions}/**/rollout-*.{jsonl,jsonl.zst}',
      createRolloutReader,
    ),
  listInstructionFiles: (env, cwd) => [
    join(getCodexConfigDirectory(env), 'AGENTS.md'),
    ...listAncestorPaths(cwd, 'AGENTS.md'),
  ],
  hasSubscription: (env) =>
    !env.CODEX_API_KEY && Boolean(readJsoncFile(join(getCodexConfigDirectory(env), 'auth.json')).tokens),
} satisfies HistoryReader;
