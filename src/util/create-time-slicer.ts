import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 25;

/**
 * Returns a function for a long loop to await in each iteration. It yields to the event loop once per `SLICE_MS`, which
 * awaiting a synchronous store does not do.
 */
export function createTimeSlicer(): () => Promise<void> | undefined {
  let sliceEndMs = performance.now() + SLICE_MS;
  async function startNextSlice(): Promise<void> {
    await setImmediate();
    sliceEndMs = performance.now() + SLICE_MS;
  }
  return () => (performance.now() < sliceEndMs ? undefined : startNextSlice());
}
