// Read-only memory API for other modules, such as the dashboard. It creates no files for a project without a database.
import type { Environment } from '../config/resolve-settings.ts';
import { listProjects, type ProjectSummary } from './list-projects.ts';
import { loadMemorySettings } from './load-memory-settings.ts';
import type { Observation } from './observation.ts';
import type { Memory } from './open-memory.ts';
import { runWithExistingMemory } from './run-with-memory.ts';
import { MAX_HITS, type SearchHit, searchObservations } from './search/search.ts';
import { getObservations, listRecentObservations } from './store/read-observations.ts';

export type { Observation, ProjectSummary, SearchHit };
export { MAX_HITS };

/** `project` is a root returned by `listProjects`; any other value has no observations. Ids are unique per project. */
export interface MemoryReader {
  /** Most recently used first. `onUnreadable` receives an error message for each database that fails to open. */
  listProjects(onUnreadable?: (message: string) => void): ProjectSummary[];
  /** Newest first. For the next page, pass the last id as `beforeId`. */
  listRecentObservations(project: string, limit?: number, beforeId?: number): Promise<Observation[]>;
  /** Best match first. Lexical only: it loads no embedding model, so it suits a process that has other work. */
  searchObservations(project: string, query: string, limit?: number): Promise<SearchHit[]>;
  getObservation(project: string, id: number): Promise<Observation | undefined>;
}

/** Each call opens the database and closes it again. */
export async function createMemoryReader(env?: Environment): Promise<MemoryReader> {
  const settings = await loadMemorySettings(env);
  const readProject = async <Item>(project: string, readItems: (memory: Memory) => Item[]) =>
    (await runWithExistingMemory({ project, settings }, readItems)) ?? [];
  return {
    listProjects: (onUnreadable) => listProjects(settings, onUnreadable),
    listRecentObservations: (project, limit = 50, beforeId) =>
      readProject(project, (memory) => listRecentObservations(memory, limit, beforeId)),
    searchObservations: (project, query, limit = 20) =>
      readProject(project, (memory) => searchObservations(memory, query, { limit: Math.min(limit, MAX_HITS) })),
    getObservation: async (project, id) => (await readProject(project, (memory) => getObservations(memory, [id])))[0],
  };
}
