import type { Principal } from '../../auth/identity.ts';
import { deleteScopes, deleteSessionScopes } from '../../store/scopes.ts';
import type { DeleteRequest, Deletion } from '../protocol.ts';
import { computeScopeKey, evictScope, getSessionIdentity, type Runtime } from './runtime.ts';

/**
 * Waits for the in-flight requests of `scope`, so that the rows they write are deleted too. A request on another branch
 * purges its own rows when it finds its scope deleted.
 */
export function deleteSession(
  runtime: Runtime,
  { scope, all_branches }: DeleteRequest,
  principal: Principal,
): Promise<Deletion> {
  const scopeKey = computeScopeKey(principal, scope);
  const session = getSessionIdentity(principal, scope);
  return runtime.runExclusive(scopeKey, async () => {
    const { scopes, deleted } = await (all_branches
      ? deleteSessionScopes(runtime.store, scopeKey, session)
      : deleteScopes(runtime.store, [scopeKey], session));
    for (const deletedScope of scopes) evictScope(runtime, deletedScope);
    return { status: 'revoked', originals_deleted: true, deleted };
  });
}
