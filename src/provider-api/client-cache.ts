// Reads how a request uses the provider's prompt cache: its own breakpoints, and how long the prompt stays cached.
import { coerceObject, coerceString } from './api-format.ts';
import { findValueEnd, parseSpan, type Span, skipWhitespace } from './json-scan.ts';
import type { ParsedRequest } from './parse-request.ts';

const [MINUTE_MS, HOUR_MS] = [60_000, 3_600_000];
const DEFAULT_BREAKPOINT_TTL_MS = 5 * MINUTE_MS;
/** OpenAI guarantees 30 minutes and Gemini nothing, but both often keep a prompt for longer. */
const IMPLICIT_CACHE_TTL_MS = HOUR_MS;
const COLON = 0x3a;

/** `usesBreakpoints` is true for an API that caches only what a request marks. */
export const getCacheTtlMs = (usesBreakpoints: boolean, requestedTtlMs: number): number =>
  Math.max(requestedTtlMs, usesBreakpoints ? DEFAULT_BREAKPOINT_TTL_MS : IMPLICIT_CACHE_TTL_MS);

/** The span is that of the key and its value in the body. */
export interface ClientBreakpoint extends Span {
  ttl: string;
}

/** Yields the client's breakpoints, last first. Inside a string, the key's quotes would be escaped. */
export function* findClientBreakpoints({ body, apiFormat: { breakpoints }, hasClientBreakpoints }: ParsedRequest) {
  if (!breakpoints || !hasClientBreakpoints) return;
  const key = Buffer.from(`"${breakpoints.key}"`);
  for (let offset = body.lastIndexOf(key); offset > 0; offset = body.lastIndexOf(key, offset - 1)) {
    const colonOffset = skipWhitespace(body, offset + key.length);
    const start = skipWhitespace(body, colonOffset + 1);
    let [value, end]: [unknown, number] = [undefined, start];
    try {
      end = findValueEnd(body, start);
      value = body[colonOffset] === COLON && parseSpan(body, { start, end });
    } catch {}
    const { type, ttl } = coerceObject(value);
    // A tool's schema or arguments may have a property of the same name.
    if (type === coerceObject(breakpoints.marker[breakpoints.key]).type)
      yield { start: offset, end, ttl: coerceString(ttl) } satisfies ClientBreakpoint;
  }
}

function parseTtlMs(ttl: unknown): number | undefined {
  const [, count, unit] = /^(\d{1,4})([mh])$/.exec(coerceString(ttl)) ?? [];
  return unit ? Number(count) * (unit === 'h' ? HOUR_MS : MINUTE_MS) : undefined;
}

/**
 * `isLongTtl`: the request pays the higher write price of an extended lifetime. `isSideRequest`: the client caches the
 * history but not the last turn, as for a summary, so it will not continue from this request.
 */
export function describeCacheUse(request: ParsedRequest) {
  const { apiFormat, items, historyStart } = request;
  const lastTurnStart = historyStart + (items.findLast(({ isAssistantItem }) => isAssistantItem)?.end ?? 0);
  const historyEnd = historyStart + (items.at(-1)?.end ?? 0);
  const isInHistory = ({ start }: ClientBreakpoint) => start > historyStart && start < historyEnd;
  // A top-level breakpoint covers the whole prompt.
  const topLevelBreakpoint = coerceObject(request.getField(apiFormat.breakpoints?.key ?? 'prompt_cache_options'));
  const lastBreakpoint = 'type' in topLevelBreakpoint ? undefined : findClientBreakpoints(request).find(isInHistory);
  const requestedTtlMs = parseTtlMs((lastBreakpoint ?? topLevelBreakpoint).ttl) ?? 0;
  return {
    cacheTtlMs: getCacheTtlMs(apiFormat.breakpoints !== undefined, requestedTtlMs),
    isLongTtl: requestedTtlMs >= HOUR_MS,
    isSideRequest: lastBreakpoint !== undefined && lastBreakpoint.start < lastTurnStart,
  };
}
