import type { Command } from 'commander';
import { checkCapture } from '../../memory/check-capture.ts';
import { printReport } from '../print-report.ts';

export default (command: Command) =>
  command.option('--json', 'print JSON').action(async ({ json }: { json?: boolean }) => {
    const result = await checkCapture();
    printReport(result, json, ({ detail }) => detail);
    if (!result.ok) process.exitCode = 1;
  });
