// Maintains one note per Markdown file in a directory. Editing or removing a file supersedes its note.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { readTextFile } from '../../util/read-text-file.ts';
import { MAX_CONTENT_CHARS, type NewObservation, NOTES_SESSION } from '../observation.ts';
import { sanitizeText } from '../privacy/sanitize-text.ts';
import { truncateEnd } from '../truncate.ts';
import { addObservation } from './add-observation.ts';
import type { MemoryStore } from './open-store.ts';
import { IS_NOTE, selectObservations } from './read-observations.ts';
import { softDeleteObservations } from './soft-delete.ts';

const FRONT_MATTER = /^--- *\n(.*?)\n--- *(?:\n|$)/s;

/** Reads the note at `path`, keeping only the `description` field of its front matter. */
export function readNoteFile(path: string): string {
  const text = truncateEnd(readTextFile(path) ?? '', MAX_CONTENT_CHARS).replaceAll('\r\n', '\n');
  return text.replace(FRONT_MATTER, (_, fields: string) => `${/^description: *(.*)/m.exec(fields)?.[1] ?? ''}\n`);
}

/** Lists regular files only: a symlink in a cloned repository could point anywhere. */
export const listNoteFiles = (directory: string): string[] =>
  (existsSync(directory) ? readdirSync(directory, { withFileTypes: true }) : [])
    .filter((entry) => entry.isFile() && /\.md$/i.test(entry.name))
    .map(({ name }) => name);

/** Returns the number of notes added. `agent` is the agent that owns `directory`, if any. */
export async function mirrorNotes(store: MemoryStore, directory: string, agent?: string): Promise<number> {
  const selectMirroredNotes = () =>
    selectObservations(
      store,
      `${IS_NOTE} AND source IS NOT NULL AND agent IS ? AND retired IS NOT 'superseded'`,
      agent ?? null,
    );
  const mtimesByFile = new Map(
    listNoteFiles(directory).map((name) => [name, Math.round(statSync(join(directory, name)).mtimeMs)]),
  );
  const isUpToDate = ({ source = '', ts }: NewObservation) => mtimesByFile.get(source) === ts;
  // An agent's file is not removed when its note is forgotten, so forgotten notes count as known and are not
  // re-imported.
  const knownNotes = selectMirroredNotes().filter(({ retired }) => agent || !retired);
  const upToDateFiles = new Set(knownNotes.filter(isUpToDate).map(({ source }) => source));
  const newNotes: NewObservation[] = [];
  for (const [source, ts] of mtimesByFile) {
    if (upToDateFiles.has(source)) continue;
    const content = await sanitizeText(readNoteFile(join(directory, source)));
    if (content) newNotes.push({ session_id: NOTES_SESSION, ts, kind: 'explicit', content, source, agent });
  }
  if (newNotes.length === 0 && knownNotes.every((note) => note.retired || isUpToDate(note))) return 0;
  return store.runTransaction(() => {
    // Re-read inside the transaction, because another process may have mirrored the same files.
    const notes = selectMirroredNotes().filter(({ retired }) => agent || !retired);
    let addedCount = 0;
    for (const newNote of newNotes) {
      const existingNote = notes.find(
        ({ source, content }) => source === newNote.source && content === newNote.content,
      );
      if (existingNote) {
        existingNote.ts = newNote.ts;
        store.runStatement('UPDATE observations SET ts = ? WHERE id = ?', newNote.ts, existingNote.id);
      } else {
        addObservation(store, newNote);
        addedCount++;
      }
    }
    softDeleteObservations(
      store,
      notes.filter((note) => !note.retired && !isUpToDate(note)).map(({ id }) => id),
      'superseded',
    );
    return addedCount;
  });
}
