import { type ImportedObservation, isNote } from '../observation.ts';
import { type Memory, refreshMemory } from '../open-memory.ts';
import { sanitizeText } from '../privacy/sanitize-text.ts';
import { writeNoteFile } from '../save-note.ts';
import { addObservation, findDuplicateObservation } from '../store/add-observation.ts';

/** Each batch is one transaction, short enough to finish within a hook's busy timeout. */
const BATCH_SIZE = 1000;

export interface ImportCounts {
  added: number;
  /** Entries that were already stored. */
  known: number;
  /** Entries that are empty after sanitizing and, with the `files` provider, entries that are not notes. */
  skipped: number;
}

async function sanitizeEntry(entry: ImportedObservation): Promise<ImportedObservation> {
  const { content, call, failure } = entry;
  return {
    ...entry,
    content: await sanitizeText(content),
    call: call && (await sanitizeText(call)),
    failure: failure && (await sanitizeText(failure)),
  };
}

async function importNoteFiles(
  memory: Memory,
  directory: string,
  entries: ImportedObservation[],
): Promise<ImportCounts> {
  const counts = { added: 0, known: 0, skipped: 0 };
  for (const entry of entries) {
    const content = isNote(entry) && !entry.retired && (await sanitizeText(entry.content));
    if (!content) counts.skipped++;
    else if (memory.queryValue('SELECT 1 FROM observations WHERE content = ? AND retired IS NULL', content))
      counts.known++;
    else counts.added += Number(Boolean(writeNoteFile(directory, content)));
  }
  await refreshMemory(memory);
  return counts;
}

/** Adds `entries` in order under new ids, and remaps their `provenance` to those ids. The import is idempotent. */
export async function importObservations(memory: Memory, entries: ImportedObservation[]): Promise<ImportCounts> {
  if (memory.notesDirectory) return importNoteFiles(memory, memory.notesDirectory, entries);
  const counts = { added: 0, known: 0, skipped: 0 };
  const newIds = new Map<number, number>();

  function importEntry(entry: ImportedObservation, sanitized: ImportedObservation): void {
    // Sanitizing again can change content that was exported from this database, so also look up the unsanitized entry.
    const duplicateId =
      findDuplicateObservation(memory, sanitized) ??
      (sanitized.content === entry.content ? undefined : findDuplicateObservation(memory, entry));
    const provenance = entry.provenance?.flatMap((id) => newIds.get(id) ?? []);
    const id = duplicateId ?? addObservation(memory, { ...sanitized, provenance });
    counts[duplicateId ? 'known' : 'added']++;
    if (entry.id !== undefined) newIds.set(entry.id, id);
  }

  for (let start = 0; start < entries.length; start += BATCH_SIZE) {
    const batch = await Array.fromAsync(
      entries.slice(start, start + BATCH_SIZE),
      async (entry) => [entry, await sanitizeEntry(entry)] as const,
    );
    memory.runTransaction(() => {
      for (const [entry, sanitized] of batch) {
        if (sanitized.content) importEntry(entry, sanitized);
        else counts.skipped++;
      }
    });
  }
  return counts;
}
