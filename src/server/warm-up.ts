// Runs the engine on synthetic text while the proxy is idle, so that the first real results do not wait for JIT
// compilation.
import { setTimeout as sleep } from 'node:timers/promises';
import { createWarmUpTasks } from '../engine/warm-up.ts';
import type { RunningProxy } from './start-proxy.ts';

const IDLE_DELAY_MS = 1;
const BUSY_DELAY_MS = 100;

/** Each step waits until no request is being handled. */
export async function warmUpEngine({ services: { shutdownSignal }, isIdle }: RunningProxy): Promise<void> {
  for (const runStep of createWarmUpTasks()) {
    do await sleep(isIdle() ? IDLE_DELAY_MS : BUSY_DELAY_MS, undefined, { ref: false });
    while (!isIdle() && !shutdownSignal.aborted);
    if (shutdownSignal.aborted) return;
    runStep();
  }
}
