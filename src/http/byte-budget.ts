// Bounds the request bytes that one listener has in memory. Bytes are counted as they arrive or are decoded, so a
// Content-Length alone reserves nothing. A request that does not fit waits, which applies back-pressure to its client.

const MIB = 1024 * 1024;
/** A request may grow only while the total is below the limit for its size, which keeps room for smaller requests. */
const SIZE_CLASSES = [
  { maxRequestBytes: MIB, maxTotalBytes: 128 * MIB },
  { maxRequestBytes: 8 * MIB, maxTotalBytes: 96 * MIB },
  { maxRequestBytes: Number.POSITIVE_INFINITY, maxTotalBytes: 48 * MIB },
];
const RECLAIM_INTERVAL_MS = 250;

/** One request's share of the budget. Disposing of it releases its bytes and cancels a pending `acquire`. */
export interface ByteLease extends Disposable {
  /**
   * Adds `byteCount` to the lease. If that exceeds the budget, returns a promise, and the caller must stop reading until
   * it resolves. `expectedBytes` is the size of the complete body, if known.
   */
  acquire(byteCount: number, expectedBytes?: number): Promise<void> | undefined;
  /**
   * If another request waits for the budget after `timeoutMs`, calls `onReclaim`, which must drop the bytes, and disposes
   * of the lease. Replaces the previous timeout, and does not apply while this lease itself waits.
   */
  setReclaimTimeout(timeoutMs: number, onReclaim?: () => void): void;
}

export interface ByteBudget {
  createLease(): ByteLease;
}

interface LeaseState {
  heldBytes: number;
  expectedBytes: number;
  reclaimDeadline: number;
  onReclaim?: () => void;
}

export function createByteBudget(): ByteBudget {
  const leases = new Set<LeaseState>();
  const waiters = new Map<LeaseState, PromiseWithResolvers<void>>();
  /** The one lease outside the limits. Without it, partly received bodies could wait for each other for ever. */
  let exemptLease: LeaseState | undefined;
  let totalBytes = 0;
  let reclaimTimer: NodeJS.Timeout | undefined;

  function tryAdmit(lease: LeaseState): boolean {
    const requestBytes = Math.max(lease.heldBytes, lease.expectedBytes);
    const countedBytes = totalBytes - (exemptLease?.heldBytes ?? 0);
    if (SIZE_CLASSES.some((limit) => requestBytes <= limit.maxRequestBytes && countedBytes <= limit.maxTotalBytes))
      return true;
    exemptLease ??= lease;
    return exemptLease === lease;
  }

  function releaseLease(lease: LeaseState): void {
    if (!leases.delete(lease)) return;
    totalBytes -= lease.heldBytes;
    lease.onReclaim = undefined;
    waiters.delete(lease);
    if (exemptLease === lease) exemptLease = undefined;
    for (const [waitingLease, { resolve }] of waiters) {
      if (tryAdmit(waitingLease) && waiters.delete(waitingLease)) resolve();
    }
    if (waiters.size > 0) return;
    clearInterval(reclaimTimer);
    reclaimTimer = undefined;
  }

  function reclaimExpiredLeases(): void {
    const expiredLeases = [...leases].filter(
      (lease) => lease.heldBytes > 0 && !waiters.has(lease) && lease.reclaimDeadline <= Date.now(),
    );
    for (const lease of expiredLeases.sort((a, b) => b.heldBytes - a.heldBytes)) {
      if (waiters.size === 0) return;
      lease.onReclaim?.();
      releaseLease(lease);
    }
  }

  return {
    createLease() {
      const lease: LeaseState = { heldBytes: 0, expectedBytes: 0, reclaimDeadline: Number.POSITIVE_INFINITY };
      leases.add(lease);
      return {
        acquire(byteCount, expectedBytes = 0) {
          if (!leases.has(lease)) return undefined;
          lease.heldBytes += byteCount;
          lease.expectedBytes = expectedBytes;
          totalBytes += byteCount;
          if (!waiters.has(lease) && tryAdmit(lease)) return undefined;
          reclaimTimer ??= setInterval(reclaimExpiredLeases, RECLAIM_INTERVAL_MS).unref();
          return waiters.getOrInsertComputed(lease, () => Promise.withResolvers()).promise;
        },
        setReclaimTimeout(timeoutMs, onReclaim) {
          Object.assign(lease, { reclaimDeadline: Date.now() + timeoutMs, onReclaim });
        },
        [Symbol.dispose]: () => releaseLease(lease),
      };
    },
  };
}
