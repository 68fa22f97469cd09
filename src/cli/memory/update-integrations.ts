// Options and logic shared by the `install` and `uninstall` commands.
import { Argument, type Command, Option } from 'commander';
import { formatChanges, toChangeReport } from '../../agents/install/format-changes.ts';
import { detectInstalledAgents, installIntegrations } from '../../agents/install/install.ts';
import { type AgentName, INSTALLABLE_AGENT_NAMES } from '../../agents/registry.ts';
import { memoryIntegration } from '../../memory/integration.ts';
import { UserError } from '../../util/user-error.ts';
import { printReport } from '../print-report.ts';

export interface IntegrationOptions {
  agent?: AgentName[];
  dryRun?: boolean;
  json?: boolean;
}

export const addAgentOptions = (command: Command, defaultDescription: string): Command =>
  command
    .addArgument(new Argument('[agent...]', `by default ${defaultDescription}`).choices(INSTALLABLE_AGENT_NAMES))
    .addOption(new Option('--agent <agent...>').choices(INSTALLABLE_AGENT_NAMES).hideHelp())
    .option('--dry-run', 'print the changes without applying them')
    .option('--json', 'print JSON');

export async function updateIntegrations(
  agentNames: AgentName[],
  { agent = [], dryRun, json }: IntegrationOptions,
  remove: boolean,
): Promise<void> {
  const requestedAgents = [...new Set([...agentNames, ...agent])];
  const targetAgents =
    requestedAgents.length > 0 ? requestedAgents : remove ? INSTALLABLE_AGENT_NAMES : await detectInstalledAgents();
  if (targetAgents.length === 0)
    throw new UserError(
      `No agent was found on this machine. Install one, or name it: ${INSTALLABLE_AGENT_NAMES.join(', ')}.`,
    );
  const result = await installIntegrations([memoryIntegration], targetAgents, { remove, dryRun });
  printReport({ agents: targetAgents, ...toChangeReport(result) }, json, () => formatChanges(result, dryRun));
}
