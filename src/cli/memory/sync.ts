import { type Command, Option } from 'commander';
import { runWithMemory } from '../../memory/run-with-memory.ts';
import { syncClaudeNotes } from '../../memory/transfer/sync-from-claude.ts';
import { formatCount } from '../../util/format-count.ts';
import { printReport } from '../print-report.ts';
import { addProjectAndJsonOptions, type CommonOptions, resolveMemoryTarget } from './common-options.ts';

export default (command: Command) =>
  addProjectAndJsonOptions(command)
    .addOption(new Option('--from <agent>', 'the agent whose notes are imported').choices(['claude']).default('claude'))
    .action(async (options: CommonOptions) => {
      const report = await runWithMemory(await resolveMemoryTarget(options), syncClaudeNotes);
      printReport(
        report,
        options.json,
        ({ folder, files, added }) => `Read ${formatCount(files, 'file')} in ${folder}: ${added} new or changed.`,
      );
    });
