import type { ByteLease } from './byte-budget.ts';

/** While other requests wait for the byte budget, a transfer must advance by `PROGRESS_BYTES` in each timeout. */
const [PROGRESS_BYTES, PROGRESS_TIMEOUT_MS] = [1024 * 1024, 10_000];

/** Returns the reclaim timeout for sending `byteCount` bytes in one write, whose progress cannot be observed. */
export const getTransferTimeout = (byteCount: number): number => PROGRESS_TIMEOUT_MS * (1 + byteCount / PROGRESS_BYTES);

interface Upload {
  pause(): void;
  resume(): void;
  /** Called if the upload is too slow while other requests wait. It must drop the received bytes. */
  onTimeout(): void;
  expectedBytes?: number;
}

/** Returns the function that adds each received chunk to `lease`, and pauses `upload` while the budget is exhausted. */
export function meterUpload(lease: ByteLease, { pause, resume, onTimeout, expectedBytes }: Upload) {
  let bytesUntilProgress = 0;
  function restartTimeout(): void {
    bytesUntilProgress = PROGRESS_BYTES;
    lease.setReclaimTimeout(PROGRESS_TIMEOUT_MS, onTimeout);
  }
  return (byteCount: number): void => {
    bytesUntilProgress -= byteCount;
    if (bytesUntilProgress <= 0) restartTimeout();
    const admission = lease.acquire(byteCount, expectedBytes);
    if (!admission) return;
    pause();
    void admission.then(() => {
      restartTimeout();
      resume();
    });
  };
}
