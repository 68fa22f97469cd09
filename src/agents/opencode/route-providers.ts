import { TOKEN_HEADER } from '../../auth/tokens.ts';
import { deepMerge, getArrayAt, getRecordAt, getStringAt } from '../../config/editors/values.ts';
import { findTeamProxy } from '../../team-client/team-proxy.ts';
import type { JsonObject } from '../../util/is-record.ts';
import type { Invocation, LaunchContext, Upstream } from '../launcher.ts';
import { readCatalog, readLogins } from './read-config.ts';

const OPENAI_COMPATIBLE_SDK = '@ai-sdk/openai-compatible';

/** The SDKs whose requests the proxy can forward. Other SDKs sign requests or construct their own hosts. */
const SUPPORTED_SDKS: Record<string, { upstream: Upstream; versionPath: string; variable?: string }> = {
  '@ai-sdk/anthropic': { upstream: 'anthropic', versionPath: '/v1', variable: 'ANTHROPIC_BASE_URL' },
  '@ai-sdk/openai': { upstream: 'openai', versionPath: '/v1', variable: 'OPENAI_BASE_URL' },
  '@ai-sdk/google': { upstream: 'gemini', versionPath: '/v1beta' },
  '@openrouter/ai-sdk-provider': { upstream: 'openai', versionPath: '/v1' },
  [OPENAI_COMPATIBLE_SDK]: { upstream: 'openai', versionPath: '/v1' },
};

/** The providers whose default hosts the proxy knows, in the catalog's format. */
const BUILT_IN_PROVIDERS: JsonObject = {
  anthropic: { npm: '@ai-sdk/anthropic', env: ['ANTHROPIC_API_KEY'] },
  openai: { npm: '@ai-sdk/openai', env: ['OPENAI_API_KEY'] },
  google: { npm: '@ai-sdk/google', env: ['GOOGLE_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY', 'GEMINI_API_KEY'] },
};

export const getBaseUrlVariable = (providerId: string): string | undefined =>
  SUPPORTED_SDKS[getStringAt(BUILT_IN_PROVIDERS, providerId, 'npm') ?? '']?.variable;

/** Returns undefined unless a single base URL covers all of the provider's models. */
function getConnectOptions(id: string, provider: JsonObject, { env }: Invocation) {
  const sdk = SUPPORTED_SDKS[getStringAt(provider, 'npm') ?? OPENAI_COMPATIBLE_SDK];
  const configuredUrl = getStringAt(provider, 'options', 'baseURL');
  const catalogUrl = getStringAt(provider, 'api');
  const shellBaseUrl = sdk?.variable && (env[sdk.variable] ?? '');
  const userBaseUrl = configuredUrl ?? catalogUrl ?? (shellBaseUrl || undefined);
  const hasPerModelHosts = Object.values(getRecordAt(provider, 'models')).some(
    (model) => (getStringAt(model, 'provider', 'api') ?? catalogUrl) !== catalogUrl,
  );
  if (
    !sdk ||
    (!userBaseUrl && !(id in BUILT_IN_PROVIDERS)) ||
    userBaseUrl?.includes('${') ||
    (hasPerModelHosts && !configuredUrl)
  )
    return undefined;
  const isFromShell = !configuredUrl && !catalogUrl;
  return { ...sdk, userBaseUrl, shellBaseUrl, isFromShell, requiresLocalProxy: !(id in BUILT_IN_PROVIDERS) };
}

/** Returns the `provider` settings that point each connected provider in `config` at the proxy. */
export async function routeProviders(
  invocation: Invocation,
  config: JsonObject,
  connect: LaunchContext['connect'],
): Promise<{ providers: JsonObject; notice?: string }> {
  const { env } = invocation;
  const logins = readLogins(invocation);
  const [configured, catalog] = [
    getRecordAt(config, 'provider'),
    deepMerge(BUILT_IN_PROVIDERS, readCatalog(invocation)),
  ];
  const hasTeamProxy = (await findTeamProxy(env)) !== undefined;
  const [proxiedProviders, bypassingIds]: [JsonObject, string[]] = [{}, []];

  for (const id of Object.keys({ ...catalog, ...configured })) {
    const provider = deepMerge(getRecordAt(catalog, id), getRecordAt(configured, id));
    const hasKey =
      id in logins ||
      getStringAt(provider, 'options', 'apiKey') ||
      getArrayAt(provider, 'env').some((name) => env[`${name}`]);
    // Listing a provider in the config enables it, which changes the default model.
    if (!hasKey && !(id in configured) && !(hasTeamProxy && id in BUILT_IN_PROVIDERS)) continue;
    // An OAuth login's plugin rewrites each URL itself.
    const connectOptions =
      getStringAt(logins, id, 'type') === 'oauth' ? undefined : getConnectOptions(id, provider, invocation);
    if (!connectOptions) {
      bypassingIds.push(id);
      continue;
    }
    const { url, token } = await connect(connectOptions.upstream, connectOptions);
    const teamOptions = token && { headers: { [TOKEN_HEADER]: token }, ...(!hasKey && { apiKey: token }) };
    proxiedProviders[id] = { options: { baseURL: url, ...teamOptions } };
  }

  const notice = `Requests to ${bypassingIds.join(', ')} bypass the proxy. For those, run \`caveman setup opencode\` and plain \`opencode\`.`;
  return { providers: proxiedProviders, notice: bypassingIds.length > 0 ? notice : undefined };
}
