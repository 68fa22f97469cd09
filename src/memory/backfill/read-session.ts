// Converts one transcript into the observations that the hooks would have recorded, with the same redaction.
import type { HistoryEvent, SessionMetadata } from '../../agents/history/history.ts';
import type { ToolCallEntry, ToolResultEntry } from '../../policy/conversation.ts';
import { describeCall } from '../capture/describe-call.ts';
import { isExplanation } from '../capture/explanations.ts';
import { sanitizeMessage, sanitizePrompt } from '../capture/sanitize-message.ts';
import type { MemorySettings } from '../load-memory-settings.ts';
import { MAX_SESSION_ID_CHARS, type NewObservation } from '../observation.ts';
import type { PrivateTerms } from '../privacy/private-terms.ts';
import { toHookPayload } from './to-hook-payload.ts';

export interface SessionSource {
  agent: string;
  events: AsyncIterable<HistoryEvent> | Iterable<HistoryEvent>;
  /** Used for events that precede every timestamp. */
  modifiedAtMs: number;
}

/** Returns no observations for a sub-agent, or if `isIncluded` returns false for the session's working directory. */
export async function readSessionObservations(
  { agent, events, modifiedAtMs }: SessionSource,
  settings: MemorySettings,
  isIncluded: (cwd: string) => boolean,
): Promise<NewObservation[]> {
  const privateTerms: PrivateTerms = new Set();
  const observations: NewObservation[] = [];
  const pendingCalls = new Map<string, { call: ToolCallEntry; results: ToolResultEntry[] }>();
  let [metadata, ts]: [SessionMetadata, number] = [{}, 0];
  let [undatedPrompts, assistantTexts]: [NewObservation[], string[]] = [[], []];

  function addObservation(fields: Pick<NewObservation, 'kind' | 'content' | 'branch'>): NewObservation {
    const observation = {
      session_id: metadata.id?.slice(0, MAX_SESSION_ID_CHARS) ?? '',
      ts: ts || Math.round(modifiedAtMs),
      agent,
      ...fields,
    };
    if (observation.content) observations.push(observation);
    return observation;
  }

  /** The last text before a prompt, or before the end, is the turn's reply. */
  async function flushAssistantTexts(isTurnEnd: boolean): Promise<void> {
    const reply = isTurnEnd ? assistantTexts.pop() : undefined;
    for (const text of assistantTexts.filter(isExplanation))
      addObservation({ kind: 'explanation', content: await sanitizeMessage(text, privateTerms) });
    if (reply)
      addObservation({
        kind: 'assistant_reply',
        content: await sanitizeMessage(reply, privateTerms),
        branch: metadata.branch,
      });
    assistantTexts = [];
  }

  async function flushCompletedCalls(): Promise<void> {
    for (const [id, { call, results }] of pendingCalls) {
      if (results.length === 0) continue;
      pendingCalls.delete(id);
      const payload = { cwd: metadata.cwd, ...toHookPayload(agent, call, results) };
      addObservation({ kind: 'tool_use', content: '', ...(await describeCall(payload, settings, privateTerms)) });
    }
  }

  for await (const event of events) {
    if (event.kind === 'session') {
      metadata = { ...metadata, ...event.metadata };
      if (metadata.isSubagent || (event.metadata.cwd && !isIncluded(event.metadata.cwd))) return [];
    } else if (event.kind === 'result') pendingCalls.get(event.callId)?.results.push(event);
    else await flushCompletedCalls();

    if (event.kind === 'request' && event.at > 0) {
      // Histories date only replies, so a prompt gets the time of the reply that follows it.
      ts = Math.max(ts, event.at);
      for (const prompt of undatedPrompts) prompt.ts = ts;
      undatedPrompts = [];
    } else if (event.kind === 'assistant' && event.text.trim()) assistantTexts.push(event.text);
    else if (event.kind === 'call') {
      await flushAssistantTexts(false);
      pendingCalls.set(event.id, { call: event, results: [] });
    } else if (event.kind === 'user') {
      await flushAssistantTexts(true);
      const content = 'isSynthetic' in event ? '' : await sanitizePrompt(event.text, privateTerms);
      undatedPrompts.push(addObservation({ kind: 'user_prompt', content, branch: metadata.branch }));
    }
  }
  await flushCompletedCalls();
  await flushAssistantTexts(true);
  return metadata.id && metadata.cwd ? observations : [];
}
