// Decides whether a request makes a checkpoint, and which results it evicts. Pure: it reads no clock and no store.
import type { Checkpoint } from '../../store/checkpoints.ts';
import { sumBy } from '../../util/sum-by.ts';
import type { CheckpointHistory, TrackedResult } from './checkpoint-history.ts';
import type { Position } from './scan-positions.ts';
import { getCallPath, isUnchangedFileNote } from './stub.ts';

export const RECENT_RESULT_COUNT = 12;
/** The least that a checkpoint must remove, in the provider's tokens. A repair changes the history in any case. */
const MIN_GAIN_TOKENS = { repair: 0, expired: 5000, warm: 20_000 };
/** A rewrite must pay for itself within this fraction of the requests so far, because a conversation may end soon. */
const MAX_PAYBACK_RATIO = 0.2;
const STUB_TOKENS = 35;
const MIN_EVICTED_TOKENS = 80;
const MIN_RETRIEVES_FOR_BACKOFF = 5;
const MAX_RETRIEVED_RATIO = 1 / 3;

export interface PlanOptions {
  cause: Checkpoint['cause'];
  /** The price of a cache read, divided by what a cache write costs more than a read. */
  readToRewriteRatio: number;
  /** The provider's tokens for each estimated token. */
  tokenScale: number;
  /** Set if removing thinking saves nothing. */
  isThinkingDropped?: boolean;
}

const getPath = ({ keyedResult: { call } }: TrackedResult) => call && getCallPath(call.metadata.call);
const hasFileContent = ({ keyedResult: { call, result } }: TrackedResult) =>
  /read|view/i.test(call?.metadata.call.name ?? '') && !result.isError && !isUnchangedFileNote(result.text);

/** Returns true if the model keeps retrieving what checkpoints evict. */
function hasHighRetrievalRate({ view, retrievedHandles }: CheckpointHistory): boolean {
  const retrievedCount = sumBy([...view.stubs.values()], ({ handle = '' }) => Number(retrievedHandles.has(handle)));
  return retrievedCount >= Math.max(MIN_RETRIEVES_FOR_BACKOFF, MAX_RETRIEVED_RATIO * view.stubs.size);
}

/** Returns the index of the first result that arrived in one request with the last `RECENT_RESULT_COUNT` calls. */
function findFirstRecentIndex(results: TrackedResult[]): number {
  // A call's result can have several entries.
  const recentCalls = new Set<unknown>();
  let index = results.length;
  while (index > 0 && recentCalls.size < RECENT_RESULT_COUNT) recentCalls.add(results[--index]?.keyedResult.call);
  while (index > 0 && results[index - 1]?.positionIndex === results[index]?.positionIndex) index--;
  return index;
}

/**
 * Returns the results from `startIndex` on that can be evicted. It keeps the recent ones, the last read of each file
 * that their calls name, and whatever the back-references of a kept result refer to.
 */
function findEvictions({ results, view }: CheckpointHistory, startIndex: number): TrackedResult[] {
  const firstRecentIndex = findFirstRecentIndex(results);
  const unreadActivePaths = new Set(results.slice(firstRecentIndex).flatMap((tracked) => getPath(tracked) ?? []));
  const referencedKeys = new Set<string>();
  return results
    .slice(startIndex)
    .reverse()
    .filter((tracked) => {
      if (view.stubs.has(tracked.index)) return false;
      const isActiveRead = hasFileContent(tracked) && unreadActivePaths.delete(getPath(tracked) ?? '');
      // A short result with back-references is evicted too, or it would keep its sources.
      const isWorthEvicting = tracked.tokens >= MIN_EVICTED_TOKENS || tracked.sourceKeys.length > 0;
      const isKept = tracked.index >= firstRecentIndex || isActiveRead || referencedKeys.has(tracked.key);
      if (!isKept && tracked.isEvictable && isWorthEvicting) return true;
      for (const key of tracked.sourceKeys) referencedKeys.add(key);
      return false;
    })
    .reverse();
}

export function planCheckpoint(
  history: CheckpointHistory,
  position: Position,
  { cause, readToRewriteRatio, tokenScale, isThinkingDropped }: PlanOptions,
): Checkpoint | undefined {
  if (cause !== 'repair' && hasHighRetrievalRate(history)) return undefined;
  const { view, results, positions, firstVisibleIndex } = history;
  // While the cache is warm, the region that earlier checkpoints evicted is left as it is, and is not rewritten.
  const startIndex = Math.max(firstVisibleIndex, cause === 'warm' ? view.lastEvictedIndex + 1 : 0);
  const evictions = findEvictions(history, startIndex);
  const getResultGain = ({ tokens }: TrackedResult) => tokenScale * (tokens - STUB_TOKENS);
  const getThinkingGain = (end: Position) => (isThinkingDropped ? 0 : history.countThinkingTokens(end));
  const resultGain = sumBy(evictions, getResultGain);
  const gain = resultGain + getThinkingGain(position);
  if (gain <= MIN_GAIN_TOKENS[cause]) return undefined;
  const checkpoint = { cause, evictedKeys: evictions.map(({ key }) => key) };
  if (cause !== 'warm') return checkpoint;

  const cachedMessageTokens = positions[results[startIndex - 1]?.positionIndex ?? -1]?.messageTokens ?? 0;
  const resultTokens = sumBy(results.slice(startIndex), ({ tokens }) => tokens);
  const rewrittenTokens = tokenScale * (position.messageTokens - cachedMessageTokens + resultTokens) - resultGain;
  // The cache reads that were paid, since the last checkpoint, for what was already evictable.
  const lastCheckpointIndex = view.position?.index ?? 0;
  const countEvictableRequests = ({ index }: TrackedResult) =>
    position.index - Math.max(lastCheckpointIndex, results[index + RECENT_RESULT_COUNT]?.positionIndex ?? 0);
  const wastedReadTokens =
    sumBy(evictions, (tracked) => getResultGain(tracked) * countEvictableRequests(tracked)) +
    sumBy(positions.slice(lastCheckpointIndex), getThinkingGain);
  const expectedReadTokens = gain * MAX_PAYBACK_RATIO * position.index;
  return Math.min(wastedReadTokens, expectedReadTokens) * readToRewriteRatio > rewrittenTokens ? checkpoint : undefined;
}
