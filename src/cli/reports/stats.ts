import { type Command, Option } from 'commander';
import { loadSettings } from '../../config/settings.ts';
import { parseSince } from '../../reports/parse-since.ts';
import { describeStats } from '../../reports/stats/describe-stats.ts';
import { GROUPINGS, readStats, type Stats } from '../../reports/stats/read-stats.ts';
import { findTeamProxy } from '../../team-client/team-proxy.ts';
import { withStore } from '../core/with-store.ts';
import { printReport } from '../print-report.ts';

interface Options {
  since?: string;
  by?: keyof Stats['by'];
  json?: boolean;
  csv?: boolean;
  local?: boolean;
}

/** A team proxy does not serve these tables, so they are always read from the store. */
const STORE_GROUPINGS = new Set<Options['by']>(['principal', 'format', 'namespace']);

async function loadStats({ since, by, local }: Options): Promise<Stats> {
  const sinceMs = parseSince(since);
  const teamProxy = local || STORE_GROUPINGS.has(by) ? undefined : await findTeamProxy();
  if (!teamProxy) return withStore((store, settings) => readStats(store, settings, sinceMs));
  const { fetchTeamStats } = await import('../../team-client/team-proxy-api.ts');
  console.error(`caveman: your usage at ${teamProxy.url}. For this machine's store, add --local.`);
  return fetchTeamStats<Stats>(teamProxy, await loadSettings(), sinceMs);
}

export default (command: Command) =>
  command
    .option('--since <when>', 'a duration, such as 7d, or a start date, such as 2027-01-31')
    .addOption(new Option('--by <grouping>', 'one table in full').choices([...GROUPINGS, 'format', 'namespace']))
    .addOption(new Option('--csv', 'print that table as CSV (default: by day)').conflicts('json'))
    .option('--local', "read this machine's store, even when logged in to a team proxy")
    .option('--json', 'print the totals and every table as JSON')
    .action(async (options: Options) => {
      const { by, json, csv } = options;
      const stats = await loadStats(options);
      if (csv)
        process.stdout.write((await import('../../reports/stats/stats-csv.ts')).formatStatsCsv(stats, by ?? 'day'));
      else printReport(stats, json, () => describeStats(stats, by));
    });
