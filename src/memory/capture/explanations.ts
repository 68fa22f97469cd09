// Text that the agent writes between tool calls, where it states most causes and decisions. No hook receives it, so the
// part of the transcript that the turn appended is read when the turn ends.
import { statSync } from 'node:fs';
import { isRecord, type JsonObject } from '../../util/is-record.ts';
import { parseRecord } from '../../util/parse-record.ts';
import type { NewObservation } from '../observation.ts';
import type { PrivateTerms } from '../privacy/private-terms.ts';
import type { MemoryStore } from '../store/open-store.ts';
import { isPaused } from '../store/sessions.ts';
import { readFileTail } from './read-file-tail.ts';
import { sanitizeMessage } from './sanitize-message.ts';
import { extractText } from './tool-result.ts';

const MAX_TURN_BYTES = 16 * 1024 * 1024;
const MIN_STATEMENT_CHARS = 50;

const REASON =
  /\b(?:because|since|caused?|due to|instead|rather than|so that|revert|the (?:issue|problem|bug|fix) (?:is|was))/i;
const ANNOUNCEMENT =
  /^(?:(?:now|next|first|then|also),? )?(?:let me|let's|i'll|i will|i need to|i'm going to)\b|^now |:$/i;

/** Returns false for text that only announces the next call, such as "Now let me run the tests". */
export const isExplanation = (text: string): boolean =>
  REASON.test(text) ||
  text
    .split(/(?<=[.!?:])\s+/)
    .filter((sentence) => !ANNOUNCEMENT.test(sentence))
    .join(' ').length >= MIN_STATEMENT_CHARS;

/** Reads the formats of Claude Code, Codex and Gemini CLI. Their history readers would double a hook's start-up time. */
function readAssistantTexts(transcript: string): { text: string; ts: number }[] {
  return transcript.split('\n').flatMap((line) => {
    const record = /"(?:assistant|gemini)"/.test(line) && parseRecord(line);
    if (!record || record.isSidechain || record.isApiErrorMessage) return [];
    const message = record.message ?? record.payload ?? record;
    if (!isRecord(message) || (message.role ?? message.type) !== (record.type === 'gemini' ? 'gemini' : 'assistant'))
      return [];
    return [message.content].flat().map((block) => ({
      text: extractText(isRecord(block) ? (!block.thought && block.text) || '' : block),
      ts: Date.parse(extractText(record.timestamp)),
    }));
  });
}

/**
 * Returns the explanations since the session's previous prompt or reply, followed by `observation`, and advances the
 * session's transcript offset. Text that was written while the session was paused is never returned.
 */
export async function prependExplanations(
  store: MemoryStore,
  payload: JsonObject,
  observation: NewObservation,
  privateTerms: PrivateTerms,
): Promise<NewObservation[]> {
  const { session_id, agent, ts } = observation;
  const path = extractText(payload.transcript_path);
  const size = (path && statSync(path, { throwIfNoEntry: false })?.size) || 0;
  const offset = store.queryValue('SELECT transcript_offset FROM sessions WHERE id = ?', session_id) ?? size;
  const isRecording = !isPaused(store, session_id);
  store.runStatement('UPDATE sessions SET transcript_offset = ? WHERE id = ?', isRecording ? size : null, session_id);
  if (!isRecording) return [];

  // OpenCode has no transcript file, so its plugin sends the texts.
  const texts = [payload.assistant_messages ?? []].flat().map((text) => ({ text: extractText(text), ts }));
  if (size > offset)
    texts.push(...readAssistantTexts(readFileTail(path, Math.min(size - offset, MAX_TURN_BYTES)).toString()));
  // Gemini CLI reports all of a turn's text as its reply.
  const finalText = payload.prompt_response ? await sanitizeMessage(texts.at(-1)?.text ?? '', privateTerms) : '';
  const content = finalText && observation.content.endsWith(finalText) ? finalText : observation.content;
  const explanations = new Map<string, NewObservation>();
  for (const message of texts.filter(({ text }) => isExplanation(text))) {
    const text = await sanitizeMessage(message.text, privateTerms);
    // The final reply is in the transcript too, and may be appended only after the stop hook has stored it.
    const isReply =
      content === text ||
      store.queryValue(
        "SELECT content = ? FROM observations WHERE session_id = ? AND kind = 'assistant_reply' ORDER BY ts DESC LIMIT 1",
        text,
        session_id,
      );
    if (text && !isReply)
      explanations.set(text, {
        session_id,
        agent,
        ts: Math.min(ts, message.ts || ts),
        kind: 'explanation',
        content: text,
      });
  }
  return [...explanations.values(), { ...observation, content }];
}
