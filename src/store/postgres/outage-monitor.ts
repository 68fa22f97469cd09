// Tracks database outages. A replica that cannot read its decisions may have to change a conversation's history, so
// operations wait during the first seconds of an outage, which covers a restart. After that they fail immediately.
import { setTimeout as sleep } from 'node:timers/promises';
import { getErrorMessage, UserError } from '../../util/user-error.ts';

const PROBE_INTERVAL_MS = 100;

export class DatabaseUnavailableError extends UserError {
  constructor(cause: unknown) {
    const reason = getErrorMessage(cause) || (cause as { code?: string }).code;
    super(`Postgres cannot be reached (${reason}). Check the server and CAVEMAN_MIDDLEWARE_DATABASE_URL.`);
  }
}

export interface OutageMonitor extends Disposable {
  readonly isOngoing: boolean;
  /** Records the start of an outage, and probes until the database recovers. */
  reportOutage(failure: DatabaseUnavailableError): void;
  /** Resolves when the database is available, or rejects once the outage has lasted `timeoutMs`. */
  waitForRecovery(timeoutMs: number): Promise<void>;
}

export function createOutageMonitor(probe: () => Promise<unknown>): OutageMonitor {
  let outage: { failure: DatabaseUnavailableError; startTimeMs: number; waiters: Set<() => void> } | undefined;
  let isClosed = false;

  // Any response ends the outage, even an error: the next operation will report that error.
  const isUnavailable = () =>
    probe().then(
      () => false,
      (error) => error instanceof DatabaseUnavailableError,
    );

  async function probeUntilRecovered(): Promise<void> {
    while (!isClosed && (await isUnavailable())) await sleep(PROBE_INTERVAL_MS, undefined, { ref: false });
    for (const resume of outage?.waiters ?? []) resume();
    outage = undefined;
  }

  return {
    get isOngoing() {
      return outage !== undefined;
    },
    reportOutage(failure) {
      if (outage || isClosed) return;
      outage = { failure, startTimeMs: performance.now(), waiters: new Set() };
      void probeUntilRecovered();
    },
    async waitForRecovery(timeoutMs) {
      if (!outage) return;
      const { failure, startTimeMs, waiters } = outage;
      const remainingMs = startTimeMs + timeoutMs - performance.now();
      if (remainingMs <= 0) throw failure;
      const { promise, resolve, reject } = Promise.withResolvers<void>();
      const timer = setTimeout(reject, remainingMs, failure);
      waiters.add(resolve);
      await promise.finally(() => {
        clearTimeout(timer);
        waiters.delete(resolve);
      });
    },
    [Symbol.dispose]() {
      isClosed = true;
    },
  };
}
