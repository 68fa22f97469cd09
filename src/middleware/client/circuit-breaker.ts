// Circuit breaker: stops calling a runtime that keeps failing, so that model calls do not each wait for a timeout.
import { MiddlewareError } from './middleware-error.ts';

const MAX_CONSECUTIVE_FAILURES = 5;
const WINDOW_SIZE = 20;
const MAX_FAILURES_IN_WINDOW = 10;
const OPEN_DURATION_MS = 30_000;

/**
 * Errors specific to one scope or request. They do not count as failures, because the runtime that returned them is
 * healthy.
 */
const REQUEST_ERROR_CODES = new Set([
  'deleted',
  'expired',
  'epoch_changed',
  'history_changed',
  'identity_conflict',
  'forbidden_namespace',
  'payload_limit',
]);

export function createCircuitBreaker() {
  let failureWindow: boolean[] = [];
  let [openUntilMs, isTripped, isProbing] = [0, false, false];

  function recordOutcome(hasFailed: boolean, isProbe: boolean): void {
    failureWindow = isProbe ? [] : [...failureWindow, hasFailed].slice(-WINDOW_SIZE);
    const consecutiveFailureCount = failureWindow.length - 1 - failureWindow.lastIndexOf(false);
    const shouldTrip =
      hasFailed &&
      (isProbe ||
        consecutiveFailureCount >= MAX_CONSECUTIVE_FAILURES ||
        failureWindow.filter(Boolean).length >= MAX_FAILURES_IN_WINDOW);
    if (shouldTrip) openUntilMs = Date.now() + OPEN_DURATION_MS;
    if (shouldTrip || isProbe) isTripped = shouldTrip;
  }

  return {
    isOpen: () => isProbing || Date.now() < openUntilMs,

    async runOperation<Result>(operation: () => Promise<Result>): Promise<Result> {
      if (this.isOpen())
        throw new MiddlewareError(
          'circuit_open',
          'the circuit breaker is open after recent runtime failures or a Retry-After response',
        );
      const isProbe = isTripped;
      if (isProbe) isProbing = true;
      try {
        const result = await operation();
        recordOutcome(false, isProbe);
        return result;
      } catch (error) {
        const { code, retryAfterMs } = error instanceof MiddlewareError ? error : { code: '', retryAfterMs: 0 };
        openUntilMs = Math.max(openUntilMs, Date.now() + Math.min(retryAfterMs, OPEN_DURATION_MS));
        recordOutcome(!REQUEST_ERROR_CODES.has(code), isProbe);
        throw error;
      } finally {
        if (isProbe) isProbing = false;
      }
    },
  };
}
