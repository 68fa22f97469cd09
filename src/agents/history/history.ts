// The agent-independent event model of a history. A reader only translates: it retains and writes nothing.
import type { Environment } from '../../config/resolve-settings.ts';
import type { Conversation, Entry } from '../../policy/conversation.ts';
import type { Usage } from '../../types/usage.ts';

export interface CatalogTool {
  name: string;
  /** The MCP server or namespace that it belongs to. Empty for the agent's own tools. */
  server: string;
  tokens: number;
}

export interface SessionMetadata extends Partial<Pick<Conversation, 'retrieve' | 'forgetful'>> {
  /** The session id that the agent sends to the provider. */
  id?: string;
  cwd?: string;
  branch?: string;
  isSubagent?: boolean;
  catalog?: CatalogTool[];
}

export interface HistoryRequest {
  /** A resumed or forked session repeats earlier replies under the same id. */
  id: string;
  at: number;
  provider: string;
  model: string;
  usage: Usage;
  /** The part of the output tokens that the provider reported as reasoning. */
  reasoningTokens?: number;
}

export type HistoryEvent =
  /** An entry of kind 'horizon' marks a compaction. */
  | Entry
  /** Text in the user's role that the agent generated. */
  | { kind: 'user'; text: string; isSynthetic: true }
  /** The start of a reply to the user messages and tool results that precede this event. */
  | { kind: 'reply' }
  /** The request that produced the latest reply. A later request event for the same reply replaces it. */
  | ({ kind: 'request' } & HistoryRequest)
  | { kind: 'session'; metadata: SessionMetadata }
  | { kind: 'skipped'; reason: 'torn' | 'unknown' };

/** One conversation. A sub-agent has its own. */
export interface Transcript {
  /** The approximate size in bytes, for the progress bar. */
  size: number;
  modifiedAtMs: number;
  read(onProgress: (size: number) => void): AsyncIterable<HistoryEvent> | Iterable<HistoryEvent>;
}

export interface HistoryReader {
  listTranscripts(env: Environment): Transcript[];
  /**
   * Returns the paths of the instruction files that the agent would include in every request in `cwd`. They need not
   * exist.
   */
  listInstructionFiles(env: Environment, cwd: string): string[];
  /** Returns true if the agent is signed in with a subscription, which is not billed by the token. It may throw. */
  hasSubscription?(env: Environment): boolean;
  /** How far below its context limit the agent compacts. */
  compactionHeadroomTokens?: number;
}

export const MALFORMED_LINE_EVENT: HistoryEvent = { kind: 'skipped', reason: 'torn' };
export const UNKNOWN_LINE_EVENT: HistoryEvent = { kind: 'skipped', reason: 'unknown' };
export const REPLY_EVENT: HistoryEvent = { kind: 'reply' };
export const COMPACTION_EVENT: HistoryEvent = { kind: 'horizon' };
