import type { Command } from 'commander';
import { reencryptStore } from '../../store/encryption/reencrypt-store.ts';
import { withStore } from '../core/with-store.ts';
import { printReport } from '../print-report.ts';

export default (command: Command) =>
  command.option('--json', 'print the counts as JSON').action(async ({ json }: { json?: boolean }) => {
    const counts = await withStore(reencryptStore);
    if (counts.unreadable > 0) process.exitCode = 1;
    printReport(counts, json, ({ resealed, unreadable }) =>
      unreadable > 0
        ? `Encrypted ${resealed} texts with the first key. ${unreadable} could not be decrypted with any configured key: add the missing key and retry.`
        : `Encrypted ${resealed} texts with the first key. The other keys can be removed.`,
    );
  });
