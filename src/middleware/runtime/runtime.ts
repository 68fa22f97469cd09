// Runtime state shared by the HTTP routes and the embedded client, and scope lookup for requests.
import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Principal } from '../../auth/identity.ts';
import { type CompressionContext, evictOwner } from '../../policy/compress-conversation.ts';
import type { Entry } from '../../policy/conversation.ts';
import {
  filterLiveOwners,
  findScope,
  getPrincipalUsage,
  openScope,
  type Retention,
  type SessionIdentity,
  type StoredScope,
  sweepScopes,
} from '../../store/scopes.ts';
import { createKeyedMutex } from '../../util/mutex.ts';
import type { WireScope } from '../protocol.ts';
import { createProtocolError } from './protocol-error.ts';

const MAX_CACHE_CHARS = 64 * 1024 * 1024;
const SCOPE_OVERHEAD_CHARS = 2000;
const SWEEP_INTERVAL_MS = 60_000;

/** The conversation entries as of the last request. Kept only in memory, so that the next request can send a delta. */
export interface CachedHistory {
  requestId: string;
  entries: Entry[];
  charCount: number;
}

export interface CachedScope {
  scope: StoredScope;
  histories: Map<string, CachedHistory>;
}

export interface Runtime extends CompressionContext, AsyncDisposable {
  retention: Retention;
  /** Keyed by scope key. */
  scopeCache: LRUCache<string, CachedScope>;
  /** Runs `operation` after all earlier operations for `scopeKey` have settled. */
  runExclusive<Result>(scopeKey: string, operation: () => Promise<Result>): Promise<Result>;
  sweepExpiredScopes(): Promise<void>;
  /** Reports a store failure to the operator. */
  onFailure(error: unknown): void;
}

export function createRuntime(compressionContext: CompressionContext, onFailure: Runtime['onFailure']): Runtime {
  const { store, settings } = compressionContext;
  const retention = {
    slidingMs: settings.middlewareRetentionSeconds * 1000,
    maxMs: settings.middlewareMaxRetentionSeconds * 1000,
  };
  const scopeCache = new LRUCache<string, CachedScope>({
    maxSize: MAX_CACHE_CHARS,
    sizeCalculation: ({ histories }) =>
      histories.values().reduce((sum, { charCount }) => sum + charCount, SCOPE_OVERHEAD_CHARS),
  });
  const scopeMutex = createKeyedMutex();
  let pendingSweep: Promise<void> | undefined;

  async function runSweep(): Promise<void> {
    await sweepScopes(store);
    // Another replica may have deleted or expired scopes that this replica has cached.
    const scopes = [...scopeCache.values()].map(({ scope }) => scope);
    const activeOwners = await filterLiveOwners(
      store,
      scopes.map(({ owner }) => owner),
    );
    for (const scope of scopes) if (!activeOwners.has(scope.owner)) evictScope(runtime, scope);
  }

  function sweepExpiredScopes(): Promise<void> {
    pendingSweep ??= runSweep()
      .catch(onFailure)
      .finally(() => {
        pendingSweep = undefined;
      });
    return pendingSweep;
  }

  const timer = setInterval(
    sweepExpiredScopes,
    Math.min(SWEEP_INTERVAL_MS, retention.slidingMs, retention.maxMs),
  ).unref();
  const runtime: Runtime = {
    ...compressionContext,
    retention,
    scopeCache,
    sweepExpiredScopes,
    onFailure,
    runExclusive: scopeMutex.runExclusive,
    async [Symbol.asyncDispose]() {
      clearInterval(timer);
      await Promise.all([pendingSweep, scopeMutex.waitForOperations()]);
    },
  };
  return runtime;
}

export const computeScopeKey = (
  { name }: Principal,
  { namespace, session_id, branch_id, cache_epoch }: WireScope,
): string => hash('sha256', JSON.stringify([name, namespace, session_id, branch_id, cache_epoch]));

export const getSessionIdentity = ({ name }: Principal, { namespace, session_id }: WireScope): SessionIdentity => ({
  principal: name,
  namespace,
  sessionId: session_id,
});

export function evictScope(runtime: Runtime, { authority, owner }: Pick<StoredScope, 'authority' | 'owner'>): void {
  if (runtime.scopeCache.peek(authority)?.scope.owner === owner) runtime.scopeCache.delete(authority);
  evictOwner(runtime, owner);
}

/** Returns the rows and bytes that the principal may still store. */
export async function getRemainingQuota(
  { store }: Runtime,
  { name, quota }: Principal,
): Promise<{ rows: number; bytes: number }> {
  const { rows = Infinity, bytes = Infinity } = quota;
  if (rows === Infinity && bytes === Infinity) return { rows, bytes };
  const usage = await getPrincipalUsage(store, name);
  return { rows: rows - usage.rows, bytes: bytes - usage.bytes };
}

export const createQuotaError = () =>
  createProtocolError('quota_exceeded', 'storage quota exceeded; delete sessions or wait for them to expire', 30);

export function assertScopeActive(runtime: Runtime, scope: StoredScope | undefined): void {
  if (!scope || scope.state === 'live') return;
  if (runtime.scopeCache.has(scope.authority)) evictScope(runtime, scope);
  throw createProtocolError(scope.state);
}

/** Returns the active scope for a write request, and opens it on first use. */
export async function getOrOpenScope(runtime: Runtime, principal: Principal, wireScope: WireScope, reopen = false) {
  const scopeKey = computeScopeKey(principal, wireScope);
  const foundScope = await findScope(runtime.store, scopeKey);
  let scope = foundScope;
  if (!scope || (reopen && scope.state === 'expired')) {
    if ((await getRemainingQuota(runtime, principal)).rows < 1) throw createQuotaError();
    if (scope) evictScope(runtime, scope);
    scope = await openScope(runtime.store, scopeKey, getSessionIdentity(principal, wireScope), runtime.retention);
  }
  assertScopeActive(runtime, scope);
  return { scope, isScopeNew: scope !== foundScope };
}
