// `enable` and `disable` read the state, wait for the proxy and write it back, so only one of them runs at a time.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryAcquireLock } from '../util/try-lock.ts';
import { UserError } from '../util/user-error.ts';

const LOCK_TIMEOUT_MS = 90_000;
const LOCK_POLL_INTERVAL_MS = 100;

export async function lockState(home: string): Promise<Disposable> {
  const deadlineMs = performance.now() + LOCK_TIMEOUT_MS;
  while (performance.now() < deadlineMs) {
    const lock = tryAcquireLock(join(home, 'caveman-ts.always-on.lock'));
    if (lock) return lock;
    await sleep(LOCK_POLL_INTERVAL_MS);
  }
  throw new UserError('Another `caveman enable` or `caveman disable` is still running. End it, and retry.');
}
