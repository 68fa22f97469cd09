import type { Command } from 'commander';
import { AGENT_NAMES } from '../../agents/registry.ts';
import { getCavemanHome } from '../../config/caveman-home.ts';
import { loadProtectRules } from '../../config/load-protect-rules.ts';
import { loadSettings } from '../../config/settings.ts';
import { formatInteger } from '../../reports/format-numbers.ts';
import { formatTable } from '../../reports/text-table.ts';
import { deleteTrials, findTrial, listTrials } from '../../reports/trial/trial-files.ts';
import { formatCount } from '../../util/format-count.ts';
import { printReport } from '../print-report.ts';

const getHome = () => getCavemanHome(process.env);

async function recordTrial(command: string, args: string[]): Promise<void> {
  const { createTrialRecorder } = await import('../../reports/trial/record-trial.ts');
  const { runWrappedProgram } = await import('../../launcher/run-wrapped-program.ts');
  const { propagateExitStatus } = await import('../../launcher/run-child-process.ts');
  const recorder = createTrialRecorder(getHome(), process.cwd(), await loadProtectRules(process.env));
  const exitStatus = await runWrappedProgram({
    command,
    args,
    mode: 'record',
    observe: (events) => events.on('conversation', recorder.recordRequest),
  });
  console.error(`caveman: ${recorder.getSummary()}`);
  propagateExitStatus(exitStatus);
}

async function printTrialReport(id: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const { loadTrialSource } = await import('../../reports/trial/trial-source.ts');
  const { createLearnReport } = await import('../../reports/learn/learn.ts');
  const { describeLearnReport } = await import('../../reports/learn/describe-learn-report.ts');
  const [trial, settings] = [findTrial(getHome(), id), await loadSettings()];
  const report = await createLearnReport([await loadTrialSource(trial, settings.env)], settings);
  printReport({ trial: trial.id, ...report }, json, () =>
    describeLearnReport(report, 'The trial contains no requests.'),
  );
}

function printTrialList({ json }: { json?: boolean }): void {
  printReport(listTrials(getHome()), json, (trials) =>
    trials.length > 0
      ? formatTable(
          ['Trial', 'Bytes'],
          trials.map(({ id, bytes }) => [id, formatInteger(bytes)]),
        )
      : 'No trial has been recorded.',
  );
}

export default (command: Command) => {
  command
    .usage('-- <agent> [args...] | report | list | delete')
    .argument('<agent>', `${AGENT_NAMES.join(', ')} or any other program, run with no result changed`)
    .argument('[args...]', 'arguments for the agent')
    .showHelpAfterError()
    .passThroughOptions()
    .action(recordTrial);
  command
    .command('report')
    .description('replay a trial, and compare its bill with and without caveman')
    .argument('[id]', 'default: the latest')
    .option('--json', 'print the report as JSON')
    .action(printTrialReport);
  command.command('list').description('list the trials').option('--json', 'print them as JSON').action(printTrialList);
  command
    .command('delete')
    .description('delete what trials recorded')
    .argument('[id]', 'default: all of them')
    .action((id?: string) => console.log(`Deleted ${formatCount(deleteTrials(getHome(), id), 'trial')}.`));
};
