import type { MemoryStore } from './open-store.ts';

/** The project name of the database of global facts. It is not an absolute path, so no directory resolves to it. */
export const GLOBAL_PROJECT = '(global)';

/** The ids of global facts start above this value. */
export const GLOBAL_ID_OFFSET = 1_000_000_000;

export const isGlobalId = (id: number): boolean => id > GLOBAL_ID_OFFSET;

/** Returns the number of observations ever added to `store`, without a scan. */
export const estimateObservationCount = (store: MemoryStore): number =>
  (store.queryValue('SELECT max(id) FROM observations') ?? 0) % GLOBAL_ID_OFFSET;
