import type { Command } from 'commander';
import { getGlobalTarget } from '../../memory/global-memory.ts';
import { type ImportReport, importFile } from '../../memory/transfer/import-file.ts';
import { formatCount } from '../../util/format-count.ts';
import { printReport } from '../print-report.ts';
import { addProjectAndJsonOptions, type CommonOptions, resolveMemoryTarget } from './common-options.ts';

const formatImportReport = ({ project, added, known, skipped }: ImportReport) =>
  `${project}: added ${formatCount(added, 'observation')}${known ? `; ${known} there already` : ''}${skipped ? `; ${skipped} skipped` : ''}.`;

export default (command: Command) =>
  addProjectAndJsonOptions(command)
    .argument('<file>', "an export, lines of {session_id, ts, kind, content}, or the cavemem npm package's data.db")
    .option('--global', 'import into the facts for all projects')
    .action(async (file: string, options: CommonOptions & { global?: boolean }) => {
      const target = await resolveMemoryTarget(options);
      const reports = await importFile(
        file,
        options.global ? getGlobalTarget(target) : target,
        Boolean(options.project ?? options.global),
      );
      printReport(
        reports,
        options.json,
        (projectReports) => projectReports.map(formatImportReport).join('\n') || `${file} contains no observations.`,
      );
    });
