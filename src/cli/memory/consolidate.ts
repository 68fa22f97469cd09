import type { Command } from 'commander';
import {
  consolidateProjects,
  isOutsideProjects,
  type ProjectReport,
} from '../../memory/consolidate/consolidate-projects.ts';
import { formatCount } from '../../util/format-count.ts';
import { parseDuration } from '../../util/parse-duration.ts';
import { UserError } from '../../util/user-error.ts';
import { printReport } from '../print-report.ts';
import { addProjectAndJsonOptions, type CommonOptions, resolveMemoryTarget } from './common-options.ts';

function formatProjectReport(report: ProjectReport): string[] {
  if ('error' in report) return [];
  const { project, observations, facts, superseded, rejected, remaining } = report;
  const summary = `${formatCount(facts, 'new fact')} from ${formatCount(observations, 'observation')}, ${superseded} superseded, ${rejected} rejected`;
  return [`${project}: ${summary}.${remaining > 0 ? ` Run it again for the other ${remaining}.` : ''}`];
}

export default (command: Command) =>
  addProjectAndJsonOptions(command)
    .option('--since <span>', 'maximum age of the observations to consolidate', '24h')
    .option('--model <model>', "haiku, sonnet, opus, or an Anthropic model's id", 'haiku')
    .option('--all', 'consolidate every project (the default outside a project)')
    .action(async (options: CommonOptions & { since: string; model: string; all?: boolean }) => {
      const since = Date.now() - parseDuration(options.since);
      const target = await resolveMemoryTarget(options);
      const all = options.all ?? (!options.project && isOutsideProjects(target));
      const reports = await consolidateProjects(target, { all, since, model: options.model });
      printReport(
        reports,
        options.json,
        () => reports.flatMap(formatProjectReport).join('\n') || 'Nothing was consolidated.',
      );
      const errors = reports.flatMap((report) =>
        'error' in report ? [report.project, report.error].filter(Boolean).join(': ') : [],
      );
      if (errors.length > 0) throw new UserError(errors.join('\n'));
    });
