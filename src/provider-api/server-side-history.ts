// In OpenAI's `previous_response_id` chains and Anthropic's threads, a request contains only its new items. Earlier
// turns are cached here, so that a result has the same call and decision key as when the client later sends the full
// history.
import { LRUCache } from 'lru-cache';
import type { HistoryItem } from './read-item.ts';

const MAX_CACHE_BYTES = 64 * 1024 * 1024;
const TURN_OVERHEAD_BYTES = 500;
const CACHE_TTL_MS = 6 * 3_600_000;

/** One request and its response. */
export interface ServerSideTurn {
  owner: string;
  /** The id of the response that this turn continues. */
  previousResponseId: string | undefined;
  items: HistoryItem[];
  sizeBytes: number;
  toolNames: string[];
  /** Once true, these two flags stay true for the rest of the conversation. */
  forgetful: boolean;
  hasClientBreakpoints: boolean;
  conversationKey: object;
}

export interface ServerSideHistory {
  items: HistoryItem[];
  /** Whether the items go back to the start of the conversation. */
  isComplete: boolean;
  lastTurn?: ServerSideTurn;
  /** The permanent id of `lastTurn`. A stored conversation's id is an alias that moves to each new response. */
  lastResponseId: string;
}

const turnCache = new LRUCache<string, ServerSideTurn | string>({
  maxSize: MAX_CACHE_BYTES,
  sizeCalculation: (turn) => TURN_OVERHEAD_BYTES + (typeof turn === 'string' ? 0 : turn.sizeBytes),
  ttl: CACHE_TTL_MS,
  updateAgeOnGet: true,
});

/** The turns whose responses are in progress. A response can take minutes, so they need a size limit too. */
const pendingTurns = new LRUCache<symbol, ServerSideTurn>({
  maxSize: MAX_CACHE_BYTES,
  sizeCalculation: (turn) => TURN_OVERHEAD_BYTES + turn.sizeBytes,
});

/** Returns a function that removes `turn` from the pending turns and returns it, unless it was evicted. */
export function addPendingTurn(turn: ServerSideTurn): () => ServerSideTurn | undefined {
  const key = Symbol();
  pendingTurns.set(key, turn);
  return () => {
    const pendingTurn = pendingTurns.get(key);
    pendingTurns.delete(key);
    return pendingTurn;
  };
}

/** Caches `turn` under the first id, which is the response's own. The other ids become aliases of it. */
export function cacheTurn([id, ...aliases]: string[], turn: ServerSideTurn): void {
  if (!id) return;
  turnCache.set(`${turn.owner} ${id}`, turn);
  for (const alias of aliases) turnCache.set(`${turn.owner} ${alias}`, id);
}

export function getCachedHistory(owner: string, id: string): ServerSideHistory {
  const alias = turnCache.get(`${owner} ${id}`);
  const lastResponseId = typeof alias === 'string' ? alias : id;
  // A set, because a server that reuses ids could create a cycle.
  const chain = new Set<ServerSideTurn>();
  let nextId: string | undefined = lastResponseId;
  while (nextId !== undefined) {
    const turn = turnCache.get(`${owner} ${nextId}`);
    if (typeof turn !== 'object' || chain.has(turn)) break;
    chain.add(turn);
    nextId = turn.previousResponseId;
  }
  const [lastTurn] = chain;
  return {
    items: [...chain].reverse().flatMap(({ items }) => items),
    isComplete: nextId === undefined,
    lastTurn,
    lastResponseId,
  };
}
