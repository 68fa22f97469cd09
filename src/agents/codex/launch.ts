import { formatInlineToml } from '../../config/editors/toml.ts';
import { RETRIEVE_TOOL_NAME } from '../../policy/marker.ts';
import { extractOption } from '../command-line-options.ts';
import type { Launcher } from '../launcher.ts';
import { MCP_SERVER_NAME } from '../retrieve-server.ts';
import { getContextLimitOverrides } from './context-limit.ts';
import { createMcpServerTable, REQUIRED_SERVER_FIELDS } from './mcp-server-table.ts';
import { readCodexEnv } from './read-config.ts';
import { routeRequests } from './route-requests.ts';

const launcher: Launcher = {
  supportsContextLimit: true,
  readConfiguredEnv: readCodexEnv,

  async launch(invocation, { connect, mcpServer, contextLimit }) {
    const { overrides, env = {}, notice } = await routeRequests(invocation, connect);
    const retrieveServer = {
      ...createMcpServerTable(mcpServer.command, mcpServer.args, [RETRIEVE_TOOL_NAME]),
      env_vars: mcpServer.variableNames,
      ...REQUIRED_SERVER_FIELDS,
    };
    const cavemanOverrides = Object.entries({
      ...overrides,
      ...getContextLimitOverrides(contextLimit, invocation),
      [`mcp_servers.${MCP_SERVER_NAME}`]: retrieveServer,
    });
    // All overrides are grouped at the start, with ours last: overrides after a subcommand would replace those before
    // it.
    const { values, rest } = extractOption(invocation.args, '-c', '--config');
    const allOverrides = [...values, ...cavemanOverrides.map(([key, value]) => `${key}=${formatInlineToml(value)}`)];
    return { args: [...allOverrides.flatMap((override) => ['-c', override]), ...rest], env, notice };
  },
};

export default launcher;
