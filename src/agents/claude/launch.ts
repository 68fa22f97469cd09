import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deepMerge, getArrayAt } from '../../config/editors/values.ts';
import type { Environment } from '../../config/resolve-settings.ts';
import { RETRIEVE_TOOL_NAME } from '../../policy/marker.ts';
import { UserError } from '../../util/user-error.ts';
import { extractOption, hasOption } from '../command-line-options.ts';
import type { Launcher } from '../launcher.ts';
import { MCP_SERVER_NAME } from '../retrieve-server.ts';
import { getLoopbackNoProxyEnv } from '../run-environment.ts';
import { getContextLimitEnv } from './context-limit.ts';
import { hasManagedMcpConfig, readManagedSettings } from './managed-settings.ts';
import { readClaudeIdentity, readFlagSettings, readSettingsEnv } from './read-settings.ts';
import { findUnsupportedCloudVariable, HOOK_SETUP_REMEDIATION, routeRequests } from './route-requests.ts';

function getLaunchNotice(args: string[], env: Environment, canAddMcpServer: boolean): string | undefined {
  const cloudVariable = findUnsupportedCloudVariable(env);
  if (cloudVariable) return `With ${cloudVariable}, requests bypass the proxy. ${HOOK_SETUP_REMEDIATION}`;
  if (hasOption(args, '--remote-control', 'remote-control'))
    return `Remote Control does not work behind a proxy. ${HOOK_SETUP_REMEDIATION}`;
  if (canAddMcpServer) return undefined;
  return 'Your organization manages MCP servers. Unless it provides `caveman mcp --only-retrieve`, compression is lossless only.';
}

const launcher: Launcher = {
  supportsContextLimit: true,
  readConfiguredEnv: readSettingsEnv,
  readIdentity: readClaudeIdentity,

  async launch(invocation, { connect, mcpServer, createTempDirectory, contextLimit }) {
    const { args } = invocation;
    if (hasOption(args, '--bg', '--background')) {
      throw new UserError(`A background session would outlive its proxy. ${HOOK_SETUP_REMEDIATION}`);
    }
    const userEnv = { ...invocation.env, ...readSettingsEnv(invocation) };
    const env = {
      ...getLoopbackNoProxyEnv(userEnv),
      ...getContextLimitEnv(contextLimit, userEnv),
      ...(await routeRequests(invocation, connect)),
    };
    // Under either policy, Claude Code exits if it is given --mcp-config.
    const canAddMcpServer = !hasManagedMcpConfig() && !readManagedSettings(invocation.env).disableSideloadFlags;
    const flagSettings = readFlagSettings(invocation);
    const allow = [
      ...getArrayAt(flagSettings, 'permissions', 'allow'),
      `mcp__${MCP_SERVER_NAME}__${RETRIEVE_TOOL_NAME}`,
    ];
    const mcpServers = { [MCP_SERVER_NAME]: { command: mcpServer.command, args: mcpServer.args, alwaysLoad: true } };

    const tempDirectory = createTempDirectory();
    const [settingsFile, serversFile] = [join(tempDirectory, 'settings.json'), join(tempDirectory, 'mcp.json')];
    writeFileSync(settingsFile, JSON.stringify(deepMerge(flagSettings, { env, permissions: { allow } })));
    writeFileSync(serversFile, JSON.stringify({ mcpServers }));
    return {
      // Without `=`, --mcp-config would consume the prompt as another file.
      args: [
        ...(canAddMcpServer ? [`--mcp-config=${serversFile}`] : []),
        `--settings=${settingsFile}`,
        ...extractOption(args, '--settings').rest,
      ],
      env,
      notice: getLaunchNotice(args, userEnv, canAddMcpServer),
    };
  },
};

export default launcher;
