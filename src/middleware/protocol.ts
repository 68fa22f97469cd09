// Types and constants of wire protocol 1.1, shared by the client and the runtime.
import type { CompactionBoundary, Conversation, TextMessage, ToolCallEntry } from '../policy/conversation.ts';

export const ROUTE_PREFIX = '/caveman/v1/middleware/';
/** The cause of an error, percent-encoded except for spaces. The error body's schema allows only `code`. */
export const ERROR_DETAIL_HEADER = 'caveman-middleware-error-detail';
export const TOKEN_PATTERN = /^[A-Za-z0-9._:/-]{1,256}$/;
export const SCOPED_HANDLE_PATTERN = /^cmw_[0-9a-f]{48}$/;

/**
 * Feature flag of the caveman-ts protocol extension: the `conversation` field of `optimize`, and the fields that depend
 * on it.
 */
export const CONVERSATION_FEATURE = 'conversation_v1';

/** Feature flag of the `all_branches` field of `sessions/delete`. */
export const ALL_BRANCHES_FEATURE = 'all_branches_v1';

export interface WireScope {
  namespace: string;
  session_id: string;
  branch_id: string;
  cache_epoch: string;
}

export interface Capabilities {
  runtime_build: string;
  policy_revision: string;
  mode: 'record' | 'compress';
  retention_seconds: number;
  protocol: { min: number; max: number };
  features: string[];
  limits: {
    deadline_ms: number;
    retrieve_deadline_ms: number;
    request_bytes: number;
    segment_bytes: number;
    page_bytes: number;
    max_segments: number;
  };
  transforms: { transform_id: string }[];
  /** The runtime's `protect` settings, so that a client need not send the results that they name. */
  protect?: Record<'tools' | 'commands' | 'paths', string[]>;
}

export interface Segment {
  id: string;
  source_id: string;
  kind: 'tool_result' | 'artifact';
  cache_region: string;
  /** If the request has `conversation`, it may be omitted for a segment that the model has already received. */
  content?: string;
  sha256: string;
  protected: boolean;
  opaque: boolean;
}

/** The fields of a replacement that describe what the model received. */
export interface WireReplacement {
  text: string;
  transform_id: string;
  /** Absent for a lossless replacement. */
  recovery_handle?: string;
  /** Ids of the earlier texts that the replacement back-references. */
  leans?: string[];
  tokens_before: number;
  tokens_after: number;
}

export interface ResultEntry {
  kind: 'result';
  call_id: string;
  segment_id: string;
  /**
   * What the client has already sent to the model. `whole`: the unmodified result. `unconfirmed`: the unmodified
   * result, sent without a response from the runtime.
   */
  shown?: WireReplacement | 'whole' | 'unconfirmed';
}

export type WireEntry = TextMessage | ToolCallEntry | CompactionBoundary | ResultEntry;

export interface WireConversation extends Pick<Conversation, 'retrieve' | 'forgetful'> {
  /** The `request_id` of an earlier request whose entries precede `entries`. */
  base?: string;
  entries: WireEntry[];
  /** If true, the runtime reopens the scope when it has expired. */
  reopen?: boolean;
  /** If true, an earlier result without a decision is treated as it would be in a new scope. */
  rebuild?: boolean;
  /** If true, a replacement that cannot be reproduced fails the request with `history_changed`. */
  strict?: boolean;
}

export interface OptimizeRequest {
  request_id: string;
  logical_call_id: string;
  attempt_id: string;
  idempotency_key: string;
  scope: WireScope;
  sequence: number;
  adapter: { id: string; version: string; framework_version: string; serialization_revision: string };
  model: { provider: string; id: string; protocol: string } | null;
  mode: 'record' | 'compress';
  policy: { revision: string; transforms: string[] };
  context_manifest: { id: string; sha256: string }[];
  recovery_binding: { id: string; kind: string; tool_name: string; overhead_text: string } | null;
  segments: Segment[];
  conversation?: WireConversation;
}

export interface SegmentReplacement extends WireReplacement {
  segment_id: string;
  source_id: string;
  original_sha256: string;
  sha256: string;
  transform_version: string;
  reused: boolean;
  unique_original: boolean;
}

export interface SkippedSegment {
  segment_id: string;
  reason: string;
  /** In record mode, for a request with `conversation`: the tokens that a replacement would have saved. */
  tokens_saved?: number;
}

/**
 * Plan reason: the runtime has not cached the request that `base` names and made no decision. Resend the full
 * conversation.
 */
export const BASE_UNKNOWN = 'base_unknown';

/** Plan reason: the deadline passed while earlier replacements were being recomputed. Resend with `rebuild`. */
export const REBUILD_INCOMPLETE = 'rebuild_incomplete';

/** Plan or segment reason: the runtime could not read or write its store, so the decision was not persisted. */
export const STATE_UNAVAILABLE = 'cache_state_unavailable';

export interface OptimizePlan {
  request_id: string;
  status: 'optimized' | 'bypassed' | 'record';
  reason: string;
  replacements: SegmentReplacement[];
  skipped: SkippedSegment[];
  /**
   * Set if earlier replacements were recomputed. `rebuilt`: there was no digest to verify them against.
   * `history_changed`: at least one differs from its digest.
   */
  history?: 'rebuilt' | 'history_changed';
  recovery: { binding_id: string; available: boolean; persistent: boolean; expires_at: number };
}

export interface RetrieveRequest {
  scope: WireScope;
  handle: string;
  offset?: number | null;
  limit?: number | null;
  query?: string | null;
  /** False if the client sends the model only part of the response, which it then reports in `conversation`. */
  metered?: boolean;
}

export interface DeleteRequest {
  scope: WireScope;
  /** If true, every scope with the same `namespace` and `session_id` is deleted. */
  all_branches?: boolean;
}

export interface RetrievePage {
  text: string;
  original_sha256: string;
  next_offset: number | null;
}

export interface Deletion {
  status: 'revoked';
  originals_deleted: boolean;
  deleted: { scopes: number; choices: number; grants: number; originals: number };
}
