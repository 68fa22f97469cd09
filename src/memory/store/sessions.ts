import { removeHarnessText } from '../capture/remove-harness-text.ts';
import type { NewObservation } from '../observation.ts';
import { toSingleLine } from '../truncate.ts';
import type { MemoryStore } from './open-store.ts';

const TITLE_CHARS = 100;
const TITLE_PROMPT_COUNT = 5;
/** A shorter prompt, such as "hi" or "continue", does not describe a task. */
const MIN_TASK_CHARS = 15;

export interface Session {
  id: string;
  /** The start of the prompt that states the session's task. */
  title: string | null;
  branch: string | null;
  agent: string | null;
  started_at: number;
  last_at: number;
  observations: number;
}

/** Records activity in a session, creating the session if necessary, and returns its session number. */
export const touchSession = (
  store: MemoryStore,
  { session_id, agent, ts }: Pick<NewObservation, 'session_id' | 'agent' | 'ts'>,
) =>
  store.queryValue(
    `INSERT INTO sessions (id, agent, started_at, last_at) VALUES (?1, ?2, ?3, ?3)
     ON CONFLICT (id) DO UPDATE SET agent = coalesce(agent, ?2), started_at = min(started_at, ?3), last_at = max(last_at, ?3)
     RETURNING lane`,
    session_id,
    agent ?? null,
    ts,
  ) as number;

export const findSessionNumber = (store: MemoryStore, sessionId: string): number | undefined =>
  store.queryValue('SELECT lane FROM sessions WHERE id = ?', sessionId);

/** Returns the first of `prompts` that is long enough to describe a task, or else the first. */
export const findTaskPrompt = <Prompt extends { content: string }>(prompts: Prompt[]): Prompt | undefined =>
  prompts.find(({ content }) => content.length >= MIN_TASK_CHARS) ?? prompts[0];

function getSessionTitle(store: MemoryStore, sessionId: string): string | null {
  const prompts = store
    .queryRows<{ content: string }>(
      `SELECT content FROM observations WHERE session_id = ? AND kind = 'user_prompt' AND retired IS NULL
       ORDER BY ts, id LIMIT ${TITLE_PROMPT_COUNT}`,
      sessionId,
    )
    .map(({ content }) => ({ content: removeHarnessText(content) }));
  return toSingleLine(findTaskPrompt(prompts)?.content ?? '', TITLE_CHARS) || null;
}

/** Lists the sessions that have at least one active observation, newest first. */
export const listSessions = (store: MemoryStore, limit: number): Session[] =>
  store
    .queryRows<Omit<Session, 'title'>>(
      `SELECT id, agent, started_at, last_at,
         (SELECT branch FROM observations WHERE session_id = recent.id AND +branch IS NOT NULL ORDER BY ts DESC LIMIT 1) AS branch,
         (SELECT count(*) FROM observations WHERE session_id = recent.id AND retired IS NULL) AS observations
       FROM (SELECT * FROM sessions
             WHERE EXISTS (SELECT 1 FROM observations WHERE session_id = sessions.id AND retired IS NULL)
             ORDER BY last_at DESC LIMIT ?) AS recent`,
      limit,
    )
    .map((session) => ({ ...session, title: getSessionTitle(store, session.id) }));

export const isPaused = (store: MemoryStore, sessionId = ''): boolean =>
  Boolean(store.queryValue('SELECT paused OR (SELECT paused FROM sessions WHERE id = ?) FROM project', sessionId));
