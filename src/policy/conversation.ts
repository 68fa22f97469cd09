// The provider-neutral model of a request. Provider API formats, adapters and history readers all convert to it. The
// policy memoizes by object identity, so reuse an entry while it is unchanged, and never mutate one. Entries are
// serialized to trial files and the middleware protocol, so their field names are fixed.

/** A shorter result never gets a replacement, so it needs no decision key. This may be lowered, but never raised. */
export const MIN_COMPRESSIBLE_CHARS = 200;

export interface TextMessage {
  /** Every assistant turn needs an entry, even with no text: it shows that the model has seen the preceding results. */
  kind: 'user' | 'assistant';
  text: string;
  /** Set, in the provider's tokens, if the entry stands for thinking that is bound to the history before it. */
  thinkingTokens?: number;
}

export interface ToolCallEntry {
  kind: 'call';
  id: string;
  name: string;
  /** The tool's namespace, such as its MCP server, if the API keeps that apart from `name`. */
  namespace?: string;
  input: unknown;
}

/** One text of a tool result. A result with several texts has one entry for each. */
export interface ToolResultEntry {
  kind: 'result';
  callId: string;
  text: string;
  /** Whether the provider API's error flag is set. */
  isError?: boolean;
  /** The surrounding bytes were not fully parsed: replay an earlier replacement, but create no new one. */
  opaque?: boolean;
  /** Whether the provider API accepts images next to this text. */
  takesImages?: boolean;
  /**
   * A decision key supplied by a protocol that identifies results by their call and text. It overrides the computed
   * key, and `text` may then be empty for a result that already has a decision.
   */
  key?: string;
  /** Supplied by a protocol that states explicitly whether the model has yet to see the result. */
  isNew?: boolean;
  /** Treat the result as if the request could not call the retrieve tool. */
  isLosslessOnly?: boolean;
}

/** The provider hides all preceding entries from the model, as after provider-side compaction. */
export interface CompactionBoundary {
  kind: 'horizon';
  /**
   * Identifies the compaction, if the provider requires the turns that the client kept after it to be unchanged. It is
   * part of stored source ids.
   */
  id?: string;
}

export type Entry = TextMessage | ToolCallEntry | ToolResultEntry | CompactionBoundary;

/** Returns true if `part` belongs to an assistant turn. */
export const isAssistantEntry = (part: { kind: string } | undefined): boolean =>
  part?.kind === 'assistant' || part?.kind === 'call';

export interface Conversation {
  entries: readonly Entry[];
  /** `blocked`: the request has the retrieve tool, but does not let the model call it in this turn. */
  retrieve: 'callable' | 'blocked' | 'absent';
  /** Whether the provider may evict old tool results, in which case no back-references are created. */
  forgetful?: boolean;
  /** The request was not fully parsed: replay earlier replacements, but create no new ones. */
  opaque?: boolean;
  model?: string;
  /**
   * An object whose identity is stable across turns. State is cached under it, so earlier turns are not reprocessed.
   */
  conversationKey?: object;
}
