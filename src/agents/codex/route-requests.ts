// Selects the provider that Codex would use, and points it at the proxy.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { TOKEN_HEADER } from '../../auth/tokens.ts';
import { getRecordAt, getStringAt } from '../../config/editors/values.ts';
import type { Environment } from '../../config/resolve-settings.ts';
import type { JsonObject } from '../../util/is-record.ts';
import { hasOption } from '../command-line-options.ts';
import type { Invocation, LaunchContext } from '../launcher.ts';
import { getCodexConfigDirectory } from './paths.ts';
import { readCodexConfig } from './read-config.ts';

const TOKEN_VARIABLE = 'CAVE_TOKEN';

interface RouteConfig {
  overrides: JsonObject;
  env?: Environment;
  notice?: string;
}

/** The built-in provider accepts no custom headers, so the team proxy needs its own provider entry. */
function createTeamProxyProvider(url: string, config: JsonObject, env: Environment): JsonObject {
  const hasLogin =
    env.CODEX_API_KEY ||
    config.cli_auth_credentials_store ||
    existsSync(join(getCodexConfigDirectory(env), 'auth.json'));
  const headers = { [TOKEN_HEADER]: TOKEN_VARIABLE };
  return { name: 'caveman', base_url: url, env_http_headers: headers, requires_openai_auth: Boolean(hasLogin) };
}

/** Preserves the provider id, because `codex resume` lists only the threads of the current provider. */
export async function routeRequests(invocation: Invocation, connect: LaunchContext['connect']): Promise<RouteConfig> {
  const config = readCodexConfig(invocation);
  const id = hasOption(invocation.args, '--oss') ? 'oss' : (getStringAt(config, 'model_provider') ?? 'openai');
  if (id === 'openai') {
    const { url, token } = await connect('openai', {
      userBaseUrl: getStringAt(config, 'openai_base_url'),
      versionPath: '/v1',
      chatgptAccountUrl: getStringAt(config, 'chatgpt_base_url'),
    });
    if (!token) return { overrides: { openai_base_url: url } };
    const provider = createTeamProxyProvider(url, config, invocation.env);
    return {
      overrides: { model_provider: 'caveman', 'model_providers.caveman': provider },
      env: { [TOKEN_VARIABLE]: token },
    };
  }
  const provider = getRecordAt(config, 'model_providers', id);
  const userBaseUrl = getStringAt(provider, 'base_url');
  if (!userBaseUrl || provider.aws || id.includes('.')) {
    return { overrides: {}, notice: `Requests to Codex's "${id}" provider bypass the proxy.` };
  }
  const { url } = await connect('openai', { userBaseUrl, versionPath: '/v1', requiresLocalProxy: true });
  return { overrides: { [`model_providers.${id}.base_url`]: url } };
}
