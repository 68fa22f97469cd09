import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../util/user-error.ts';
import { removeNoteFile } from './forget.ts';
import { isNote, MAX_CONTENT_CHARS, type NewObservation, NOTES_SESSION, type Observation } from './observation.ts';
import { type Memory, refreshMemory } from './open-memory.ts';
import { sanitizeText } from './privacy/sanitize-text.ts';
import { extractQueryTerms } from './search/query-terms.ts';
import { searchObservations } from './search/search.ts';
import { addObservation, findObservationByContent } from './store/add-observation.ts';
import { computeDigest } from './store/compute-digest.ts';
import { getObservations } from './store/read-observations.ts';
import { softDeleteObservations } from './store/soft-delete.ts';

const MAX_SIMILAR_FACTS = 3;
/** The minimum Jaccard similarity of the terms of two facts on one subject. */
const MIN_SIMILARITY = 0.4;

/** The field names are `--json` output. */
export interface SavedNote {
  id: number;
  content: string;
  /** The ids of the facts that this one superseded. */
  replaced: number[];
  /** Active facts that this one may have made outdated. */
  similar: Pick<Observation, 'id' | 'content'>[];
}

/**
 * Writes sanitized `content` as a note file of the `files` provider and returns the file name, which is derived from
 * `content`.
 */
export function writeNoteFile(directory: string, content: string): string {
  const words = content.toLowerCase().match(/[a-z0-9]{1,20}/g) ?? [];
  const name = `${[...words.slice(0, 6), computeDigest(content).toString(36).slice(-6)].join('-')}.md`;
  mkdirSync(directory, { recursive: true });
  writeFileSync(join(directory, name), `${content}\n`);
  return name;
}

async function addNote(memory: Memory, content: string): Promise<number> {
  if (memory.notesDirectory) {
    const name = writeNoteFile(memory.notesDirectory, content);
    await refreshMemory(memory);
    return memory.queryValue('SELECT max(id) FROM observations WHERE source = ?', name) as number;
  }
  const observation: NewObservation = { session_id: NOTES_SESSION, ts: Date.now(), kind: 'explicit', content };
  return memory.runTransaction(
    () => findObservationByContent(memory, observation) ?? addObservation(memory, observation),
  );
}

function findSimilarFacts(memory: Memory, savedId: number, savedContent: string): SavedNote['similar'] {
  const terms = new Set(extractQueryTerms(savedContent));
  return searchObservations(memory, savedContent, {
    limit: MAX_SIMILAR_FACTS + 1,
    filters: { kinds: ['explicit', 'semantic'] },
  })
    .filter(({ id, content }) => {
      const otherTerms = new Set(extractQueryTerms(content));
      return id !== savedId && terms.intersection(otherTerms).size >= MIN_SIMILARITY * terms.union(otherTerms).size;
    })
    .map(({ id, content }) => ({ id, content }));
}

/**
 * Saves `text` verbatim as an explicit note, after sanitizing it, and supersedes the notes `replacedIds`. Saving the
 * same text again returns the existing id.
 */
export async function saveNote(memory: Memory, text: string, replacedIds: number[] = []): Promise<SavedNote> {
  if (text.length > MAX_CONTENT_CHARS)
    throw new UserError(`The note exceeds the limit of ${MAX_CONTENT_CHARS} characters.`);
  const content = await sanitizeText(text.replaceAll('\r\n', '\n'));
  if (!content) throw new UserError('There is nothing to save: the text is empty, or all of it is private.');
  const oldNotes = getObservations(memory, replacedIds).filter(isNote);
  const unknownId = replacedIds.find((id) => !oldNotes.some((note) => note.id === id));
  if (unknownId !== undefined)
    throw new UserError(`The memory of ${memory.project} has no fact ${unknownId} to replace. Nothing was saved.`);

  const id = await addNote(memory, content);
  const outdatedNotes = oldNotes.filter((note) => note.id !== id && !note.retired);
  for (const { source } of outdatedNotes)
    if (memory.notesDirectory && source) removeNoteFile(join(memory.notesDirectory, source), false);
  const replaced = outdatedNotes.map((note) => note.id);
  softDeleteObservations(memory, replaced, 'superseded');
  return { id, content, replaced, similar: findSimilarFacts(memory, id, content) };
}
