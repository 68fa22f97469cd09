import { isRecord, type JsonObject } from './is-record.ts';

/** Returns undefined if `text` is not a JSON object. The parser's error is discarded because it quotes `text`. */
export function parseRecord(text: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
