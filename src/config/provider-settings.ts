import { isRecord } from '../util/is-record.ts';
import { defineSetting, parseBoolean, parseHttpUrl, parseList, parseString } from './setting.ts';

/** An OpenAI-compatible server under `/compat/NAME`. */
export interface CompatMount {
  baseUrl: string;
  /** The name of the environment variable that holds the proxy's API key for this server. */
  keyVariable?: string;
}

export const AWS_REGION_PATTERN = /^[a-z]{2,4}(?:-[a-z]+){1,2}-\d{1,2}$/;

function parseMount([name, raw]: [string, unknown]): [string, CompatMount] {
  if (!/^[\w.-]+$/.test(name)) throw new Error(`"${name}" must be a name of letters, digits, dots and dashes`);
  const fields = isRecord(raw) ? Object.entries(raw).map(([key, value]) => [key.toLowerCase(), value]) : undefined;
  const { base_url, api_key_env, ...unknownFields } = fields ? Object.fromEntries(fields) : { base_url: raw };
  const [unknownKey] = Object.keys(unknownFields);
  if (unknownKey) throw new Error(`"${name}" accepts only base_url and api_key_env, not ${unknownKey}`);
  if (!base_url) throw new Error(`"${name}" needs a base_url, such as http://127.0.0.1:11434/v1`);
  return [
    name.toLowerCase(),
    { baseUrl: parseHttpUrl(base_url), keyVariable: api_key_env ? parseString(api_key_env) : undefined },
  ];
}

function parseMounts(raw: unknown): Record<string, CompatMount> {
  const pairs = isRecord(raw)
    ? Object.entries(raw)
    : parseList(raw).map((entry): [string, string] => {
        const [, name, url] = /^([^=:]+?)\s*=(.+)$/.exec(entry) ?? [];
        if (!name || !url) throw new Error('expected NAME=URL, such as ollama=http://127.0.0.1:11434/v1');
        return [name, url];
      });
  return Object.fromEntries(pairs.map(parseMount));
}

function parseRegion(raw: unknown): string {
  const region = parseString(raw).toLowerCase();
  if (!AWS_REGION_PATTERN.test(region)) throw new Error('expected an AWS region, such as us-east-1');
  return region;
}

const defineBaseUrl = <Default extends string | undefined>(name: string, description: string, defaultUrl: Default) =>
  defineSetting({
    key: `providers.${name}.base_url`,
    env: `CAVEMAN_${name.toUpperCase()}_BASE_URL`,
    description,
    default: defaultUrl,
    parse: parseHttpUrl,
  });

export const providerSettings = {
  openaiBaseUrl: defineBaseUrl('openai', 'The base URL for OpenAI requests.', 'https://api.openai.com/v1'),
  chatgptBaseUrl: defineBaseUrl(
    'chatgpt',
    'The base URL for OpenAI requests with a ChatGPT login.',
    'https://chatgpt.com/backend-api/codex',
  ),
  geminiBaseUrl: defineBaseUrl(
    'gemini',
    'The base URL for Gemini API requests.',
    'https://generativelanguage.googleapis.com',
  ),
  codeAssistBaseUrl: defineBaseUrl(
    'code_assist',
    'The base URL for Gemini requests with a Google login.',
    'https://cloudcode-pa.googleapis.com',
  ),
  bedrockBaseUrl: defineBaseUrl(
    'bedrock',
    "The base URL for Bedrock requests. By default, the region's endpoint.",
    undefined,
  ),
  bedrockRegion: defineSetting({
    key: 'providers.bedrock.region',
    env: 'CAVEMAN_BEDROCK_REGION',
    description: 'The region of a Bedrock request that is not signed for one. By default `AWS_REGION`, else us-east-1.',
    default: undefined,
    parse: parseRegion,
  }),
  vertexBaseUrl: defineBaseUrl(
    'vertex',
    "The base URL for Vertex requests. By default, the endpoint of the location in the request's path.",
    undefined,
  ),
  azureBaseUrl: defineBaseUrl(
    'azure',
    'Your Azure OpenAI endpoint, such as `https://NAME.openai.azure.com`.',
    undefined,
  ),
  mounts: defineSetting({
    key: 'providers.compat',
    env: 'CAVEMAN_COMPAT',
    description:
      'OpenAI-compatible servers, each served under `/compat/NAME`. In the file, each name has a `base_url` and may have an `api_key_env`; in the variable, `NAME=URL,NAME=URL`.',
    default: {} as Record<string, CompatMount>,
    parse: parseMounts,
  }),
  cacheBreakpoints: defineSetting({
    key: 'cache_breakpoints',
    env: 'CAVEMAN_CACHE_BREAKPOINTS',
    description: 'Whether cache breakpoints are added to a Claude tool loop that sets none.',
    default: true,
    parse: parseBoolean,
  }),
};
