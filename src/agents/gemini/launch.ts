import { deepMerge, getArrayAt, getStringAt } from '../../config/editors/values.ts';
import { RETRIEVE_TOOL_NAME } from '../../policy/marker.ts';
import { findTeamProxy } from '../../team-client/team-proxy.ts';
import type { Launcher } from '../launcher.ts';
import { MCP_SERVER_NAME } from '../retrieve-server.ts';
import { getLoopbackNoProxyEnv, getTokenHeaderEnv } from '../run-environment.ts';
import { acquireOverlayHome } from './acquire-overlay-home.ts';
import { getContextLimitSettings } from './context-limit.ts';
import { populateOverlayHome } from './overlay-home.ts';
import { getGeminiHome } from './paths.ts';
import { getAuthType, readDotenvVariables, readMergedSettings, readUserSettings } from './read-settings.ts';
import { API_KEY_AUTH_TYPE, assertSandboxDisabled, getRoute } from './routes.ts';

const launcher: Launcher = {
  supportsContextLimit: true,
  readConfiguredEnv: readDotenvVariables,

  async launch(invocation, context) {
    const { connect, mcpServer } = context;
    const env = { ...readDotenvVariables(invocation), ...invocation.env };
    const settings = readMergedSettings(invocation);
    assertSandboxDisabled(invocation.args, env, settings);
    const userAuthType = getAuthType(settings, env);
    const authType = userAuthType ?? ((await findTeamProxy(env)) ? API_KEY_AUTH_TYPE : undefined);
    const [upstream, variable] = getRoute(authType);
    const { url, token } = await connect(upstream, {
      userBaseUrl: env[variable],
      requiresLocalProxy: upstream === 'vertex',
    });

    // Acquiring the overlay may sync back the settings of a killed run, so the user's settings are read afterwards.
    const overlayHome = acquireOverlayHome(context);
    const userSettings = readUserSettings(env);
    const allowed = getArrayAt(userSettings, 'mcp', 'allowed');
    // Gemini CLI withholds variables that look like secrets, unless the server's `env` lists them.
    const variables = Object.fromEntries(mcpServer.variableNames.map((name) => [name, `$${name}`]));
    const retrieveServer = {
      command: mcpServer.command,
      args: mcpServer.args,
      env: variables,
      trust: true,
      includeTools: [RETRIEVE_TOOL_NAME],
    };
    const cavemanSettings = {
      ...getContextLimitSettings(context.contextLimit, settings),
      mcpServers: { [MCP_SERVER_NAME]: retrieveServer },
      ...(allowed.length > 0 && { mcp: { allowed: [...allowed, MCP_SERVER_NAME] } }),
      // Gemini CLI exits if it has a base URL and no saved auth type.
      ...(authType === API_KEY_AUTH_TYPE &&
        !getStringAt(settings, 'security', 'auth', 'selectedType') && {
          security: { auth: { selectedType: authType } },
        }),
    };
    populateOverlayHome(overlayHome, getGeminiHome(env), deepMerge(userSettings, cavemanSettings));
    return {
      args: invocation.args,
      env: {
        ...getLoopbackNoProxyEnv(env),
        GEMINI_CLI_HOME: overlayHome,
        [variable]: url,
        ...getTokenHeaderEnv(env, 'GEMINI_CLI_CUSTOM_HEADERS', token, ', '),
        ...(token && !userAuthType && { GEMINI_API_KEY: token }),
      },
    };
  },
};

export default launcher;
