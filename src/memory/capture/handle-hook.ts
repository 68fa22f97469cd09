// Handles an agent's hook event: records an observation and selects the context to inject.
import type { JsonObject } from '../../util/is-record.ts';
import { isSqliteBusy } from '../../util/open-sqlite.ts';
import { findBranch, findProject } from '../find-project.ts';
import { createInjectionCandidate, type InjectionCandidate, injectCandidates } from '../inject/inject.ts';
import type { MemorySettings } from '../load-memory-settings.ts';
import { MAX_SESSION_ID_CHARS, type NewObservation } from '../observation.ts';
import { type Memory, openMemory } from '../open-memory.ts';
import type { PrivateTerms } from '../privacy/private-terms.ts';
import { deleteExpiredPrivateTerms, openPrivateTerms } from '../privacy/private-terms-file.ts';
import { getStoreDirectory, getStorePath } from '../store/open-store.ts';
import { completeProjectRecord } from '../store/project-records.ts';
import { isPaused, touchSession } from '../store/sessions.ts';
import { describeCall } from './describe-call.ts';
import { prependExplanations } from './explanations.ts';
import { findLessons } from './lessons.ts';
import { recordObservation } from './record-observation.ts';
import { sanitizeMessage, sanitizePrompt } from './sanitize-message.ts';
import { extractText } from './tool-result.ts';

export const HOOK_EVENTS = ['session-start', 'user-prompt-submit', 'post-tool-use', 'stop'] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

const BUSY_TIMEOUT_MS = 200;

async function extractObservation(
  event: HookEvent,
  payload: JsonObject,
  settings: MemorySettings,
  privateTerms: PrivateTerms,
): Promise<Omit<NewObservation, 'session_id' | 'ts'>> {
  if (event === 'post-tool-use')
    return { kind: 'tool_use', content: '', ...(await describeCall(payload, settings, privateTerms)) };
  if (event === 'stop') {
    const reply = extractText(payload.last_assistant_message ?? payload.prompt_response);
    return { kind: 'assistant_reply', content: await sanitizeMessage(reply, privateTerms) };
  }
  return { kind: 'user_prompt', content: await sanitizePrompt(extractText(payload.prompt), privateTerms) };
}

async function getBackgroundCandidates(
  memory: Memory,
  event: HookEvent,
  payload: JsonObject,
  observation: NewObservation,
): Promise<InjectionCandidate[]> {
  const { session_id, content } = observation;
  const promptCandidates = content
    ? await (await import('../inject/prompt-candidates.ts')).getPromptCandidates(memory, session_id, content)
    : [];
  if (event !== 'session-start') return promptCandidates;
  deleteExpiredPrivateTerms(memory.settings);
  completeProjectRecord(getStoreDirectory(memory.settings), memory.project);
  // After a clear or compaction the injected text is no longer in the agent's context, so it may be injected again.
  const isContextReset = /^(?:clear|compact)$/.test(extractText(payload.source));
  if (isContextReset) memory.runStatement('DELETE FROM injections WHERE session_id = ?', session_id);
  const { getSessionStartCandidates } = await import('../inject/session-start-candidates.ts');
  return [...promptCandidates, ...(await getSessionStartCandidates(memory, observation, isContextReset))];
}

/** Returns the text to inject, if any. */
export async function handleHook(
  event: HookEvent,
  payload: JsonObject,
  settings: MemorySettings,
  agent?: string,
): Promise<string | undefined> {
  if (!settings.enabled) return undefined;
  const session_id = extractText(payload.session_id).slice(0, MAX_SESSION_ID_CHARS) || 'unknown';
  const cwd = extractText(payload.cwd) || process.cwd();
  const isToolEvent = event === 'post-tool-use';
  using privateTerms = openPrivateTerms(session_id, settings);
  const observation: NewObservation = {
    session_id,
    ts: Date.now(),
    agent,
    branch: isToolEvent ? undefined : findBranch(cwd, settings.home),
    ...(await extractObservation(event, payload, settings, privateTerms)),
  };
  const needsBackground = event === 'session-start' || event === 'user-prompt-submit';
  const recordsSessions = settings.provider === 'cavemem';
  const needsExplanations = recordsSessions && (event === 'stop' || event === 'user-prompt-submit');
  let needsRecording = recordsSessions && observation.content !== '';
  if (!needsRecording && !needsBackground && !needsExplanations) return undefined;

  const project = findProject(cwd, settings.home, settings.env.CLAUDE_PROJECT_DIR || cwd);
  try {
    using memory = await openMemory(project, settings, BUSY_TIMEOUT_MS);
    if (!isToolEvent) touchSession(memory, observation);
    const observations = needsExplanations
      ? await prependExplanations(memory, payload, observation, privateTerms)
      : [observation];
    if (recordsSessions)
      memory.runTransaction(() => {
        for (const item of observations) if (item.content) recordObservation(memory, item);
      });
    needsRecording = false;
    if (isPaused(memory, session_id)) return undefined;
    if (needsBackground) {
      const candidates = await getBackgroundCandidates(memory, event, payload, observation);
      return injectCandidates(memory, session_id, candidates, 'background');
    }
    const [lesson] = observation.failure ? findLessons(memory, observation.failure) : [];
    return (
      lesson && injectCandidates(memory, session_id, [createInjectionCandidate(lesson, lesson.content)], 'recurrence')
    );
  } catch (error) {
    if (!isSqliteBusy(error)) throw error;
    if (needsRecording) (await import('./spool.ts')).spoolObservation(getStorePath(project, settings), observation);
    return undefined;
  }
}
