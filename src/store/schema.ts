// The store's tables, one script per format version. A released script never changes: add the next one.
import { buildAnnotationTablesSql } from './annotations-schema.ts';
import { BILLING_COLUMNS } from './billing-schema.ts';
import { CHECKPOINT_TABLES } from './checkpoints-schema.ts';
import { DECISION_COLUMNS } from './decisions-schema.ts';
import { PRINCIPAL_COLUMNS } from './principals-schema.ts';
import { SCOPE_RECORD_TABLES, SCOPE_TABLES } from './scopes-schema.ts';

/** The column types that SQLite and Postgres spell differently. */
export interface ColumnTypes {
  blob: string;
  serial: string;
}

const buildCoreTablesSql = ({ blob, serial }: ColumnTypes) => `
CREATE TABLE originals (
  handle TEXT PRIMARY KEY,
  owner TEXT NOT NULL,
  kind TEXT NOT NULL,
  bytes BIGINT NOT NULL,
  used_at BIGINT NOT NULL,
  body ${blob} NOT NULL
);
CREATE INDEX originals_by_owner ON originals (owner, kind, used_at);

CREATE TABLE decisions (
  id ${serial},
  owner TEXT NOT NULL,
  key TEXT NOT NULL,
  at BIGINT NOT NULL,
  session TEXT NOT NULL,
  agent TEXT NOT NULL,
  tool TEXT NOT NULL,
  reason TEXT NOT NULL,
  format TEXT NOT NULL,
  transforms TEXT NOT NULL,
  tokens_before BIGINT NOT NULL,
  tokens_after BIGINT NOT NULL,
  handle TEXT,
  lossy BIGINT NOT NULL,
  leans TEXT NOT NULL,
  form ${blob},
  UNIQUE (owner, key)
);
CREATE INDEX decisions_by_session ON decisions (session);

CREATE TABLE requests (
  id ${serial},
  at BIGINT NOT NULL,
  run TEXT NOT NULL,
  session TEXT NOT NULL,
  agent TEXT NOT NULL,
  provider TEXT NOT NULL,
  model TEXT NOT NULL,
  mode TEXT NOT NULL,
  status BIGINT NOT NULL,
  input_tokens BIGINT,
  cache_read_tokens BIGINT,
  cache_write_tokens BIGINT,
  output_tokens BIGINT,
  saved_new_tokens BIGINT NOT NULL,
  saved_old_tokens BIGINT NOT NULL,
  retrieve_call_tokens BIGINT NOT NULL,
  only_retrieves BIGINT NOT NULL,
  reasons TEXT NOT NULL,
  retrieved TEXT NOT NULL
);
CREATE INDEX requests_by_time ON requests (at);

CREATE TABLE telemetry_events (
  id ${serial},
  install_id TEXT NOT NULL,
  received_at BIGINT NOT NULL,
  address TEXT,
  fields TEXT NOT NULL
);
CREATE INDEX telemetry_by_install ON telemetry_events (install_id);
CREATE INDEX telemetry_by_time ON telemetry_events (received_at);

CREATE TABLE totals (name TEXT PRIMARY KEY, value BIGINT NOT NULL);
INSERT INTO totals VALUES ('original_bytes', 0), ('refused_bytes', 0), ('prunes', 0);
`;

const buildMaintenanceTablesSql = ({ blob }: ColumnTypes) => `
CREATE TABLE key_check (id BIGINT PRIMARY KEY, body ${blob} NOT NULL);
CREATE TABLE request_rollups (last_at BIGINT PRIMARY KEY, row_count BIGINT NOT NULL, body ${blob} NOT NULL);
`;

/** Each driver's triggers that keep `original_bytes` and `replacement_bytes` equal to the sizes of the stored blobs. */
export interface ByteCounterTriggers {
  originals: string;
  replacements: string;
}

export const buildMigrations = (types: ColumnTypes, triggers: ByteCounterTriggers): string[] => [
  buildCoreTablesSql(types) + triggers.originals + SCOPE_TABLES,
  [
    BILLING_COLUMNS,
    CHECKPOINT_TABLES,
    DECISION_COLUMNS,
    PRINCIPAL_COLUMNS,
    SCOPE_RECORD_TABLES,
    triggers.replacements,
    buildMaintenanceTablesSql(types),
    buildAnnotationTablesSql(types),
  ].join(''),
];
