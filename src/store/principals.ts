// Maps a principal to the owner of its provider-route data. The derivation is part of the store's format.
import { hash } from 'node:crypto';
import { OPERATOR_OWNER, type Store } from './store.ts';

/** The name of the principal whose data has `OPERATOR_OWNER`. */
export const OPERATOR_PRINCIPAL = 'single_operator';

const PRINCIPAL_OWNER_PREFIX = 'principal:';

/** All owners of other principals have the same length, so none is a prefix of another. */
export const getPrincipalOwner = (principal: string): string =>
  principal === OPERATOR_PRINCIPAL ? OPERATOR_OWNER : PRINCIPAL_OWNER_PREFIX + hash('sha256', principal).slice(0, 32);

export const isScopeOwner = (owner: string): boolean =>
  owner !== OPERATOR_OWNER && !owner.startsWith(PRINCIPAL_OWNER_PREFIX);

/** Resolves to the number of replacements that `owner` has, and the stored bytes of those and of its originals. */
export async function readOwnerUsage({ sql }: Store, owner: string): Promise<{ rows: number; bytes: number }> {
  const [usage] = await sql.query<{ rows: number; bytes: number }>(
    `SELECT count(*) AS "rows", CAST(coalesce(sum(length(form)), 0)
       + (SELECT coalesce(sum(bytes), 0) FROM originals WHERE owner = ?) AS BIGINT) AS bytes
     FROM decisions WHERE owner = ? AND length(form) > 0`,
    [owner, owner],
  );
  return { rows: 0, bytes: 0, ...usage };
}
