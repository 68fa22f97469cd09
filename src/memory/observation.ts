import { formatLocalDate } from '../util/format-local-date.ts';

/** One stored memory record. The field names are column names and appear in exports. */
export interface Observation {
  id: number;
  session_id: string;
  /** Epoch milliseconds. */
  ts: number;
  /** The hooks write `user_prompt`, `tool_use`, `explanation` and `assistant_reply`; see also `NOTE_KINDS`. */
  kind: string;
  content: string;
  agent?: string;
  /** The git branch that was checked out at a prompt or reply. */
  branch?: string;
  /** Ids of the observations that a lesson or semantic fact was derived from. */
  provenance?: number[];
  /** The normalized identity of a tool call, shared by its retries. */
  call?: string;
  /** The failure signature of a failed call, or of the failure that a lesson fixes. */
  failure?: string;
  /** The name of the Markdown file that this note mirrors. */
  source?: string;
  /** The reason for a soft delete. When set, the observation is excluded from search and injection. */
  retired?: 'forgotten' | 'superseded';
}

export interface NewObservation extends Omit<Observation, 'id'> {
  /** True for a call whose success is certain. It is not stored. */
  hasSucceeded?: boolean;
}

/** `id` is the id in the source database, and `cwd` is the session's working directory, if known. */
export type ImportedObservation = NewObservation & { id?: number; cwd?: string };

/** Kinds that are self-contained, unlike session turns. */
const NOTE_KINDS = ['explicit', 'semantic', 'lesson'];

export const isNote = ({ kind }: { kind: string }): boolean => NOTE_KINDS.includes(kind);

/** The session id of notes created outside an agent session. */
export const NOTES_SESSION = 'notes';

/** Maximum content length for `save`, `sync` and `import`. */
export const MAX_CONTENT_CHARS = 1_000_000;

export const MAX_SESSION_ID_CHARS = 200;

/** Formats an observation's id, date, kind and agent, such as `#12 2027-01-05 lesson, codex`. */
export const formatObservationLabel = ({
  id,
  ts,
  kind,
  agent,
}: Pick<Observation, 'id' | 'ts' | 'kind' | 'agent'>): string =>
  `#${id} ${formatLocalDate(ts)} ${kind}${agent ? `, ${agent}` : ''}`;
