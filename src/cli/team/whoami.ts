import type { Command } from 'commander';
import { loadSettings } from '../../config/settings.ts';
import { findTeamProxy } from '../../team-client/team-proxy.ts';
import { verifyTeamProxy } from '../../team-client/team-proxy-api.ts';
import { printReport } from '../print-report.ts';

export default (command: Command) =>
  command.option('--json', 'print the result as JSON').action(async ({ json }: { json?: boolean }) => {
    const teamProxy = await findTeamProxy();
    if (!teamProxy) {
      process.exitCode = 1;
      const advice = "Not logged in, so agents use a local proxy. For a team's, run: caveman login URL";
      return printReport({ logged_in: false }, json, () => advice);
    }
    const { principal, mode, version } = await verifyTeamProxy(teamProxy, await loadSettings());
    const token_from = process.env.CAVE_TOKEN ? 'CAVE_TOKEN' : 'login';
    printReport(
      { logged_in: true, url: teamProxy.url, principal, mode, version, token_from },
      json,
      () => `${principal} at ${teamProxy.url} (version ${version}, ${mode} mode), with the token from ${token_from}.`,
    );
  });
