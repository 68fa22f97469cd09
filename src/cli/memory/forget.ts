import type { Command } from 'commander';
import { forgetObservations } from '../../memory/forget.ts';
import { getGlobalTarget } from '../../memory/global-memory.ts';
import { runWithExistingMemory } from '../../memory/run-with-memory.ts';
import { isGlobalId } from '../../memory/store/global-ids.ts';
import { UserError } from '../../util/user-error.ts';
import { printReport } from '../print-report.ts';
import {
  addProjectAndJsonOptions,
  type CommonOptions,
  formatIds,
  parseIdList,
  resolveMemoryTarget,
} from './common-options.ts';

export default (command: Command) =>
  addProjectAndJsonOptions(command)
    .argument('<id...>', 'observation ids, as printed by search', parseIdList)
    .option('--purge', 'also erase the text from the file, with the lessons that quote it')
    .action(async (requestedIds: number[], options: CommonOptions & { purge?: boolean }) => {
      const projectTarget = await resolveMemoryTarget(options);
      const target = requestedIds.every(isGlobalId) ? getGlobalTarget(projectTarget) : projectTarget;
      const result = await runWithExistingMemory(target, (memory) => forgetObservations(memory, requestedIds, options));
      if (!result) throw new UserError(`${target.project} has no memory yet.`);
      printReport(result, options.json, ({ ids, citedBy }) =>
        [
          options.purge
            ? `Erased ${formatIds(ids)}.`
            : `Forgot ${formatIds(ids)}. To erase the text from the file too, add --purge.`,
          ...(citedBy.length > 0 ? [`Derived from these observations and not deleted: ${formatIds(citedBy)}.`] : []),
        ].join('\n'),
      );
    });
