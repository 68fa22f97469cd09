import type { Command } from 'commander';
import { getCavemanHome } from '../../config/caveman-home.ts';
import { removeLogin } from '../../team-client/saved-login.ts';
import { printReport } from '../print-report.ts';

export default (command: Command) =>
  command.option('--json', 'print the outcome as JSON').action(async ({ json }: { json?: boolean }) => {
    const removed = await removeLogin(getCavemanHome());
    printReport({ logged_out_of: removed?.url ?? null }, json, () =>
      removed ? `Logged out of ${removed.url}.` : 'You were not logged in.',
    );
    if (removed?.tokenRemoved === false) {
      console.error('caveman: the keychain did not delete the token. Unlock it and remove the entry "caveman-ts".');
    }
    if (process.env.CAVE_GATEWAY_URL) console.error('caveman: CAVE_GATEWAY_URL is still set, and still applies.');
  });
