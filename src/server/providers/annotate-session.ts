// Stores a session's project and task, from its first request that has a message of the user.
import { LRUCache } from 'lru-cache';
import type { Mode } from '../../config/proxy-settings.ts';
import type { Conversation } from '../../policy/conversation.ts';
import { enqueueSessionAnnotation } from '../../store/annotations.ts';
import type { Store } from '../../store/store.ts';

const MAX_TASK_CHARS = 200;
const MAX_SCANNED_ENTRIES = 32;
const MAX_SCANNED_BYTES = 512 * 1024;
/** The start of a user message that the agent wrote: a tagged block, or Codex's copy of an instruction file. */
const INJECTED_MESSAGE = /^\s*(?:<[\w -]+>|# AGENTS\.md instructions)/;
const CLOSING_TAG = /<\/[\w -]+>/g;
/** How Claude Code, OpenCode, Codex and Gemini CLI state their working directory, as a JSON string's content. */
export const WORKING_DIRECTORY =
  /(?:[Ww]orking directory: |<cwd>|Workspace Directories:\*\*\\n +- )((?:\/|[A-Za-z]:)(?:[^"\\<]|\\\\){0,400})/;

const annotatedSessions = new WeakMap<Store, LRUCache<string, true>>();

function findTask({ entries, retrieve }: Conversation): string | undefined {
  const firstEntries = entries.slice(0, MAX_SCANNED_ENTRIES);
  // A request without tools may be the agent's own, such as one for a title.
  if (retrieve === 'absent' && !firstEntries.some(({ kind }) => kind === 'call')) return undefined;
  for (const entry of firstEntries) {
    if (entry.kind !== 'user') continue;
    const text = INJECTED_MESSAGE.test(entry.text) ? entry.text.split(CLOSING_TAG).at(-1) : entry.text;
    if (text?.trim() && !INJECTED_MESSAGE.test(text)) return text.trim().slice(0, MAX_TASK_CHARS).replace(/\s+/g, ' ');
  }
  return undefined;
}

/** `directory` is that of a wrapped run. Record mode stores no task, because it stores no content. */
export function annotateSession(
  store: Store,
  { session, mode }: { session: string; mode: Mode },
  conversation: Conversation,
  body: Buffer,
  directory?: string,
): void {
  const sessions = annotatedSessions.getOrInsertComputed(store, () => new LRUCache({ max: 1000, ttl: 3_600_000 }));
  const task = session && !sessions.has(session) && findTask(conversation);
  if (!task) return;
  sessions.set(session, true);
  const project =
    directory ?? WORKING_DIRECTORY.exec(body.toString('utf8', 0, MAX_SCANNED_BYTES))?.[1]?.replaceAll('\\\\', '\\');
  enqueueSessionAnnotation(store, session, { project, task: mode === 'record' ? undefined : task });
}
