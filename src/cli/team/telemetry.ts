import type { Command } from 'commander';
import { readTelemetryEvents } from '../../store/telemetry-events.ts';
import {
  disableTelemetry,
  enableTelemetry,
  formatTelemetryStatus,
  getTelemetryStatus,
} from '../../telemetry/controls.ts';
import { deleteSentEvents } from '../../telemetry/send.ts';
import { withStore } from '../core/with-store.ts';
import { printReport } from '../print-report.ts';

type Options = { json?: boolean };

export default function configureTelemetryCommand(command: Command): void {
  const addReportCommand = (name: string, summary: string) =>
    command
      .command(name, { isDefault: name === 'status' })
      .description(summary)
      .option('--json', 'print JSON');

  addReportCommand('status', 'show whether events are sent, why, and under which install ID').action(
    ({ json }: Options) => printReport(getTelemetryStatus(), json, formatTelemetryStatus),
  );
  addReportCommand('on', 'enable telemetry').action(({ json }: Options) =>
    printReport(enableTelemetry(), json, formatTelemetryStatus),
  );
  addReportCommand('off', 'disable telemetry persistently, and discard the install ID').action(({ json }: Options) =>
    printReport(disableTelemetry(), json, formatTelemetryStatus),
  );
  addReportCommand('delete', 'ask the receiver to delete every event of an install ID')
    .argument('<install-id>', 'as `status` shows it, or as `off` printed it')
    .action(async (installId: string, { json }: Options) =>
      printReport(await deleteSentEvents(installId), json, ({ deleted }) => `The receiver deleted ${deleted} events.`),
    );
  command
    .command('export')
    .description('on the receiver: print its stored events, one JSON object a line')
    .action(() =>
      withStore(async (store) => {
        for await (const event of readTelemetryEvents(store)) console.log(JSON.stringify(event));
      }),
    );
}
