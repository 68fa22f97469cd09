// What format 2 adds to price a request.
export const BILLING_COLUMNS = `
ALTER TABLE requests ADD COLUMN cache_write_1h_tokens BIGINT;
ALTER TABLE requests ADD COLUMN is_subscription BIGINT;
`;
