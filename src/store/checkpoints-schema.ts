// What format 2 adds for checkpoints.
export const CHECKPOINT_TABLES = `
ALTER TABLE requests ADD COLUMN checkpoint TEXT;

CREATE TABLE positions (
  key TEXT PRIMARY KEY,
  at BIGINT NOT NULL,
  revision BIGINT NOT NULL,
  checkpoint TEXT,
  is_withdrawn BIGINT NOT NULL,
  response TEXT
);
`;
