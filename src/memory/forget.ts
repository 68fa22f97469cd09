import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../util/user-error.ts';
import type { Memory } from './open-memory.ts';
import type { MemoryStore } from './store/open-store.ts';
import { IN_LIST, IS_NOTE, selectObservations } from './store/read-observations.ts';
import { softDeleteObservations } from './store/soft-delete.ts';

export interface ForgetResult {
  /** The requested ids and every duplicate of their text. With `purge`, also the lessons that quote them. */
  ids: number[];
  /** Ids of active notes derived from the deleted observations, for the user to review. */
  citedBy: number[];
}

const findCitingNotes = (memory: Memory, ids: number[]) =>
  selectObservations(
    memory,
    `${IS_NOTE} AND EXISTS (SELECT 1 FROM json_each(provenance) AS cited WHERE cited.value ${IN_LIST})`,
    JSON.stringify(ids),
  );

export function removeNoteFile(path: string, purge: boolean): void {
  const forgottenPath = `${path}.forgotten`;
  if (existsSync(path)) renameSync(path, forgottenPath);
  if (purge) rmSync(forgottenPath, { force: true });
}

/** Removes the remains of deleted or replaced text from the FTS index and the WAL. */
export function eraseDeletedText(store: MemoryStore): void {
  // An FTS5 delete only writes tombstones; merging the index removes the entries.
  store.runStatement("INSERT INTO words (words) VALUES ('optimize')");
  if (store.queryValue('PRAGMA wal_checkpoint(TRUNCATE)')) {
    throw new UserError(
      `The text is deleted, but remains in ${store.path}-wal until the process that is reading that file exits.`,
    );
  }
}

/** Erases `ids` from the database file, its FTS index and its WAL. */
function purgeObservations(memory: Memory, ids: number[]): void {
  memory.runTransaction(() => {
    memory.runStatement(
      `DELETE FROM injections WHERE digest IN (SELECT digest FROM observations WHERE id ${IN_LIST})`,
      JSON.stringify(ids),
    );
    memory.runStatement(`DELETE FROM observations WHERE id ${IN_LIST}`, JSON.stringify(ids));
  });
  eraseDeletedText(memory);
}

export function forgetObservations(memory: Memory, requestedIds: number[], { purge = false } = {}): ForgetResult {
  const unknownId = requestedIds.find((id) => !memory.queryValue('SELECT 1 FROM observations WHERE id = ?', id));
  if (unknownId !== undefined) throw new UserError(`The memory of ${memory.project} has no observation ${unknownId}.`);
  const duplicates = selectObservations(
    memory,
    `(digest, content) IN (SELECT digest, content FROM observations WHERE id ${IN_LIST}) ORDER BY id`,
    JSON.stringify(requestedIds),
  );
  const citingNotes = findCitingNotes(
    memory,
    duplicates.map(({ id }) => id),
  );
  const deletedObservations = [...duplicates, ...citingNotes.filter(({ kind }) => purge && kind === 'lesson')];
  const ids = [...new Set(deletedObservations.map(({ id }) => id))];
  for (const { source, retired } of deletedObservations) {
    // The file of a superseded note now contains different text, so it is kept.
    if (memory.notesDirectory && source && retired !== 'superseded')
      removeNoteFile(join(memory.notesDirectory, source), purge);
  }
  softDeleteObservations(memory, ids, 'forgotten');
  if (purge) purgeObservations(memory, ids);
  return { ids, citedBy: citingNotes.filter(({ id, retired }) => !retired && !ids.includes(id)).map(({ id }) => id) };
}
