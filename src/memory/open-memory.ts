import { existsSync, readdirSync } from 'node:fs';
import { resolve } from 'node:path';
import type { MemorySettings } from './load-memory-settings.ts';
import { GLOBAL_ID_OFFSET, GLOBAL_PROJECT } from './store/global-ids.ts';
import { getSpoolDirectory, getStorePath, type MemoryStore, openMemoryStore } from './store/open-store.ts';

/** One project's memory. */
export interface Memory extends MemoryStore {
  project: string;
  settings: MemorySettings;
  /** The directory of note files with the `files` provider; otherwise undefined. */
  notesDirectory: string | undefined;
}

const getNotesDirectory = (project: string, { provider, filesDir }: MemorySettings) =>
  provider === 'files' ? resolve(project, filesDir) : undefined;

export const hasMemory = (project: string, settings: MemorySettings): boolean =>
  existsSync(getStorePath(project, settings)) || existsSync(getNotesDirectory(project, settings) ?? '');

const hasFiles = (directory: string) => existsSync(directory) && readdirSync(directory).length > 0;

/**
 * Applies changes made outside the database: edited note files, or observations that hooks spooled while it was locked.
 */
export async function refreshMemory(memory: Memory): Promise<void> {
  if (memory.notesDirectory) await (await import('./store/mirror-notes.ts')).mirrorNotes(memory, memory.notesDirectory);
  else if (hasFiles(getSpoolDirectory(memory.path))) (await import('./capture/spool.ts')).drainSpool(memory);
}

/** Initializes a new database, or updates that of a project which has moved. */
function setProjectRoot(memory: Memory): void {
  memory.runTransaction(() => {
    memory.runStatement(
      'INSERT INTO project (id, root) VALUES (1, ?1) ON CONFLICT DO UPDATE SET root = ?1',
      memory.project,
    );
    if (memory.project === GLOBAL_PROJECT && !memory.queryValue('SELECT count(*) FROM sqlite_sequence'))
      memory.runStatement("INSERT INTO sqlite_sequence VALUES ('observations', ?)", BigInt(GLOBAL_ID_OFFSET));
  });
  // Resolving the path of an existing database writes the project's record.
  getStorePath(memory.project, memory.settings);
}

/** Opens the memory database of `project`, creating it if necessary. */
export async function openMemory(project: string, settings: MemorySettings, busyTimeoutMs?: number): Promise<Memory> {
  const store = openMemoryStore(getStorePath(project, settings), busyTimeoutMs);
  const memory = { ...store, project, settings, notesDirectory: getNotesDirectory(project, settings) };
  try {
    if (store.queryValue<string>('SELECT root FROM project') !== project) setProjectRoot(memory);
    await refreshMemory(memory);
    return memory;
  } catch (error) {
    store[Symbol.dispose]();
    throw error;
  }
}
