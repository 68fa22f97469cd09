import type { Command } from 'commander';
import { loadSettings } from '../../config/settings.ts';
import { logIn } from '../../team-client/log-in.ts';
import { getLoginPath } from '../../team-client/saved-login.ts';
import { printReport } from '../print-report.ts';
import { readSecret } from './read-secret.ts';

export default (command: Command) =>
  command
    .argument('<url>', "the team's proxy, such as https://caveman.example.com")
    .option('--allow-http', 'accept plain HTTP to another machine, on a network that you trust')
    .option('--json', 'print the outcome as JSON')
    .addHelpText('after', '\nThe token is read from a prompt, or from stdin if it is a pipe.')
    .action(async (url: string, { allowHttp, json }: { allowHttp?: boolean; json?: boolean }) => {
      const settings = await loadSettings();
      const login = await logIn(settings, url, () => readSecret('Token: '), allowHttp);
      const tokenLocation = login.stored_in === 'file' ? getLoginPath(settings.home) : 'the keychain';
      printReport(
        login,
        json,
        () => `Logged in to ${login.url}. The token is in ${tokenLocation}.\nNow run: caveman claude`,
      );
      const overrides = ['CAVE_GATEWAY_URL', 'CAVE_TOKEN'].filter((name) => settings.env[name]);
      if (overrides.length > 0) console.error(`caveman: unset ${overrides.join(' and ')} for this login to apply.`);
    });
