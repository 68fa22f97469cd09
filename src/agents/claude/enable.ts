import { join } from 'node:path';
import { readJsoncFile } from '../../config/editors/read-jsonc.ts';
import type { Environment } from '../../config/resolve-settings.ts';
import { UserError } from '../../util/user-error.ts';
import type { Enabler } from '../enabler.ts';
import { formatShellCommand } from '../install/node-command.ts';
import { getLoopbackNoProxyEnv } from '../run-environment.ts';
import { WINDOW_VARIABLE } from './context-limit.ts';
import { hasManagedMcpConfig } from './managed-settings.ts';
import { getClaudeConfigDirectory } from './paths.ts';
import { readClaudeIdentity, readSettingsEnv } from './read-settings.ts';
import { findUnsupportedCloudVariable, isTruthyFlag, routeRequests } from './route-requests.ts';

const getSettingsPath = (env: Environment) => join(getClaudeConfigDirectory(env), 'settings.json');

const enabler: Enabler = {
  async planRouting(invocation, connect) {
    const env = { ...invocation.env, ...readSettingsEnv(invocation) };
    const cloudVariable = findUnsupportedCloudVariable(env);
    if (cloudVariable)
      throw new UserError(`With ${cloudVariable}, requests bypass the proxy. Run \`caveman setup claude\`.`);
    // One proxy serves every shell and agent, so it cannot take the identity of one.
    const obstacle =
      (isTruthyFlag(env.CLAUDE_CODE_USE_BEDROCK) && !env.AWS_BEARER_TOKEN_BEDROCK && "your shell's AWS credentials") ||
      (readClaudeIdentity(invocation).clientCertificate && 'a client certificate') ||
      (hasManagedMcpConfig() && "your organization's MCP servers only");
    if (obstacle)
      throw new UserError(`Claude Code uses ${obstacle}, which only a wrap supports. Run \`caveman claude\`.`);
    const variables = { ...getLoopbackNoProxyEnv(env), ...(await routeRequests(invocation, connect)) };
    const file = getSettingsPath(invocation.env);
    return {
      overrides: Object.entries(variables).map(([name, value]) => ({
        file,
        path: ['env', name],
        value,
        shadowedVariable: name.endsWith('_BASE_URL') ? name : undefined,
      })),
    };
  },

  planContextLimit: ({ env }, contextLimit) => ({
    file: getSettingsPath(env),
    path: ['env', WINDOW_VARIABLE],
    value: String(contextLimit),
    shadowedVariable: WINDOW_VARIABLE,
  }),

  planStatusLine({ env }, args) {
    const file = getSettingsPath(env);
    const override = { file, path: ['statusLine'], value: { type: 'command', command: formatShellCommand(args) } };
    return { override, currentValue: readJsoncFile(file).statusLine };
  },
};

export default enabler;
