// Claude Code writes one file per session and sub-agent. A reply has one line per content block, and each line repeats
// its usage.

import { join } from 'node:path';
import { readJsoncFile } from '../../config/editors/read-jsonc.ts';
import { anthropic } from '../../provider-api/anthropic.ts';
import { coerceObject, coerceObjectArray, coerceString } from '../../provider-api/api-format.ts';
import { COMPACTION_EVENT, type HistoryReader, REPLY_EVENT, UNKNOWN_LINE_EVENT } from '../history/history.ts';
import { findJsonLineTranscripts, type LineReader } from '../history/json-lines.ts';
import {
  buildToolCatalog,
  createThinkingEntry,
  listAncestorPaths,
  parseEntries,
  parseTimestamp,
} from '../history/reader-helpers.ts';
import { getClaudeConfigDirectory, getClaudeStatePath } from './paths.ts';

const METADATA_RECORD_TYPE = /^(?:system|summary|attachment|progress|mode|tag|file-history-.+)$/;

/** Each release adds session metadata records, with types such as `last-prompt`. None is part of the conversation. */
const isMetadataRecord = (type: string, sessionId: unknown) =>
  METADATA_RECORD_TYPE.test(type) || (type.includes('-') && sessionId);

const getMcpServerName = (tool: string) => /^mcp__(.+?)__/.exec(tool)?.[1] ?? '';

function createSessionReader(): LineReader {
  let [replyId, hasEmittedSession]: [unknown, boolean] = [null, false];
  let lastBranch: unknown;
  return {
    *readLine({ type, subtype, shape, cwd, sessionId, timestamp, ...line }) {
      if (!hasEmittedSession && typeof cwd === 'string') {
        hasEmittedSession = true;
        yield { kind: 'session', metadata: { id: coerceString(sessionId), cwd } };
        if (line.isSidechain) yield { kind: 'session', metadata: { isSubagent: true } };
      }
      if (line.gitBranch && line.gitBranch !== lastBranch) {
        lastBranch = line.gitBranch;
        yield { kind: 'session', metadata: { branch: lastBranch === 'HEAD' ? undefined : coerceString(lastBranch) } };
      }
      const message = coerceObject(line.message);
      if (type === 'user') {
        // Replies without an id are distinguished by the user turns between them.
        replyId ??= null;
        for (const entry of parseEntries(anthropic, { ...message, role: type }))
          yield entry.kind === 'user' && (line.isMeta || line.isSidechain)
            ? { ...entry, kind: 'user', isSynthetic: true }
            : entry;
      } else if (type === 'assistant') {
        // Claude Code records its own errors as synthetic replies.
        if (message.model === '<synthetic>') return;
        // The result of one tool call can precede the next call of the same reply.
        if (message.id !== replyId) yield REPLY_EVENT;
        replyId = message.id;
        const requestFields = {
          id: coerceString(message.id),
          at: parseTimestamp(timestamp),
          model: coerceString(message.model),
        };
        yield { kind: 'request', provider: 'anthropic', ...requestFields, usage: anthropic.readUsage(message) };
        for (const [, signature] of anthropic.findBoundThinking?.(message).members ?? [])
          yield createThinkingEntry(signature);
        yield* parseEntries(anthropic, { ...message, role: type });
      } else if (subtype === 'compact_boundary') yield COMPACTION_EVENT;
      else if (type === 'api-request-shape') {
        const catalog = buildToolCatalog(coerceObjectArray(coerceObject(shape).tools), getMcpServerName);
        if (catalog.length > 0) yield { kind: 'session', metadata: { catalog } };
      } else if (!isMetadataRecord(coerceString(type), sessionId)) yield UNKNOWN_LINE_EVENT;
    },
  };
}

export default {
  listTranscripts: (env) =>
    findJsonLineTranscripts(join(getClaudeConfigDirectory(env), 'projects'), '**/*.jsonl', createSessionReader),
  listInstructionFiles: (env, cwd) => [
    join(getClaudeConfigDirectory(env), 'CLAUDE.md'),
    ...listAncestorPaths(cwd, 'CLAUDE.md', 'CLAUDE.local.md', join('.claude', 'CLAUDE.md')),
  ],
  hasSubscription(env) {
    if (env.ANTHROPIC_API_KEY || env.ANTHROPIC_AUTH_TOKEN) return false;
    // A Console login also has an account, but is billed through the key that it creates.
    const { oauthAccount, primaryApiKey } = readJsoncFile(getClaudeStatePath(env));
    return Boolean(env.CLAUDE_CODE_OAUTH_TOKEN || (oauthAccount && !primaryApiKey));
  },
  compactionHeadroomTokens: 33_000,
} satisfies HistoryReader;
