import type { Command } from 'commander';
import { formatChanges, toChangeReport } from '../../agents/install/format-changes.ts';
import { ENABLEABLE_AGENT_NAMES, parseAgentName } from '../../agents/registry.ts';
import { disableAgents } from '../../always-on/disable-agents.ts';
import { printReport } from '../print-report.ts';

export default (command: Command) =>
  command
    .argument('[agent...]', `${ENABLEABLE_AGENT_NAMES.join(', ')}; by default, all`)
    .option('--dry-run', 'show the changes without applying them')
    .option('--json', 'print JSON')
    .action(async (names: string[], { dryRun, json }: { dryRun?: boolean; json?: boolean }) => {
      const agents = names.map((name) => parseAgentName(name, ENABLEABLE_AGENT_NAMES));
      const result = await disableAgents(agents.length > 0 ? agents : ENABLEABLE_AGENT_NAMES, dryRun);
      printReport(toChangeReport(result), json, () => formatChanges(result, dryRun));
    });
