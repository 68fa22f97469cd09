// Maps a request path to its provider API format. The host is irrelevant: four providers serve Claude, and dozens serve
// Chat Completions.
import { unescape as unescapePath } from 'node:querystring';
import { anthropic } from '../../provider-api/anthropic.ts';
import type { ProviderApiFormat } from '../../provider-api/api-format.ts';
import { bedrockConverse } from '../../provider-api/bedrock-converse.ts';
import { codeAssist, gemini } from '../../provider-api/gemini.ts';
import { openaiChat } from '../../provider-api/openai-chat.ts';
import { openaiResponses } from '../../provider-api/openai-responses.ts';

const API_FORMATS_BY_PATH: [RegExp, ProviderApiFormat][] = [
  [/^(?:\/anthropic)?(?:\/v1)?\/messages(?:\/count_tokens)?$/, anthropic],
  [/\/chat\/completions$/, openaiChat],
  [/\/responses(?:\/compact|\/input_tokens)?$/, openaiResponses],
  [/^(?:\/v1internal)?:(?:generateContent|streamGenerateContent|countTokens)$/, codeAssist],
  [/:(?:generateContent|streamGenerateContent|countTokens)$/, gemini],
  [/\/publishers\/anthropic\/models\/[^/]+:(?:rawPredict|streamRawPredict)$/, anthropic],
  [/^\/model\/.+\/(?:converse|converse-stream|count-tokens)$/, bedrockConverse],
  // InvokeModel takes each model's native format. An ARN does not identify the model, which is most often Claude.
  [/^\/model\/(?=.*amazon\.nova-).+\/invoke(?:-with-response-stream)?$/, bedrockConverse],
  [/^\/model\/(?=.*(?:openai|qwen|mistral)\.).+\/invoke(?:-with-response-stream)?$/, openaiChat],
  [/^\/model\/.+\/invoke(?:-with-response-stream)?$/, anthropic],
];
const TOKEN_COUNT_PATH = /[/:](?:count[_-]?tokens(?::rawPredict)?|input_tokens)$/i;
const MODEL_IN_PATH = /^\/model\/(.+)\/[^/]+$|\/models\/([^/]+):\w+$|\/deployments\/([^/]+)\//;

export interface Endpoint {
  apiFormat: ProviderApiFormat;
  model?: string;
  /** True for token counting: no model responds, so nothing is recorded. */
  dryRun: boolean;
}

/** Returns undefined for a route that is forwarded without compression. */
export function findEndpoint(encodedPath: string): Endpoint | undefined {
  const path = unescapePath(encodedPath);
  const apiFormat = API_FORMATS_BY_PATH.find(([pattern]) => pattern.test(path))?.[1];
  // The part of an ARN before its last slash identifies an account, not a model.
  const model = MODEL_IN_PATH.exec(path)?.slice(1).find(Boolean)?.split('/').at(-1);
  return apiFormat && { apiFormat, model, dryRun: TOKEN_COUNT_PATH.test(path) };
}
