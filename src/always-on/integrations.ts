// What an enabled agent gets besides its base URL. Both parts start the proxy, so either may be switched off.

import { getInstallState } from '../agents/install/install.ts';
import type { Integration } from '../agents/install/integration.ts';
import { getNodePath } from '../agents/install/node-command.ts';
import type { AgentName } from '../agents/registry.ts';
import { getRetrieveServerArgs, MCP_SERVER_NAME } from '../agents/retrieve-server.ts';
import { restoreUserEnvironment } from '../agents/run-environment.ts';
import { RETRIEVE_TOOL_NAME } from '../policy/marker.ts';
import { getDistPath } from '../util/package-paths.ts';
import type { AlwaysOnState } from './state.ts';

export const getEntryCommand = (): AlwaysOnState['command'] => [getNodePath(), getDistPath('always-on.entry.js')];

/** Without `isRequired`, it is the server that `caveman setup` installs. */
export const createServerIntegration = (home: string, isRequired = true): Integration => ({
  name: MCP_SERVER_NAME,
  getComponents: () => ({ server: { args: getRetrieveServerArgs(home), tools: [RETRIEVE_TOOL_NAME], isRequired } }),
});

/** Resolves to false if the agent's settings cannot be parsed. */
export const hasAlwaysOnHooks = async (agent: AgentName, home: string): Promise<boolean> =>
  (await getInstallState(createHookIntegration(home), agent, restoreUserEnvironment(process.env)).catch(
    () => 'absent',
  )) !== 'absent';

export const createHookIntegration = (home: string): Integration => ({
  name: 'caveman-always-on',
  getComponents: (agent) => ({
    hooks: (['session-start', 'user-prompt-submit'] as const).map((event) => ({
      event,
      args: [getEntryCommand()[1], 'hook', home, agent],
    })),
  }),
});
