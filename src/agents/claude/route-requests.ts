import { join } from 'node:path';
import { readJsoncFile } from '../../config/editors/read-jsonc.ts';
import { getRecordAt } from '../../config/editors/values.ts';
import type { Environment } from '../../config/resolve-settings.ts';
import type { JsonObject } from '../../util/is-record.ts';
import { UserError } from '../../util/user-error.ts';
import type { Invocation, LaunchContext } from '../launcher.ts';
import { getTokenHeaderEnv } from '../run-environment.ts';
import { readManagedSettings } from './managed-settings.ts';
import { getClaudeConfigDirectory, getClaudeStatePath } from './paths.ts';
import { readSettingsEnv } from './read-settings.ts';

/** Each row: the variable that selects a cloud provider, the upstream name, and the variable for its base URL. */
const CLOUD_PROVIDERS = [
  ['CLAUDE_CODE_USE_BEDROCK', 'bedrock', 'ANTHROPIC_BEDROCK_BASE_URL'],
  ['CLAUDE_CODE_USE_VERTEX', 'vertex', 'ANTHROPIC_VERTEX_BASE_URL'],
] as const;
const UNSUPPORTED_CLOUD_VARIABLE = /^CLAUDE_CODE_USE_(?:FOUNDRY|MANTLE|GATEWAY|ANTHROPIC_\w+)$/;
export const HOOK_SETUP_REMEDIATION = 'Run `caveman setup claude`, then plain `claude`.';

export const isTruthyFlag = (value = '') => /^(?:1|true|yes|on)$/i.test(value);

function hasCredential(env: Environment): boolean {
  if (env.ANTHROPIC_API_KEY || env.ANTHROPIC_AUTH_TOKEN || env.CLAUDE_CODE_OAUTH_TOKEN) return true;
  const { oauthAccount, primaryApiKey } = readJsoncFile(getClaudeStatePath(env));
  return Boolean(
    oauthAccount || primaryApiKey || readJsoncFile(join(getClaudeConfigDirectory(env), 'settings.json')).apiKeyHelper,
  );
}

async function connectProvider(invocation: Invocation, connect: LaunchContext['connect']): Promise<Environment> {
  const settingsEnv = readSettingsEnv(invocation);
  const env = { ...invocation.env, ...settingsEnv };
  const getBaseUrlOptions = (name: string) => ({
    userBaseUrl: env[name],
    shellBaseUrl: invocation.env[name] ?? '',
    isFromShell: !settingsEnv[name],
  });
  const [, cloud, variable] = CLOUD_PROVIDERS.find(([selector]) => isTruthyFlag(env[selector])) ?? [];
  if (cloud && variable) {
    return {
      [variable]: (await connect(cloud, { ...getBaseUrlOptions(variable), requiresLocalProxy: true })).url,
    };
  }
  const { url, token, trustEnv } = await connect('anthropic', getBaseUrlOptions('ANTHROPIC_BASE_URL'));
  // With any custom base URL, Claude Code disables tool search.
  return {
    ANTHROPIC_BASE_URL: url,
    ENABLE_TOOL_SEARCH: env.ENABLE_TOOL_SEARCH ?? 'true',
    ...trustEnv,
    ...getTokenHeaderEnv(env, 'ANTHROPIC_CUSTOM_HEADERS', token),
    ...(token && !hasCredential(env) && { ANTHROPIC_AUTH_TOKEN: token }),
  };
}

/** Throws if the organization's settings would override or reject the base URL in `routingEnv`. */
function assertRoutingAllowed(routingEnv: Environment, managedSettings: JsonObject): void {
  const pinnedVariable = Object.keys(getRecordAt(managedSettings, 'env')).find(
    (name) => name.endsWith('_BASE_URL') && name in routingEnv,
  );
  const policyName = pinnedVariable ?? (managedSettings.allowedProviders ? 'allowedProviders' : undefined);
  if (!policyName) return;
  throw new UserError(
    `Your organization's managed settings set ${policyName}, so Claude Code cannot use the proxy. ${HOOK_SETUP_REMEDIATION}`,
  );
}

export const findUnsupportedCloudVariable = (env: Environment): string | undefined =>
  Object.keys(env).find((name) => UNSUPPORTED_CLOUD_VARIABLE.test(name) && isTruthyFlag(env[name]));

/** Returns the variables that send the requests of `invocation` to the endpoint that `connect` returns. */
export async function routeRequests(invocation: Invocation, connect: LaunchContext['connect']): Promise<Environment> {
  const routingEnv = await connectProvider(invocation, connect);
  assertRoutingAllowed(routingEnv, readManagedSettings(invocation.env));
  return routingEnv;
}
