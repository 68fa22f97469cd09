// Computes the bytes to delete so that members leave a JSON array or object, and what remains is well-formed.
import { findValueEnd, type Span, type StringEndCache, scanMembers, skipWhitespace } from './json-scan.ts';

/**
 * Returns the spans that contain the members `keys` of the container at `start`, each with one comma. Returns undefined
 * if no member would remain.
 */
export function findRemovalSpans(
  bytes: Buffer,
  start: number,
  keys: ReadonlySet<string | number>,
  stringEnds?: StringEndCache,
): Span[] | undefined {
  const spans: Span[] = [];
  let [previousEnd, hasKeptMember] = [start + 1, false];
  scanMembers(bytes, start, (key, valueStart) => {
    const valueEnd = findValueEnd(bytes, valueStart, stringEnds);
    hasKeptMember ||= !keys.has(key);
    // A member takes the comma before it, or the one after it if only removed members precede it.
    const end = hasKeptMember ? valueEnd : skipWhitespace(bytes, valueEnd) + 1;
    if (keys.has(key)) spans.push({ start: previousEnd, end });
    previousEnd = end;
    return valueEnd;
  });
  return hasKeptMember ? spans : undefined;
}
