import { UserError } from '../../util/user-error.ts';
import { findProjectRoot, resolveRealPath } from '../find-project.ts';
import { listProjects } from '../list-projects.ts';
import { hasMemory } from '../open-memory.ts';
import { type MemoryTarget, runWithExistingMemory } from '../run-with-memory.ts';
import { createAnthropicModel } from './anthropic-model.ts';
import { type ConsolidationResult, consolidateObservations } from './consolidate.ts';

export type ProjectReport = ({ project: string } & ConsolidationResult) | { project?: string; error: string };

/** Cron jobs start in the home directory, which is not a project even if it has a memory database. */
export const isOutsideProjects = ({ project, settings }: MemoryTarget): boolean =>
  !findProjectRoot(project, settings.home) &&
  (project === resolveRealPath(settings.home) || !hasMemory(project, settings));

/** One project's failure does not stop the others. */
export async function consolidateProjects(
  target: MemoryTarget,
  options: { all: boolean; model: string; since: number },
): Promise<ProjectReport[]> {
  const { settings } = target;
  if (settings.provider === 'files')
    throw new UserError('The files provider records no sessions, so there is nothing to consolidate.');
  using model = await createAnthropicModel(options.model, settings.env);
  const reports: ProjectReport[] = [];
  for (const { project } of options.all ? listProjects(settings, (error) => reports.push({ error })) : [target]) {
    try {
      const result = await runWithExistingMemory({ project, settings }, (memory) =>
        consolidateObservations(memory, model.generateText, options.since),
      );
      if (result) reports.push({ project, ...result });
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      reports.push({ project, error: error.message });
    }
  }
  return reports;
}
