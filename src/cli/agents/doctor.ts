import type { Command } from 'commander';
import { formatCheckResults, runDoctor } from '../../maintenance/doctor/run-doctor.ts';
import { printReport } from '../print-report.ts';

export default (command: Command) =>
  command.option('--json', 'print JSON').action(async ({ json }: { json?: boolean }) => {
    const results = await runDoctor();
    printReport(results, json, formatCheckResults);
    if (results.some(({ ok }) => !ok)) process.exitCode = 1;
  });
