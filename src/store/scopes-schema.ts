/** The middleware's tables in format 1. They contain no content: that is in `decisions` and `originals`, by `owner`. */
export const SCOPE_TABLES = `
CREATE TABLE scopes (
  authority TEXT PRIMARY KEY,
  owner TEXT NOT NULL UNIQUE,
  principal TEXT NOT NULL,
  state TEXT NOT NULL,
  created_at BIGINT NOT NULL,
  ends_at BIGINT NOT NULL,
  revision BIGINT NOT NULL,
  used_rows BIGINT NOT NULL,
  used_bytes BIGINT NOT NULL
);
CREATE INDEX scopes_by_end ON scopes (state, ends_at);
CREATE INDEX scopes_by_principal ON scopes (principal, state);

CREATE TABLE manifests (
  owner TEXT NOT NULL,
  adapter TEXT NOT NULL,
  sequence BIGINT NOT NULL,
  items BIGINT NOT NULL,
  digest TEXT NOT NULL,
  PRIMARY KEY (owner, adapter)
);

CREATE TABLE receipts (
  owner TEXT NOT NULL,
  logical_call_id TEXT NOT NULL,
  attempt_id TEXT NOT NULL,
  event_kind TEXT NOT NULL,
  at BIGINT NOT NULL,
  input_tokens BIGINT,
  output_tokens BIGINT,
  cache_read_tokens BIGINT,
  cache_write_tokens BIGINT,
  reasoning_tokens BIGINT,
  PRIMARY KEY (owner, logical_call_id, attempt_id, event_kind)
);
`;

/** Format 2. A scope from format 1 has an empty `namespace` and `session_hash`. */
export const SCOPE_RECORD_TABLES = `
ALTER TABLE scopes ADD COLUMN namespace TEXT NOT NULL DEFAULT '';
ALTER TABLE scopes ADD COLUMN session_hash TEXT NOT NULL DEFAULT '';
CREATE INDEX scopes_by_session ON scopes (session_hash);

CREATE TABLE decision_digests (
  authority TEXT NOT NULL,
  key_hash TEXT NOT NULL,
  digest TEXT NOT NULL,
  handle TEXT,
  PRIMARY KEY (authority, key_hash)
);

CREATE TABLE middleware_usage (
  at BIGINT NOT NULL,
  principal TEXT NOT NULL,
  namespace TEXT NOT NULL,
  results BIGINT NOT NULL,
  tokens_before BIGINT NOT NULL,
  removed_tokens BIGINT NOT NULL,
  would_save_tokens BIGINT NOT NULL,
  retrieves BIGINT NOT NULL,
  retrieved_tokens BIGINT NOT NULL,
  PRIMARY KEY (at, principal, namespace)
);
`;
