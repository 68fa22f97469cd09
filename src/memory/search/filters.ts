import type { MemoryStore } from '../store/open-store.ts';

export const SEARCHABLE_KINDS = [
  'user_prompt',
  'assistant_reply',
  'explanation',
  'tool_use',
  'lesson',
  'explicit',
  'semantic',
] as const;

export interface SearchFilters {
  /** Matches any of these kinds. */
  kinds?: readonly string[] | undefined;
  /** A path, or the end of one, that the content must contain. */
  file?: string | undefined;
  sessionId?: string | undefined;
}

/** Returns the position keys of the observations that pass `filters`, or undefined if no filter is set. */
export function findFilteredKeys(
  store: MemoryStore,
  { kinds, file, sessionId }: SearchFilters,
): Set<number> | undefined {
  const pathWords = file?.match(/[\p{L}\p{N}]+/gu)?.join(' ');
  const conditions = Object.entries({
    'kind IN (SELECT value FROM json_each(?))': kinds?.length && JSON.stringify(kinds),
    'session_id = ?': sessionId,
    // The index narrows the rows to those with the path's words, so that the content of the others is not read.
    'place IN (SELECT rowid FROM words(?))': pathWords && `"${pathWords}"`,
    "instr(replace(content, '\\', '/'), ?)": file?.replaceAll('\\', '/'),
  }).filter((entry): entry is [string, string] => Boolean(entry[1]));
  if (conditions.length === 0) return undefined;
  const keysJson = store.queryValue<string>(
    `SELECT json_group_array(place) FROM observations WHERE ${conditions.map(([sql]) => sql).join(' AND ')}`,
    ...conditions.map(([, value]) => value),
  );
  return new Set(JSON.parse(keysJson as string));
}
