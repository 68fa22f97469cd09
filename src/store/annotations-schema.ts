/**
 * What format 2 adds for the dashboard. `key` is a decision's key, a retrieve call's id, or `session:` and a session id.
 * - `stub_handle`: the handle that the result has if a checkpoint evicts it.
 * - `retrieved_handle`: for the result of a retrieve call, the handle that it requested.
 */
export const buildAnnotationTablesSql = ({ blob }: { blob: string }): string => `
CREATE TABLE annotations (
  key TEXT PRIMARY KEY,
  owner TEXT NOT NULL,
  at BIGINT NOT NULL,
  stub_handle TEXT,
  retrieved_handle TEXT,
  body ${blob} NOT NULL
);
CREATE INDEX annotations_by_retrieved_handle ON annotations (retrieved_handle) WHERE retrieved_handle IS NOT NULL;
`;
