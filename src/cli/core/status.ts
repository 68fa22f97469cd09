import type { Command } from 'commander';
import { describeAlwaysOnStatus, readAlwaysOnStatus } from '../../always-on/always-on-status.ts';
import { describeStatus, readStatus } from '../../reports/status.ts';
import { printReport } from '../print-report.ts';
import { withStore } from './with-store.ts';

export default (command: Command) =>
  command.option('--json', 'print JSON').action(({ json }: { json?: boolean }) =>
    withStore(async (store, settings) => {
      // Read first, because the identity challenge makes the always-on proxy flush its records.
      const alwaysOnStatus = await readAlwaysOnStatus(settings.home);
      const status = await readStatus(store, settings);
      printReport({ ...status, ...alwaysOnStatus }, json, () =>
        [describeStatus(status), ...describeAlwaysOnStatus(alwaysOnStatus)].join('\n'),
      );
      if (!status.store) process.exitCode = 1;
    }),
  );
