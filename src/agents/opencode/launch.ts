import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { deepMerge, getRecordAt } from '../../config/editors/values.ts';
import { RETRIEVE_TOOL_NAME } from '../../policy/marker.ts';
import { extractOption } from '../command-line-options.ts';
import type { Invocation, Launcher } from '../launcher.ts';
import { MCP_SERVER_NAME } from '../retrieve-server.ts';
import { planContextLimit } from './context-limit.ts';
import { readInlineConfig, readOpencodeConfig } from './read-config.ts';
import { routeProviders } from './route-providers.ts';

function getProjectDirectory({ args, cwd }: Invocation): string {
  const directory = resolve(cwd, extractOption(args, '--dir').values.at(-1) ?? args[0] ?? '');
  return existsSync(directory) && statSync(directory).isDirectory() ? directory : cwd;
}

const launcher: Launcher = {
  supportsContextLimit: true,
  async launch(invocation, context) {
    const { connect, mcpServer } = context;
    const { args } = invocation;
    const config = readOpencodeConfig(invocation, getProjectDirectory(invocation));
    const { providers, notice } = await routeProviders(invocation, config, connect);
    const limitPlan = planContextLimit(context, invocation, getRecordAt(config, 'provider'));
    const cavemanConfig = {
      provider: deepMerge(providers, limitPlan.providers),
      mcp: { [MCP_SERVER_NAME]: { type: 'local', command: [mcpServer.command, ...mcpServer.args], enabled: true } },
      permission: {
        ...(typeof config.permission === 'string' && { '*': config.permission }),
        [`${MCP_SERVER_NAME}_${RETRIEVE_TOOL_NAME}`]: 'allow',
      },
    };
    return {
      args,
      env: {
        ...limitPlan.env,
        OPENCODE_CONFIG_CONTENT: JSON.stringify(deepMerge(readInlineConfig(invocation), cavemanConfig)),
      },
      notice: [notice, limitPlan.notice].filter(Boolean).join(' ') || undefined,
    };
  },
};

export default launcher;
