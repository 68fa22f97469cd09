/**
 * What format 2 adds for principals and erasure.
 * - `requests.principal`: null for the operator.
 * - `originals.decision_key`: for a result that a checkpoint evicted, the key of its decision.
 */
export const PRINCIPAL_COLUMNS = `
ALTER TABLE requests ADD COLUMN principal TEXT;
ALTER TABLE originals ADD COLUMN decision_key TEXT;
INSERT INTO totals (name, value) VALUES ('erasures', 0);
`;
