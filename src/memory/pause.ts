import { UserError } from '../util/user-error.ts';
import { NOTES_SESSION } from './observation.ts';
import type { Memory } from './open-memory.ts';
import { touchSession } from './store/sessions.ts';

/** Environment variables in which agents pass the session id to the commands that they run. */
const SESSION_VARIABLES = ['CLAUDE_CODE_SESSION_ID', 'CODEX_THREAD_ID'];

function resolveSessionId(memory: Memory, requestedSession: string | undefined): string | undefined {
  const envSessionId = SESSION_VARIABLES.map((name) => memory.settings.env[name]).find(Boolean);
  if (requestedSession !== 'current') return requestedSession ?? envSessionId;
  // The prompt that issued this command has just made its session the most recently active one.
  const currentSessionId =
    envSessionId ??
    memory.queryValue<string>('SELECT id FROM sessions WHERE id != ? ORDER BY last_at DESC LIMIT 1', NOTES_SESSION);
  if (!currentSessionId)
    throw new UserError(`No agent has had a session in ${memory.project} since its hooks were installed.`);
  return currentSessionId;
}

/**
 * Pauses or resumes recording and injection for a session, and returns its id. Without `requestedSession`, and outside
 * an agent, it applies to the entire project.
 */
export function setPaused(memory: Memory, paused: boolean, requestedSession?: string): string | undefined {
  const session_id = resolveSessionId(memory, requestedSession);
  memory.runTransaction(() => {
    if (session_id) {
      touchSession(memory, { session_id, ts: Date.now() });
      memory.runStatement('UPDATE sessions SET paused = ? WHERE id = ?', Number(paused), session_id);
    }
    if (!session_id || !paused) memory.runStatement('UPDATE project SET paused = ?', Number(paused));
  });
  return session_id;
}
