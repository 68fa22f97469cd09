// The integration that `caveman setup` installs in an agent.

import type { Integration } from '../agents/install/integration.ts';
import { getRetrieveServerArgs, MCP_SERVER_NAME } from '../agents/retrieve-server.ts';
import { RETRIEVE_TOOL_NAME } from '../policy/marker.ts';
import { getDistPath } from '../util/package-paths.ts';

export const getHookArgs = (home: string): string[] => [getDistPath('after-tool.cjs'), home];

export const createSetupIntegration = (home: string): Integration => ({
  name: MCP_SERVER_NAME,
  getComponents: (_agent, { canHookReplaceOutput }) => ({
    hooks: canHookReplaceOutput ? [{ event: 'post-tool-use', args: getHookArgs(home), shellOnly: true }] : [],
    server: { args: getRetrieveServerArgs(home), tools: [RETRIEVE_TOOL_NAME] },
  }),
});
