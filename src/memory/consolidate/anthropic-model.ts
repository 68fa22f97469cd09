// The only LLM call in src/memory.
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { z } from 'zod';
import { proxySettings } from '../../config/proxy-settings.ts';
import type { Environment } from '../../config/resolve-settings.ts';
import { loadSettings } from '../../config/settings.ts';
import { createOutboundClient } from '../../http/outbound-client.ts';
import { getErrorMessage, UserError } from '../../util/user-error.ts';
import type { GenerateText } from './extract-facts.ts';

const MODEL_ALIASES: Record<string, string> = {
  haiku: 'claude-haiku-5-5',
  sonnet: 'claude-sonnet-5-6',
  opus: 'claude-opus-5-6',
};
const MAX_TOKENS = 8192;
const TIMEOUT_MS = 180_000;
const [MAX_ATTEMPTS, MAX_WAIT_SECONDS] = [3, 60];

const responseSchema = z.object({
  content: z.array(z.object({ text: z.string().optional() })).optional(),
  error: z.object({ message: z.string() }).optional(),
});

function getAuthHeaders(env: Environment): Record<string, string> {
  if (env.ANTHROPIC_API_KEY) return { 'x-api-key': env.ANTHROPIC_API_KEY };
  if (env.ANTHROPIC_AUTH_TOKEN) return { authorization: `Bearer ${env.ANTHROPIC_AUTH_TOKEN}` };
  throw new UserError(
    'Consolidation calls an Anthropic model, but ANTHROPIC_API_KEY is not set. For cron, set it in the crontab.',
  );
}

function parseResponse(body: string): z.infer<typeof responseSchema> {
  try {
    return responseSchema.parse(JSON.parse(body));
  } catch {
    return {};
  }
}

/** `model` is a model id or one of Claude Code's aliases: haiku, sonnet or opus. */
export async function createAnthropicModel(
  model: string,
  env: Environment,
): Promise<{ generateText: GenerateText } & Disposable> {
  const headers = { ...getAuthHeaders(env), 'anthropic-version': '2023-06-01', 'content-type': 'application/json' };
  const modelId = env[`ANTHROPIC_DEFAULT_${model.toUpperCase()}_MODEL`] || MODEL_ALIASES[model.toLowerCase()] || model;
  const settings = await loadSettings(env);
  // Honor ANTHROPIC_BASE_URL: a key issued for a custom upstream must not be sent to any other host.
  const isDefault = settings.anthropicBaseUrl === proxySettings.anthropicBaseUrl.default;
  const envBaseUrl = isDefault && env.ANTHROPIC_BASE_URL ? env.ANTHROPIC_BASE_URL.replace(/\/+$/, '') : undefined;
  const url = URL.parse(`${envBaseUrl ?? settings.anthropicBaseUrl}/v1/messages`);
  if (!url) throw new UserError('ANTHROPIC_BASE_URL is not a valid URL. Fix it or unset it.');
  const outbound = createOutboundClient(settings);

  const postMessage = async (body: Buffer) => {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await outbound.send({
      url,
      method: 'POST',
      headers,
      body,
      signal,
      trustedOrigin: envBaseUrl && url.origin,
    });
    return {
      status: response.statusCode ?? 0,
      retryAfter: Number(response.headers['retry-after']),
      ...parseResponse(await text(response)),
    };
  };

  const generateText: GenerateText = async (system, prompt) => {
    const body = Buffer.from(
      JSON.stringify({ model: modelId, max_tokens: MAX_TOKENS, system, messages: [{ role: 'user', content: prompt }] }),
    );
    for (let attempt = 1; ; attempt++) {
      const { status, retryAfter, content, error } = await postMessage(body).catch((cause: unknown) => {
        throw new UserError(getErrorMessage(cause));
      });
      if (status === 200) return content?.map((block) => block.text ?? '').join('') ?? '';
      if (attempt === MAX_ATTEMPTS || (status !== 429 && status < 500)) {
        const remediation =
          status === 401 ? 'Check ANTHROPIC_API_KEY' : status === 404 ? 'Check --model' : 'Run it again later';
        throw new UserError(`${url.host} returned HTTP ${status}${error ? `: ${error.message}` : ''}. ${remediation}.`);
      }
      await setTimeout(1000 * Math.min(MAX_WAIT_SECONDS, retryAfter >= 0 ? retryAfter : 2 ** attempt));
    }
  };
  return { generateText, [Symbol.dispose]: () => outbound[Symbol.dispose]() };
}
