import type { Command } from 'commander';
import { formatChanges, toChangeReport } from '../../agents/install/format-changes.ts';
import { INSTALLABLE_AGENT_NAMES, parseAgentName } from '../../agents/registry.ts';
import { setUpAgents } from '../../hooks/set-up-agents.ts';
import { printReport } from '../print-report.ts';

export default (command: Command) =>
  command
    .argument('<agent...>', INSTALLABLE_AGENT_NAMES.join(', '))
    .option('--dry-run', 'show the changes without applying them')
    .option('--remove', 'remove only what setup added')
    .option('--json', 'print JSON')
    .action(async (agents: string[], { json, ...options }: { dryRun?: boolean; remove?: boolean; json?: boolean }) => {
      const agentNames = agents.map((agent) => parseAgentName(agent, INSTALLABLE_AGENT_NAMES));
      const result = await setUpAgents(agentNames, options);
      printReport(toChangeReport(result), json, () => formatChanges(result, options.dryRun));
    });
