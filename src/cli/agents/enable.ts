import type { Command } from 'commander';
import { formatChanges, toChangeReport } from '../../agents/install/format-changes.ts';
import { ENABLEABLE_AGENT_NAMES, parseAgentName } from '../../agents/registry.ts';
import { type EnableOptions, enableAgents } from '../../always-on/enable-agents.ts';
import { askConfirmation } from '../confirm.ts';
import { printReport } from '../print-report.ts';

export default (command: Command) =>
  command
    .argument('[agent...]', `${ENABLEABLE_AGENT_NAMES.join(', ')}; by default, all that are installed`)
    .option('--dry-run', 'show the changes without applying them')
    .option('--statusline', "show the session's context and saving in Claude Code, unless you have a status line")
    .option('--no-statusline', 'do not offer the status line')
    .option('--no-service', 'do not register with systemd, launchd or the Task Scheduler')
    .option('--json', 'print JSON')
    .action(async (names: string[], { json, ...options }: EnableOptions & { json?: boolean; statusline?: boolean }) => {
      const agents = names.map((name) => parseAgentName(name, ENABLEABLE_AGENT_NAMES));
      const confirmStatusLine = async () =>
        options.statusline ??
        (json || options.dryRun || !process.stdin.isTTY
          ? undefined
          : askConfirmation("Show the session's context and saving in Claude Code's status line?"));
      const result = await enableAgents(agents, { ...options, confirmStatusLine });
      printReport(toChangeReport(result), json, () => formatChanges(result, options.dryRun));
    });
