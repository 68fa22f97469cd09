/**
 * What format 2 adds to `decisions`. An empty `form` is a tombstone: the replacement was pruned.
 * - `used_at`: when a request last replayed the row. Null for a row that only format 1 has used.
 * - `contested`: 1 if the result was also sent unmodified, during an outage.
 * - `claimed_by`: for a format-1 key that conversations could share, the key of the first one that used it since.
 */
export const DECISION_COLUMNS = `
ALTER TABLE decisions ADD COLUMN used_at BIGINT;
ALTER TABLE decisions ADD COLUMN contested BIGINT;
ALTER TABLE decisions ADD COLUMN claimed_by TEXT;
INSERT INTO totals (name, value) SELECT 'replacement_bytes', coalesce(sum(length(form)), 0) FROM decisions;
`;
