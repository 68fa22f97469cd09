import type { Command } from 'commander';
import { getGlobalObservations } from '../../memory/global-memory.ts';
import { formatObservationLabel, type Observation } from '../../memory/observation.ts';
import { runWithExistingMemory } from '../../memory/run-with-memory.ts';
import { getObservations } from '../../memory/store/read-observations.ts';
import { UserError } from '../../util/user-error.ts';
import { printReport } from '../print-report.ts';
import { addProjectAndJsonOptions, type CommonOptions, parseIdList, resolveMemoryTarget } from './common-options.ts';

const formatObservation = (observation: Observation) =>
  [
    `${formatObservationLabel(observation)}, session ${observation.session_id}${observation.retired ? ` (${observation.retired})` : ''}`,
    observation.content,
    ...(observation.provenance ? [`provenance: [${observation.provenance.join(', ')}]`] : []),
  ].join('\n');

export default (command: Command) =>
  addProjectAndJsonOptions(command)
    .argument('<id...>', 'observation ids, as printed by search', parseIdList)
    .action(async (ids: number[], options: CommonOptions) => {
      const target = await resolveMemoryTarget(options);
      const observations = [
        ...((await runWithExistingMemory(target, (memory) => getObservations(memory, ids))) ?? []),
        ...(await getGlobalObservations(target, ids)),
      ];
      const missingIds = ids.filter((id) => !observations.some((observation) => observation.id === id));
      if (observations.length > 0)
        printReport(observations, options.json, (shownObservations) =>
          shownObservations.map(formatObservation).join('\n\n'),
        );
      if (missingIds.length > 0)
        throw new UserError(
          `The memory of ${target.project} has no observation ${missingIds.join(', ')}, or it was forgotten.`,
        );
    });
