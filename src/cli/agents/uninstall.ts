import type { Command } from 'commander';
import { formatChanges, toChangeReport } from '../../agents/install/format-changes.ts';
import { uninstallAll } from '../../maintenance/uninstall.ts';
import { UserError } from '../../util/user-error.ts';
import { printReport } from '../print-report.ts';

export default (command: Command) =>
  command
    .option('--dry-run', 'show the changes without applying them')
    .option('--json', 'print JSON')
    .action(async ({ dryRun, json }: { dryRun?: boolean; json?: boolean }) => {
      const result = await uninstallAll(dryRun);
      printReport(toChangeReport(result), json, () => formatChanges(result, dryRun));
      if (result.failures.length > 0) throw new UserError(result.failures.join('\n'));
    });
