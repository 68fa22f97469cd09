import { type Command, Option } from 'commander';
import { INSTALLABLE_AGENT_NAMES } from '../../agents/registry.ts';
import { type BackfillReport, backfillMemory } from '../../memory/backfill/backfill.ts';
import { runWithMemory } from '../../memory/run-with-memory.ts';
import { formatCount } from '../../util/format-count.ts';
import { UserError } from '../../util/user-error.ts';
import { printReport } from '../print-report.ts';
import { createProgressBar } from '../progress-bar.ts';
import { addProjectAndJsonOptions, type CommonOptions, resolveMemoryTarget } from './common-options.ts';

function formatBackfillReport({ sessions, added, known }: BackfillReport, project: string): string {
  if (added === 0)
    return known > 0 ? `The memory of ${project} is up to date.` : `No agent has a session in ${project}.`;
  const sources = Object.entries(sessions).map(([agent, count]) => formatCount(count, `${agent} session`));
  return `Added ${formatCount(added, 'observation')} from ${sources.join(', ')}${known ? `; ${known} there already` : ''}.`;
}

export async function runBackfill(options: CommonOptions & { agent?: string }): Promise<void> {
  const target = await resolveMemoryTarget(options);
  const report = await runWithMemory(target, async (memory) => {
    using bar = createProgressBar('History');
    return await backfillMemory(memory, options.agent, bar.update);
  });
  printReport(report, options.json, () => formatBackfillReport(report, target.project));
  if (report.errors.length > 0) throw new UserError(report.errors.join('\n'));
}

export default (command: Command) =>
  addProjectAndJsonOptions(command)
    .addOption(new Option('--agent <name>', "load only this agent's sessions").choices(INSTALLABLE_AGENT_NAMES))
    .action(runBackfill);
