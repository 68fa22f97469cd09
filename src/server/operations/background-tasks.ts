// Periodic work of a listener: it enforces `retention`, and drops cached content after an erasure by any process.
import { setTimeout as sleep } from 'node:timers/promises';
import { describeStoreFailure } from '../../store/describe-failure.ts';
import { openStore } from '../../store/open-store.ts';
import { pruneContent } from '../../store/prune.ts';
import { readCounter } from '../../store/quota.ts';
import type { Services } from '../route.ts';

const RETENTION_INTERVAL_MS = 10 * 60_000;
const ERASURE_POLL_INTERVAL_MS = 5000;

/** Runs `task` now, and again `intervalMs` after each run, until `signal` is aborted. `task` must not reject. */
async function repeatTask(task: () => Promise<unknown>, intervalMs: number, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    await task();
    await sleep(intervalMs, undefined, { signal, ref: false }).catch(() => {});
  }
}

async function enforceRetention({ settings, events }: Services, retentionMs: number): Promise<void> {
  try {
    // A separate connection, because the listener's has timeouts that suit only a request.
    await using store = await openStore(settings);
    await pruneContent(store, Date.now() - retentionMs, false);
  } catch (error) {
    events.emit('warning', 'retention', `Retention was not enforced. ${describeStoreFailure(error, settings.home)}`);
  }
}

function createErasurePoller({ store, compressionContext }: Services) {
  let knownErasureCount = 0;
  return async () => {
    if (compressionContext.decisionCache.size === 0) return;
    const erasureCount = await readCounter(store.sql.query, 'erasures').catch(() => knownErasureCount);
    // A decision whose write is still queued exists only in the cache.
    if (erasureCount === knownErasureCount || !(await store.writeQueue.flush())) return;
    knownErasureCount = erasureCount;
    compressionContext.decisionCache.clear();
    compressionContext.conversationStates = new WeakMap();
  };
}

/** Resolves when `shutdownSignal` is aborted and the running tasks have finished. */
export async function runBackgroundTasks(services: Services): Promise<void> {
  const { settings, shutdownSignal } = services;
  const { retentionMs } = settings;
  await Promise.all([
    repeatTask(createErasurePoller(services), ERASURE_POLL_INTERVAL_MS, shutdownSignal),
    retentionMs && repeatTask(() => enforceRetention(services, retentionMs), RETENTION_INTERVAL_MS, shutdownSignal),
  ]);
}
