// Accessors and merging for user-written settings, whose structure is not validated.
import { isRecord, type JsonObject } from '../../util/is-record.ts';

export const getValueAt = (value: unknown, ...keys: string[]): unknown =>
  keys.reduce((parent, key) => (isRecord(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined), value);

export function getStringAt(value: unknown, ...keys: string[]): string | undefined {
  const found = getValueAt(value, ...keys);
  return typeof found === 'string' && found ? found : undefined;
}

export function getRecordAt(value: unknown, ...keys: string[]): JsonObject {
  const found = getValueAt(value, ...keys);
  return isRecord(found) ? found : {};
}

export function getArrayAt(value: unknown, ...keys: string[]): unknown[] {
  const found = getValueAt(value, ...keys);
  return Array.isArray(found) ? found : [];
}

/** Merges objects recursively. For any other value, the later layer takes precedence. */
export function deepMerge(...layers: JsonObject[]): JsonObject {
  const merged = new Map<string, unknown>();
  for (const [key, value] of layers.flatMap(Object.entries)) {
    const previous = merged.get(key);
    merged.set(key, isRecord(previous) && isRecord(value) ? deepMerge(previous, value) : value);
  }
  return Object.fromEntries(merged);
}
