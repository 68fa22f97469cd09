import { findProject } from '../find-project.ts';
import { type MemoryTarget, runWithMemory } from '../run-with-memory.ts';
import { type ImportCounts, importObservations } from './import-observations.ts';
import { readImportFile } from './read-import-file.ts';

export type ImportReport = ImportCounts & { project: string };

/**
 * Imports each session with a `cwd` into that directory's project, unless `forceTargetProject` is true; all others go
 * into `project`.
 */
export async function importFile(
  path: string,
  { project, settings }: MemoryTarget,
  forceTargetProject = false,
): Promise<ImportReport[]> {
  const projectsByCwd = new Map<string, string>();
  const entriesByProject = Map.groupBy(readImportFile(path), ({ cwd }) =>
    cwd && !forceTargetProject
      ? projectsByCwd.getOrInsertComputed(cwd, () => findProject(cwd, settings.home))
      : project,
  );
  const reports: ImportReport[] = [];
  for (const [targetProject, entries] of entriesByProject) {
    const counts = await runWithMemory({ project: targetProject, settings }, (memory) =>
      importObservations(memory, entries),
    );
    reports.push({ project: targetProject, ...counts });
  }
  return reports;
}
