// The provider table: each provider's base URL, path joining rule and server-side API key.
import { AWS_REGION_PATTERN } from '../../config/provider-settings.ts';
import type { Settings } from '../../config/settings.ts';

const VERSION_PATTERN = String.raw`/v\d+(?:[a-z]+\d*)?`;
const LEADING_VERSION = new RegExp(`^${VERSION_PATTERN}(?=[/:]|$)`);
const TRAILING_VERSION = new RegExp(`${VERSION_PATTERN}$`);
const ANY_VERSION = new RegExp(`${VERSION_PATTERN}(?:/|$)`);

/** The request fields that can determine a provider's regional base URL. */
export interface RoutingHints {
  path: string;
  authorization?: string;
}

export interface Provider {
  getBaseUrl(settings: Settings, request: RoutingHints): string | undefined;
  /** Joins `basePath`, which has no trailing slash, and the request's `path`. */
  joinPath(basePath: string, path: string, query: string): string;
  /** The header for the server's API key, and the environment variables that may contain the key. */
  serverKey?: [header: string, ...variables: string[]];
}

/**
 * Anthropic's and Google's SDKs append the version to the base URL, while other clients expect the base URL to include
 * it.
 */
const joinWithPathVersion = (basePath: string, path: string) =>
  (LEADING_VERSION.test(path) || path.startsWith('/upload/') ? basePath.replace(TRAILING_VERSION, '') : basePath) +
  path;

/** OpenAI's SDK expects the version in the base URL, where it can take any form: `/api/paas/v4`, `/v1beta/openai`. */
const joinWithBaseVersion = (basePath: string, path: string) =>
  basePath + (ANY_VERSION.test(basePath) ? stripV1Prefix(path) : path);

const stripV1Prefix = (path: string) => path.replace(/^\/v1(?=\/|$)/, '');

/**
 * Both Azure APIs are under `/openai`: the legacy API takes `api-version` in the query, and the current one is `/v1`.
 */
function joinAzurePath(basePath: string, path: string, query: string): string {
  const relativePath = path.replace(/^\/openai(?=\/)/, '');
  if (/\/openai\/deployments\/[^/]+$/.test(basePath)) return basePath + stripV1Prefix(relativePath);
  const isLegacyApi =
    relativePath.startsWith('/deployments/') || (/[?&]api-version=\d/.test(query) && !relativePath.startsWith('/v1/'));
  const root = basePath.replace(/(?:\/openai)?(?:\/v1)?$/, '');
  // The same resource serves Claude under `/anthropic`, outside `/openai`.
  if (relativePath.startsWith('/anthropic/')) return root + relativePath;
  return `${root}/openai${isLegacyApi ? relativePath : `/v1${stripV1Prefix(relativePath)}`}`;
}

/** Returns the region in the client's SigV4 `authorization` header, else the server's configured region. */
export function getBedrockRegion({ bedrockRegion, env }: Settings, authorization = ''): string {
  const signedRegion = /^AWS4-HMAC-SHA256 Credential=[^/]*\/\d{8}\/([^/]+)/.exec(authorization)?.[1];
  const candidates = [signedRegion, bedrockRegion, env.AWS_REGION, env.AWS_DEFAULT_REGION];
  return candidates.find((region) => AWS_REGION_PATTERN.test(region ?? '')) ?? 'us-east-1';
}

function getVertexBaseUrl(path: string): string {
  const location = /\/projects\/[^/]+\/locations\/([a-z][a-z\d-]{1,40})(?:\/|$)/.exec(path)?.[1] ?? 'global';
  if (location === 'global') return 'https://aiplatform.googleapis.com';
  return location.includes('-')
    ? `https://${location}-aiplatform.googleapis.com`
    : `https://aiplatform.${location}.rep.googleapis.com`;
}

const PROVIDERS = {
  anthropic: {
    getBaseUrl: (settings) => settings.anthropicBaseUrl,
    joinPath: joinWithPathVersion,
    serverKey: ['x-api-key', 'ANTHROPIC_API_KEY'],
  },
  openai: {
    getBaseUrl: (settings) => settings.openaiBaseUrl,
    joinPath: joinWithBaseVersion,
    serverKey: ['authorization', 'OPENAI_API_KEY'],
  },
  chatgpt: {
    getBaseUrl: (settings) => settings.chatgptBaseUrl,
    joinPath: (basePath, path) => basePath + stripV1Prefix(path),
  },
  gemini: {
    getBaseUrl: (settings) => settings.geminiBaseUrl,
    joinPath: joinWithPathVersion,
    serverKey: ['x-goog-api-key', 'GEMINI_API_KEY', 'GOOGLE_API_KEY'],
  },
  code_assist: { getBaseUrl: (settings) => settings.codeAssistBaseUrl, joinPath: joinWithPathVersion },
  bedrock: {
    getBaseUrl: (settings, { authorization }) =>
      settings.bedrockBaseUrl ?? `https://bedrock-runtime.${getBedrockRegion(settings, authorization)}.amazonaws.com`,
    joinPath: joinWithPathVersion,
    serverKey: ['authorization', 'AWS_BEARER_TOKEN_BEDROCK'],
  },
  vertex: {
    getBaseUrl: (settings, { path }) => settings.vertexBaseUrl ?? getVertexBaseUrl(path),
    // Anthropic's Vertex SDK keeps the version in its base URL, and Google's does not.
    joinPath: (basePath, path) =>
      joinWithPathVersion(basePath, ANY_VERSION.test(basePath + path) ? path : `/v1${path}`),
    serverKey: ['x-goog-api-key', 'GOOGLE_API_KEY'],
  },
  azure: {
    getBaseUrl: (settings) => settings.azureBaseUrl,
    joinPath: joinAzurePath,
    serverKey: ['api-key', 'AZURE_OPENAI_API_KEY'],
  },
} satisfies Record<string, Provider>;

export type ProviderName = keyof typeof PROVIDERS;

export const isProviderName = (name: string): name is ProviderName => Object.hasOwn(PROVIDERS, name);

/** `name` is a key of `PROVIDERS`, or `compat/NAME`. */
export function getProvider(name: string, { mounts }: Settings): Provider {
  if (isProviderName(name)) return PROVIDERS[name];
  const mountName = name.slice('compat/'.length).toLowerCase();
  const mount = Object.hasOwn(mounts, mountName) ? mounts[mountName] : undefined;
  return {
    getBaseUrl: () => mount?.baseUrl,
    joinPath: joinWithBaseVersion,
    serverKey: mount?.keyVariable ? ['authorization', mount.keyVariable] : undefined,
  };
}

/** Returns the base URL of provider `name` according to `settings`. */
export const getConfiguredBaseUrl = (name: string, settings: Settings): string | undefined =>
  getProvider(name, settings).getBaseUrl(settings, { path: '' });
