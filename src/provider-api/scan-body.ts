// Locates the fields of a request and parses its history, in one pass over the bytes. It throws only if the
// request exceeds a limit.
import { HttpError } from '../http/http-error.ts';
import type { ProviderApiFormat } from './api-format.ts';
import { OPEN_ARRAY, OPEN_OBJECT, type Span, scanMembers, skipWhitespace } from './json-scan.ts';
import { getFieldValue, type RawField, readField } from './read-field.ts';
import { type ParsedHistory, readHistory } from './read-history.ts';
import { addValueCount, assertFieldCount } from './request-limits.ts';

/** `isWellFormed` can also become false later, when `getField` fails to parse a field. */
export function scanBody(body: Buffer, apiFormat: ProviderApiFormat, session: string) {
  const fields = new Map<string, { start: number; rawField: RawField }>();
  const scan = { history: { items: [] } as ParsedHistory, historyStart: 0, isWellFormed: true };
  const seenKeys = new Set<string | number>();
  const counter = { valueCount: 0 };
  let fieldCount = 0;

  const scanObject = (start: number, depth: number): number =>
    scanMembers(body, start, (key, offset) => {
      scan.isWellFormed &&= !seenKeys.has(key);
      seenKeys.add(key);
      addValueCount(counter, 1);
      assertFieldCount(++fieldCount);
      if (key === apiFormat.wrapperKeys?.[depth] && body[offset] === OPEN_OBJECT) return scanObject(offset, depth + 1);
      if (key === apiFormat.historyKey && body[offset] === OPEN_ARRAY) {
        [scan.history, scan.historyStart] = [{ items: [] }, offset];
        return offset + readHistory(body.subarray(offset), apiFormat, session, scan.history, counter);
      }
      const rawField = readField(body, offset, counter);
      fields.set(String(key), { start: offset, rawField });
      return offset + rawField.bytes.length;
    });

  try {
    const start = skipWhitespace(body, body[0] === 0xef && body[1] === 0xbb && body[2] === 0xbf ? 3 : 0);
    if (body[start] !== OPEN_OBJECT || skipWhitespace(body, scanObject(start, 0)) !== body.length)
      scan.isWellFormed = false;
  } catch (error) {
    if (error instanceof HttpError) throw error;
    scan.isWellFormed = false;
  }
  return Object.assign(scan, {
    getField(name: string): unknown {
      try {
        const entry = fields.get(name);
        return entry && getFieldValue(entry.rawField);
      } catch {
        scan.isWellFormed = false;
        return undefined;
      }
    },
    getFieldSpan(name: string): Span | undefined {
      const entry = fields.get(name);
      return entry && { start: entry.start, end: entry.start + entry.rawField.bytes.length };
    },
  });
}
