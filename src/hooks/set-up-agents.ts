import {
  type InstallOptions,
  type InstallResult,
  installIntegrations,
  loadInstaller,
} from '../agents/install/install.ts';
import { AGENTS, type AgentName } from '../agents/registry.ts';
import { readState } from '../always-on/state.ts';
import { getCavemanHome } from '../config/caveman-home.ts';
import { UserError } from '../util/user-error.ts';
import { createSetupIntegration } from './setup-integration.ts';

export async function setUpAgents(agents: AgentName[], options: InstallOptions): Promise<InstallResult> {
  const home = getCavemanHome(options.env);
  // Both commands manage the same MCP server entry.
  const enabledAgent = agents.find((agent) => readState(home)?.agents[agent]);
  if (enabledAgent)
    throw new UserError(
      `${AGENTS[enabledAgent].title} already goes through the proxy. Run \`caveman disable ${enabledAgent}\` first.`,
    );
  const integration = createSetupIntegration(home);
  const { changes, notes } = await installIntegrations([integration], agents, options);
  if (options.remove) return { changes, notes };
  const outcomes = await Promise.all(
    agents.map(async (agent) =>
      (await loadInstaller(agent)).canHookReplaceOutput
        ? `From its next start, long shell output in ${AGENTS[agent].title} is compressed.`
        : `${AGENTS[agent].title} does not allow hooks to replace output, so it gets only the retrieve tool. Tell it to run noisy commands as \`caveman shrink -- COMMAND\`, or use \`caveman ${agent}\`.`,
    ),
  );
  return { changes, notes: options.dryRun ? notes : [...notes, ...outcomes] };
}
