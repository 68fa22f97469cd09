import type { Command } from 'commander';
import { type RedactionReport, redactProjects } from '../../memory/redact-projects.ts';
import { formatCount } from '../../util/format-count.ts';
import { UserError } from '../../util/user-error.ts';
import { printReport } from '../print-report.ts';
import { createProgressBar } from '../progress-bar.ts';
import { addProjectAndJsonOptions, type CommonOptions, resolveMemoryTarget } from './common-options.ts';

export default (command: Command) =>
  addProjectAndJsonOptions(command)
    .option('--dry-run', 'count the changes without applying them')
    .action(async (options: CommonOptions & { dryRun?: boolean }) => {
      const target = await resolveMemoryTarget(options);
      const errors: string[] = [];
      const reports = await redactProjects(target, {
        all: !options.project,
        dryRun: options.dryRun,
        createProgress: () => createProgressBar('Observations'),
        onError: (message) => errors.push(message),
      });
      const formatReport = ({ project, scanned, redacted, erased }: RedactionReport) =>
        `${project}: ${options.dryRun ? `would redact ${redacted} and erase` : `redacted ${redacted} and erased`} ${erased} of ${formatCount(scanned, 'observation')}.`;
      printReport(reports, options.json, () => reports.map(formatReport).join('\n') || 'Nothing is stored.');
      if (errors.length > 0) throw new UserError(errors.join('\n'));
    });
