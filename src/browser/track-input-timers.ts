// Detects the timers that a page sets in response to input, such as the debounce of a search box. Both functions run in
// the page, so they can refer to nothing outside themselves.

export const INPUT_TIMER_OPTIONS = {
  /** The key, in the global symbol registry, of the page's function that reports pending timers. */
  symbolKey: 'caveman.hasPendingInputTimer',
  /** A timer that is set this soon after an input event is attributed to it, as are the timers that it sets. */
  attributionMs: 250,
  /** A longer timer is not awaited once the page has changed, because it may be the one that hides a status message. */
  maxDelayAfterChangeMs: 1000,
  /** A timer that is due later than this after the input is never awaited. */
  maxWaitMs: 2500,
};

type Options = typeof INPUT_TIMER_OPTIONS;

/** Runs before the page's own scripts. */
export function trackInputTimers({ symbolKey, attributionMs, maxDelayAfterChangeMs, maxWaitMs }: Options): void {
  const delayByPendingId = new Map<unknown, number>();
  let inputTimeMs = -Infinity;
  let hasChanged = false;
  /** Set while a timer's callback runs: whether that timer is attributed to input. */
  let isInInputTimer: boolean | undefined;

  const observer = new MutationObserver(() => {
    hasChanged = true;
    observer.disconnect();
  });
  function recordInput(): void {
    [inputTimeMs, hasChanged] = [performance.now(), false];
    observer.observe(document, { subtree: true, childList: true, characterData: true });
  }
  for (const type of ['input', 'change', 'keydown', 'keyup', 'click', 'scroll'])
    addEventListener(type, recordInput, { capture: true, passive: true });

  function setTimer(setNativeTimer: typeof setTimeout, _: unknown, [callback, delay, ...args]: unknown[]) {
    const delayMs = Number(delay) || 0;
    if (typeof callback !== 'function') return Reflect.apply(setNativeTimer, window, [callback, delay]);
    const elapsedMs = performance.now() - inputTimeMs;
    const isAttributed = (isInInputTimer ?? elapsedMs <= attributionMs) && elapsedMs + delayMs <= maxWaitMs;
    const id = setNativeTimer(() => {
      isInInputTimer = delayByPendingId.delete(id);
      try {
        callback.apply(window, args);
      } finally {
        // Promise reactions of the callback run first, so that a polling loop with `await` keeps its attribution.
        queueMicrotask(() => {
          isInInputTimer = undefined;
        });
      }
    }, delayMs);
    if (isAttributed) delayByPendingId.set(id, delayMs);
    return id;
  }
  function clearTimer(clearNativeTimer: typeof clearTimeout, _: unknown, [id]: [number?]): void {
    delayByPendingId.delete(id);
    clearNativeTimer(id);
  }
  for (const name of ['setTimeout', 'setInterval'] as const)
    Reflect.set(window, name, new Proxy(window[name], { apply: setTimer }));
  for (const name of ['clearTimeout', 'clearInterval'] as const)
    Reflect.set(window, name, new Proxy(window[name], { apply: clearTimer }));
  Object.defineProperty(window, Symbol.for(symbolKey), {
    value: () => [...delayByPendingId.values()].some((delayMs) => !hasChanged || delayMs <= maxDelayAfterChangeMs),
  });
}

export function hasPendingInputTimer({ symbolKey }: Options): boolean {
  return Reflect.get(window, Symbol.for(symbolKey))?.() ?? false;
}
