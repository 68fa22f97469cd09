export const MODEL = 'claude-sonnet-4-6';
export const API_KEY = 'made-up';
export const PNG_BASE64 =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
export const TOOL_PARAMETERS = { type: 'object', properties: { service: { type: 'string' } }, required: ['service'] };
export const TOOL_DESCRIPTION = 'Gets the logs of a service.';

/** Returns the tool calls, with their results, at the end of the initial history. */
export const createHistoryCalls = (historyTexts) => [
  { id: 'past_1', name: 'logs', input: { service: 'past' }, text: historyTexts.result },
  { id: 'past_2', name: 'logs', input: { service: 'broken' }, text: historyTexts.error, isError: true },
  { id: 'past_3', name: 'vault', input: { service: 'past' }, text: historyTexts.protected },
];

export function deepFreeze(value) {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value) || ArrayBuffer.isView(value)) return value;
  for (const child of Object.values(Object.freeze(value))) deepFreeze(child);
  return value;
}

export async function collectStream(stream) {
  const items = [];
  for await (const item of await stream) items.push(item);
  return items;
}

/** Returns the history in the AI SDK's message format, which Mastra also accepts. */
export const createModelMessages = (historyTexts) => [
  {
    role: 'user',
    content: [
      { type: 'text', text: historyTexts.user },
      { type: 'file', data: PNG_BASE64, mediaType: 'image/png' },
    ],
  },
  {
    role: 'assistant',
    content: [
      { type: 'reasoning', text: historyTexts.reasoning, providerOptions: { anthropic: { signature: 'signed' } } },
      ...createHistoryCalls(historyTexts).map(({ id, name, input }) => ({
        type: 'tool-call',
        toolCallId: id,
        toolName: name,
        input,
      })),
    ],
  },
  {
    role: 'tool',
    content: createHistoryCalls(historyTexts).map(({ id, name, text, isError }) => ({
      type: 'tool-result',
      toolCallId: id,
      toolName: name,
      output: { type: isError ? 'error-text' : 'text', value: text },
    })),
  },
];

export const createAnthropicMessages = (historyTexts) => [
  { role: 'user', content: historyTexts.user },
  {
    role: 'assistant',
    content: [
      { type: 'thinking', thinking: historyTexts.reasoning, signature: 'signed' },
      ...createHistoryCalls(historyTexts).map(({ id, name, input }) => ({ type: 'tool_use', id, name, input })),
    ],
  },
  {
    role: 'user',
    content: createHistoryCalls(historyTexts).map(({ id, text, isError }) => ({
      type: 'tool_result',
      tool_use_id: id,
      is_error: isError,
      content: [
        { type: 'text', text },
        ...(isError ? [] : [{ type: 'image', source: { type: 'base64', media_type: 'image/png', data: PNG_BASE64 } }]),
      ],
    })),
  },
];
