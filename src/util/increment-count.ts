/** Adds 1 to the count of `key`, which starts at 0, and returns the new count. */
export function incrementCount<Key>(counts: Map<Key, number>, key: Key): number {
  const count = (counts.get(key) ?? 0) + 1;
  counts.set(key, count);
  return count;
}
