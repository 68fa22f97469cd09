import { join } from 'node:path';
import { UserError } from '../../util/user-error.ts';
import { getClaudeMemoryDirectory } from '../claude-memory-directory.ts';
import { NOTES_SESSION } from '../observation.ts';
import type { Memory } from '../open-memory.ts';
import { listNoteFiles, mirrorNotes, readNoteFile } from '../store/mirror-notes.ts';
import { importObservations } from './import-observations.ts';

/**
 * Imports Claude Code's MEMORY.md and its sibling files, one note per file, without modifying them. The result's keys
 * are `--json` output.
 */
export async function syncClaudeNotes(memory: Memory): Promise<{ folder: string; files: number; added: number }> {
  const directory = getClaudeMemoryDirectory(memory.project, memory.settings);
  const fileNames = listNoteFiles(directory);
  if (fileNames.length === 0)
    throw new UserError(`Claude Code has no notes on this project: ${directory} contains no Markdown file.`);
  if (!memory.notesDirectory)
    return { folder: directory, files: fileNames.length, added: await mirrorNotes(memory, directory, 'claude') };
  const notes = fileNames.map((name) => ({
    session_id: NOTES_SESSION,
    ts: Date.now(),
    kind: 'explicit',
    content: readNoteFile(join(directory, name)),
  }));
  return { folder: directory, files: fileNames.length, added: (await importObservations(memory, notes)).added };
}
