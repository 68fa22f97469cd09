import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { loadHistorySources } from '../../agents/history/readers.ts';
import { AGENTS, HISTORY_AGENT_NAMES } from '../../agents/registry.ts';
import { loadSettings } from '../../config/settings.ts';
import { describeLearnReport } from '../../reports/learn/describe-learn-report.ts';
import { createLearnReport } from '../../reports/learn/learn.ts';
import { loadBaselineLookup } from '../../reports/learn/proxied-requests.ts';
import { parseSince } from '../../reports/parse-since.ts';
import { formatAlternatives } from '../../util/format-alternatives.ts';
import { printReport } from '../print-report.ts';
import { createProgressBar } from '../progress-bar.ts';

const AGENT_TITLES = HISTORY_AGENT_NAMES.map((name) => AGENTS[name].title);
const NO_HISTORY_MESSAGE = `Found no history of ${formatAlternatives(AGENT_TITLES)}. For any other agent, use: caveman trial -- COMMAND`;
const NO_MATCH_MESSAGE = 'No session in the history matches. Widen or drop --since, --repo or --agent.';

interface Options {
  since?: string;
  repo?: string;
  agent?: string;
  json?: boolean;
}

/** Agents record the real path of their working directory. */
const resolveRealPath = (path: string) => (existsSync(path) ? realpathSync(path) : resolve(path));

async function createReport({ since, repo, agent }: Options) {
  const settings = await loadSettings();
  using bar = createProgressBar('Replaying');
  return await createLearnReport(await loadHistorySources(settings.env, agent), settings, {
    since: parseSince(since),
    repo: repo && resolveRealPath(repo),
    findBaselineUsage: loadBaselineLookup(settings.home),
    onProgress: bar.update,
  });
}

export default (command: Command) =>
  command
    .option('--since <when>', 'a duration, such as 7d, or a start date, such as 2027-01-31')
    .addOption(
      new Option('--repo [directory]', 'only sessions that started in this directory or a subdirectory').preset('.'),
    )
    .addOption(new Option('--agent <name>', "only this agent's history").choices(HISTORY_AGENT_NAMES))
    .option('--json', 'print the report as JSON')
    .action(async (options: Options) => {
      const emptyMessage = options.since || options.repo || options.agent ? NO_MATCH_MESSAGE : NO_HISTORY_MESSAGE;
      printReport(await createReport(options), options.json, (report) => describeLearnReport(report, emptyMessage));
    });
