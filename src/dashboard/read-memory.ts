import type { Environment } from '../config/resolve-settings.ts';
import { createMemoryReader, MAX_HITS, type Observation, type SearchHit } from '../memory/index.ts';
import { getErrorMessage } from '../util/user-error.ts';

export type ProjectObservation = Observation & Partial<SearchHit> & { project: string };

/**
 * Resolves to the first `limit` observations that match `search`, best first, or to the newest if it is empty. An empty
 * `selectedProject` means all projects. `errors` names each database that could not be read.
 */
export async function readMemory(env: Environment, selectedProject: string, search: string, limit: number) {
  const reader = await createMemoryReader(env);
  const errors: string[] = [];
  const projects = reader.listProjects((message) => errors.push(message));
  const matches: ProjectObservation[] = [];
  let isCapped = false;
  for (const { project } of projects) {
    if (selectedProject && project !== selectedProject) continue;
    try {
      const observations = search
        ? await reader.searchObservations(project, search, MAX_HITS)
        : await reader.listRecentObservations(project, limit + 1);
      isCapped ||= observations.length >= MAX_HITS;
      for (const observation of observations) matches.push({ ...observation, project });
    } catch (error) {
      errors.push(`${project}: ${getErrorMessage(error)}`);
    }
  }
  matches.sort((a, b) => (b.score ?? 0) - (a.score ?? 0) || b.ts - a.ts);
  return { projects, errors, observations: matches.slice(0, limit), matchCount: matches.length, isCapped };
}
