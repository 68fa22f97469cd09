// OpenAI Chat Completions, as implemented by OpenAI, Azure and compatible servers.
import type { JsonObject } from '../util/is-record.ts';
import {
  coerceNumber,
  coerceObject,
  coerceObjectArray,
  coerceString,
  createAssistantEntry,
  createUserEntries,
  extractResultParts,
  getTextContent,
  type ItemPart,
  type ProviderApiFormat,
  splitCachedTokens,
  tryParseJson,
} from './api-format.ts';

const KNOWN_PART_TYPES = new Set<unknown>(['text', 'image_url', 'input_audio', 'file']);

const isKnownPart = (part: JsonObject) => KNOWN_PART_TYPES.has(part.type);
const getToolName = (tool: JsonObject) => coerceString(coerceObject(tool.function ?? tool.custom ?? tool).name);

const parseCall = (call: JsonObject): ItemPart => ({
  kind: 'call',
  id: coerceString(call.id),
  name: getToolName(call),
  input: coerceObject(call.custom).input ?? tryParseJson(coerceObject(call.function).arguments),
});

function getAllowedTools(toolChoice: unknown): string[] | undefined {
  if (toolChoice === undefined || toolChoice === null || ['auto', 'required', 'any'].includes(coerceString(toolChoice)))
    return undefined;
  return coerceObjectArray(coerceObject(coerceObject(toolChoice).allowed_tools).tools).map(getToolName);
}

export const openaiChat: ProviderApiFormat = {
  name: 'openai-chat',
  historyKey: 'messages',

  readItem(message) {
    const { role, content } = message;
    if (role === 'assistant') {
      const calls = message.function_call
        ? [{ function: message.function_call }]
        : coerceObjectArray(message.tool_calls);
      return [createAssistantEntry(getTextContent(content)), ...calls.map(parseCall)];
    }
    if (role === 'tool' || role === 'function') {
      const header: ItemPart = {
        kind: 'answer',
        id: coerceString(message.tool_call_id),
        name: coerceString(message.name),
      };
      return [header, ...extractResultParts(content, ['content'], isKnownPart)];
    }
    if (role === 'user') return createUserEntries(getTextContent(content));
    return role === 'system' || role === 'developer' ? [] : [{ kind: 'unknown' }];
  },

  // LiteLLM and OpenRouter carry Claude's signed thinking in these fields.
  findBoundThinking: ({ thinking_blocks, reasoning_details }) => ({
    containerPath: [],
    members: Object.entries({
      thinking_blocks: coerceObjectArray(thinking_blocks),
      reasoning_details: coerceObjectArray(reasoning_details).filter(({ format }) =>
        coerceString(format).startsWith('anthropic'),
      ),
    })
      .filter(([, blocks]) => blocks.length > 0)
      .map(([key, blocks]) => [key, blocks.map(({ signature, data }) => coerceString(signature ?? data)).join('')]),
  }),

  readEnvelope: (getField) => ({
    model: coerceString(getField('model')),
    toolNames: coerceObjectArray(getField('tools') ?? getField('functions')).map(getToolName),
    allowedTools: getAllowedTools(getField('tool_choice') ?? getField('function_call')),
    // OpenRouter's transform that drops messages from the middle.
    forgetful: [getField('transforms')].flat().includes('middle-out'),
  }),

  readUsage(reply) {
    const usage = coerceObject(reply.usage ?? coerceObject(reply.x_groq).usage);
    const details = coerceObject(usage.prompt_tokens_details);
    const cached = details.cached_tokens ?? usage.prompt_cache_hit_tokens;
    return {
      ...splitCachedTokens(usage.prompt_tokens, cached, details.cache_write_tokens),
      outputTokens: coerceNumber(usage.completion_tokens),
    };
  },
};
