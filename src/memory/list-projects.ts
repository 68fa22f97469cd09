import { getErrorMessage } from '../util/user-error.ts';
import type { MemorySettings } from './load-memory-settings.ts';
import { getStorePath, listStorePaths, openMemoryStore } from './store/open-store.ts';

export interface ProjectSummary {
  /** The project's root directory. */
  project: string;
  observations: number;
  /** Timestamp of the newest observation, in epoch milliseconds. */
  lastAt: number;
}

/**
 * Lists every project with a memory database, most recently used first. Calls `onUnreadable` for each file that fails
 * to open.
 */
export function listProjects(
  settings: MemorySettings,
  onUnreadable: (message: string) => void = () => {},
): ProjectSummary[] {
  return listStorePaths(settings)
    .flatMap((path) => {
      try {
        using store = openMemoryStore(path);
        // The database of a directory that was replaced is no longer reachable through its root.
        return store
          .queryRows<ProjectSummary>(
            `SELECT root AS project, (SELECT count(*) FROM words_docsize) AS observations,
             (SELECT coalesce(max(ts), 0) FROM observations) AS lastAt
           FROM project`,
          )
          .filter(({ project }) => getStorePath(project, settings) === path);
      } catch (error) {
        onUnreadable(`${path}: ${getErrorMessage(error)}`);
        return [];
      }
    })
    .sort((a, b) => b.lastAt - a.lastAt);
}
