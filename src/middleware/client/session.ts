// The client's per-scope cache of decisions, from which it replays replacements when the runtime is unavailable.
import type { WireReplacement, WireScope } from '../protocol.ts';
import type { HashedEntry } from './entry-keys.ts';

const MAX_CACHE_CHARS = 128 * 1024 * 1024;
/** Above this size, an adapter state keeps only the decisions for its latest history. */
const MAX_DECISION_CHARS = 32 * 1024 * 1024;
const OVERHEAD_CHARS = 200;

export interface CachedDecision {
  /** Absent for a passthrough result. */
  replacement?: WireReplacement;
  /**
   * Set if `replacement` has a recovery handle. It references the application's own string, so it costs no extra memory
   * while the application holds that string.
   */
  original?: string;
  reason: string;
  /**
   * False for a result that passed through without a response from the runtime, until the runtime has recorded that.
   */
  isConfirmed: boolean;
  potentialTokensSaved?: number;
}

/** State for the calls of one adapter. Calls with the retrieve tool and calls without it have separate states. */
export interface AdapterState {
  entries: readonly HashedEntry[];
  decisions: Map<string, CachedDecision>;
  decisionChars: number;
  /** The last request that the runtime persisted, and the last entry of that request. */
  lastSync?: { requestId: string; lastEntry?: HashedEntry };
}

export interface Session {
  scope: WireScope;
  adapterStates: Map<string, AdapterState>;
  isDeleted: boolean;
  expiresAt: number;
  renewAt: number;
  charCount: number;
}

const getDecisionChars = ({ replacement, original }: CachedDecision) =>
  OVERHEAD_CHARS + (replacement?.text.length ?? 0) + (original?.length ?? 0);

export const getCachedDecision = ({ decisions }: AdapterState, entry: HashedEntry): CachedDecision | undefined =>
  decisions.get(entry.backReferenceKey) ?? decisions.get(entry.key);

/** Caches `decision` unless `entry` already has one: the first decision wins. */
export function cacheDecision(adapterState: AdapterState, entry: HashedEntry, decision: CachedDecision): void {
  if (getCachedDecision(adapterState, entry)) return;
  adapterState.decisions.set(decision.replacement?.leans ? entry.backReferenceKey : entry.key, decision);
  adapterState.decisionChars += getDecisionChars(decision);
}

export function pruneStaleDecisions(adapterState: AdapterState): void {
  const activeKeys = new Set(adapterState.entries.flatMap((entry) => [entry.key, entry.backReferenceKey]));
  for (const [key, decision] of adapterState.decisions) {
    if (activeKeys.has(key)) continue;
    adapterState.decisions.delete(key);
    adapterState.decisionChars -= getDecisionChars(decision);
  }
}

export function getAdapterState({ adapterStates }: Session, name: string): AdapterState {
  const adapterState = adapterStates.get(name) ?? { entries: [], decisions: new Map(), decisionChars: 0 };
  adapterStates.set(name, adapterState);
  return adapterState;
}

export function getCachedOriginal({ adapterStates }: Session, handle: string): string | undefined {
  const decisions = [...adapterStates.values()].flatMap((adapterState) => [...adapterState.decisions.values()]);
  return decisions.find(({ replacement }) => replacement?.recovery_handle === handle)?.original;
}

export function markSessionDeleted(session: Session): void {
  session.isDeleted = true;
  session.adapterStates.clear();
}

/**
 * Creates an LRU cache of sessions. An evicted session starts cold and requests its replacements from the runtime
 * again.
 */
export function createSessionCache() {
  const sessions = new Map<string, Session>();
  let totalChars = 0;
  const getCacheKey = (scope: WireScope) => Object.values(scope).join(' ');

  return {
    getOrCreateSession: (scope: WireScope): Session => {
      const cachedSession = sessions.get(getCacheKey(scope));
      const session = cachedSession ?? {
        scope,
        adapterStates: new Map(),
        isDeleted: false,
        expiresAt: 0,
        renewAt: 0,
        charCount: 0,
      };
      sessions.delete(getCacheKey(scope));
      sessions.set(getCacheKey(scope), session);
      return session;
    },

    markBranchesDeleted({ namespace, session_id }: WireScope): void {
      for (const session of sessions.values())
        if (session.scope.namespace === namespace && session.scope.session_id === session_id)
          markSessionDeleted(session);
    },

    /**
     * Recomputes the size of `session` after use, and evicts the least recently used sessions while the total exceeds
     * `MAX_CACHE_CHARS`.
     */
    updateSessionSize(session: Session): void {
      if (sessions.get(getCacheKey(session.scope)) !== session) return;
      totalChars -= session.charCount;
      session.charCount = 10 * OVERHEAD_CHARS;
      for (const adapterState of session.adapterStates.values()) {
        if (adapterState.decisionChars > MAX_DECISION_CHARS) pruneStaleDecisions(adapterState);
        session.charCount += adapterState.entries.reduce(
          (sum, { text }) => sum + OVERHEAD_CHARS + text.length,
          adapterState.decisionChars,
        );
      }
      totalChars += session.charCount;
      for (const [key, oldest] of sessions) {
        if (totalChars <= MAX_CACHE_CHARS || oldest === session) break;
        sessions.delete(key);
        totalChars -= oldest.charCount;
      }
    },
  };
}
