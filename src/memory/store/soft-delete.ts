import type { Observation } from '../observation.ts';
import type { MemoryStore } from './open-store.ts';
import { IN_LIST } from './read-observations.ts';

/**
 * Removes `ids` from the FTS and vector indexes, which excludes them from search and injection. Their content is kept.
 */
export function softDeleteObservations(
  store: MemoryStore,
  ids: number[],
  deletionReason: NonNullable<Observation['retired']>,
): void {
  const idsJson = JSON.stringify(ids);
  store.runTransaction(() => {
    store.runStatement(
      `DELETE FROM words WHERE rowid IN (SELECT place FROM observations WHERE id ${IN_LIST} AND retired IS NULL)`,
      idsJson,
    );
    store.runStatement(`DELETE FROM vectors WHERE id ${IN_LIST}`, idsJson);
    store.runStatement(`UPDATE observations SET retired = ? WHERE id ${IN_LIST}`, deletionReason, idsJson);
  });
}
