// Selects the provider of a request: by path prefix, else by path, run, key or headers. A request that matches nothing
// is rejected, because a guess could send its key to the wrong host.
import { providerSettings } from '../../config/provider-settings.ts';
import type { Settings } from '../../config/settings.ts';
import { HttpError } from '../../http/http-error.ts';
import { getHeader } from '../../http/request-headers.ts';
import type { RequestContext } from '../route.ts';
import { getClientKeys, getKeyVendor } from './client-keys.ts';
import { isProviderName, type ProviderName } from './providers.ts';

const PROVIDER_PREFIX = /^\/(compat\/[\w.-]+|\w+)(?=\/|$)/;
const CODE_ASSIST_PATH = /^\/v1internal\b/;

const PROVIDERS_BY_PATH: [RegExp, ProviderName][] = [
  [/^\/v1\/(?:messages|complete)(?:\/|$)|^\/api\/(?:hello|oauth|claude_code)\b/, 'anthropic'],
  [/^(?:\/v1)?\/(?:chat|responses|completions|embeddings|conversations|realtime|audio|images)(?:\/|$)/, 'openai'],
  [/^\/(?:model|guardrail)\//, 'bedrock'],
  [/^(?:\/v1\w*)?\/(?:projects\/[^/]+\/locations|publishers)\//, 'vertex'],
  [/^(?:\/upload)?\/v1(?:beta|alpha)\/|^\/v1\/models\/[^/]+:[a-z]\w+Content$/, 'gemini'],
  [CODE_ASSIST_PATH, 'code_assist'],
];

const PROVIDERS_BY_HEADER: [RegExp, ProviderName][] = [
  [/^anthropic-/, 'anthropic'],
  [/^x-goog-/, 'gemini'],
  [/^(?:openai-|chatgpt-|x-codex-)/, 'openai'],
];

const PROVIDERS_BY_USER_AGENT: [RegExp, ProviderName][] = [
  [/^(?:claude-|Anthropic\/)/i, 'anthropic'],
  [/^(?:codex|(?:Async)?OpenAI\/)/i, 'openai'],
];

const matchProvider = (table: [RegExp, ProviderName][], ...texts: string[]) =>
  table.find(([pattern]) => texts.some((text) => pattern.test(text)))?.[1];

function inferProvider(context: RequestContext): string | undefined {
  const { request, path, run } = context;
  const [firstUpstream, secondUpstream] = Object.keys(run?.upstreams ?? {});
  const getKeyProvider = () =>
    getClientKeys(context).map(getKeyVendor).find(Boolean)?.replace('google', 'gemini') ?? '';
  return (
    matchProvider(PROVIDERS_BY_PATH, path) ??
    (secondUpstream ? undefined : firstUpstream) ??
    [getKeyProvider()].find(isProviderName) ??
    matchProvider(PROVIDERS_BY_HEADER, ...Object.keys(request.headers)) ??
    matchProvider(PROVIDERS_BY_USER_AGENT, getHeader(request, 'user-agent') ?? '')
  );
}

/** Azure's API paths start with `/openai`, so its requests arrive under that prefix. */
const isAzureRequest = (context: RequestContext, path: string) =>
  path.startsWith('/deployments/') ||
  /[?&]api-version=/.test(context.query) ||
  Boolean(context.request.headers['api-key']) ||
  getClientKeys(context).some((key) => getKeyVendor(key) === 'azure');

/** OpenAI, ChatGPT and Azure clients all use OpenAI's routes. */
function selectOpenAiVariant(context: RequestContext, path: string, settings: Settings): ProviderName {
  const { openai, chatgpt, azure } = context.run?.upstreams ?? {};
  const hasCustomUpstream = openai !== undefined && openai !== settings.openaiBaseUrl;
  if (context.request.headers['chatgpt-account-id']) return hasCustomUpstream && !chatgpt ? 'openai' : 'chatgpt';
  // A custom `openai` base URL may point to Azure, or to a gateway with Azure's request format.
  const hasCustomBaseUrl = settings.openaiBaseUrl !== providerSettings.openaiBaseUrl.default;
  const shouldUseOpenAi = !azure && (hasCustomUpstream || (hasCustomBaseUrl && !settings.azureBaseUrl));
  return !shouldUseOpenAi && isAzureRequest(context, path) ? 'azure' : 'openai';
}

/** The returned `path` excludes the provider prefix. */
export function selectProvider(context: RequestContext, settings: Settings): { name: string; path: string } {
  const [prefix = '', prefixName = ''] = PROVIDER_PREFIX.exec(context.path) ?? [];
  const isPrefixed = isProviderName(prefixName) || prefixName.startsWith('compat/');
  const path = isPrefixed ? context.path.slice(prefix.length) : context.path;
  const name = isPrefixed ? prefixName : inferProvider(context);
  if (!name) {
    throw new HttpError(
      404,
      'unknown_provider',
      'Cannot determine the provider for this route. End the base URL with /anthropic, /openai/v1, /gemini, /bedrock, /vertex, /azure or /compat/NAME.',
    );
  }
  if (name === 'openai') return { name: selectOpenAiVariant(context, path, settings), path };
  return { name: name === 'gemini' && CODE_ASSIST_PATH.test(path) ? 'code_assist' : name, path };
}
