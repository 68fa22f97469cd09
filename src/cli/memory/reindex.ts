import type { Command } from 'commander';
import { listProjects } from '../../memory/list-projects.ts';
import type { MemorySettings } from '../../memory/load-memory-settings.ts';
import { createReindexer } from '../../memory/reindex.ts';
import { runWithExistingMemory } from '../../memory/run-with-memory.ts';
import { fetchModel } from '../../memory/vectors/fetch-model.ts';
import { findModelDirectory, MODEL_ID } from '../../memory/vectors/model-files.ts';
import { formatCount } from '../../util/format-count.ts';
import { printReport } from '../print-report.ts';
import { createProgressBar } from '../progress-bar.ts';
import { addProjectAndJsonOptions, type CommonOptions, resolveMemoryTarget } from './common-options.ts';

async function fetchModelWithProgress(settings: MemorySettings): Promise<string> {
  console.error(`Fetching ${MODEL_ID} (23 MB) from ${settings.modelHub}`);
  using bar = createProgressBar('Model');
  return await fetchModel(settings, bar.update);
}

export async function runReindex(options: CommonOptions): Promise<void> {
  const { project, settings } = await resolveMemoryTarget(options);
  const model = findModelDirectory(settings) ?? (await fetchModelWithProgress(settings));
  const otherProjects = options.project ? [] : listProjects(settings, console.error).map((other) => other.project);
  const reindexMemory = createReindexer(model);
  let computed = 0;
  for (const projectRoot of new Set([project, ...otherProjects])) {
    using bar = createProgressBar('Vectors');
    computed +=
      (await runWithExistingMemory({ project: projectRoot, settings }, (memory) =>
        reindexMemory(memory, bar.update),
      )) ?? 0;
  }
  printReport(
    { model, computed },
    options.json,
    () => `Computed ${formatCount(computed, 'vector')}. Search is now hybrid (lexical and semantic).`,
  );
}

export default (command: Command) => addProjectAndJsonOptions(command).action(runReindex);
