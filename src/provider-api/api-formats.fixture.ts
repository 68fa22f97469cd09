// Serializes a transcript in each provider API format, as the vendor's SDK does. A transcript is an array of `{ user }`
// and `{ say?, calls: [{ id, name, input, output, isError? }] }`.
import { crc32 } from 'node:zlib';
import { anthropic } from './anthropic.ts';
import { bedrockConverse } from './bedrock-converse.ts';
import { codeAssist, gemini } from './gemini.ts';
import { openaiChat } from './openai-chat.ts';
import { openaiResponses } from './openai-responses.ts';

export const MODEL = 'test-model';
const SYSTEM = 'You are a coding agent.';
const schema = { type: 'object' };

const createSseResponse = (...events) => ({
  type: 'text/event-stream',
  body: Buffer.from(events.map((event) => `data: ${JSON.stringify(event)}\r\n\r\n`).join('')),
});
const createJsonResponse = (reply) => ({ type: 'application/json', body: Buffer.from(JSON.stringify(reply, null, 2)) });

const encodeUint32 = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
const appendChecksum = (...parts) => Buffer.concat([...parts, encodeUint32(crc32(Buffer.concat(parts)))]);

/** One message of an AWS event stream. */
export function encodeAwsMessage(type, value) {
  const fields = { ':event-type': type, ':content-type': 'application/json', ':message-type': 'event' };
  const headers = Buffer.from(
    Object.entries(fields)
      .map(
        ([name, text]) => `${String.fromCharCode(name.length)}${name}\x07\0${String.fromCharCode(text.length)}${text}`,
      )
      .join(''),
  );
  const payload = Buffer.from(JSON.stringify(value));
  const prelude = appendChecksum(encodeUint32(16 + headers.length + payload.length), encodeUint32(headers.length));
  return appendChecksum(prelude, headers, payload);
}

export const encodeInvokeChunk = (event) =>
  encodeAwsMessage('chunk', { bytes: Buffer.from(JSON.stringify(event)).toBase64(), p: 'abcdef' });

const createAwsStreamResponse = (...messages) => ({
  type: 'application/vnd.amazon.eventstream',
  body: Buffer.concat(messages),
});

/** The usage that every response in `replies` reports. */
export const EXPECTED_USAGE = { inputTokens: 100, cacheReadTokens: 900, cacheWriteTokens: 0, outputTokens: 40 };

const serializeTranscript = (transcript, serializeUser, serializeTurn) =>
  transcript.flatMap((step) =>
    step.user === undefined ? serializeTurn({ calls: [], ...step }) : serializeUser(step.user),
  );
const includeIf = (condition, ...values) => (condition ? values : []);

const claudeUsage = { input_tokens: 100, cache_read_input_tokens: 900, cache_creation_input_tokens: 0 };
const claudeEvents = [
  { type: 'message_start', message: { usage: { ...claudeUsage, output_tokens: 1 } } },
  { type: 'content_block_delta', delta: { text: 'é "usage": {"input_tokens": 7}' } },
  { type: 'message_delta', usage: { input_tokens: null, output_tokens: 40 } },
];

const claude = {
  apiFormat: anthropic,
  path: '/v1/messages',
  hasErrorFlag: true,
  request: (transcript, tools) => ({
    model: MODEL,
    system: SYSTEM,
    tools: tools.map((name) => ({ name, input_schema: schema })),
    messages: serializeTranscript(
      transcript,
      (content) => ({ role: 'user', content }),
      ({ say, calls }) => [
        {
          role: 'assistant',
          content: [
            ...includeIf(say, { type: 'text', text: say }),
            ...calls.map(({ id, name, input }) => ({ type: 'tool_use', id, name, input })),
          ],
        },
        ...includeIf(calls.length, {
          role: 'user',
          content: calls.map((call) => ({
            type: 'tool_result',
            tool_use_id: call.id,
            content: call.output,
            is_error: call.isError,
          })),
        }),
      ],
    ),
  }),
  results: ({ messages }) =>
    messages
      .flatMap(({ content }) => content)
      .flatMap((block) => includeIf(block.type === 'tool_result', block.content)),
  forcing: (name) => ({ tool_choice: { type: 'tool', name } }),
  unknownItem: { role: 'user', content: [{ type: 'hologram' }] },
  replies: [
    createJsonResponse({ usage: { ...claudeUsage, output_tokens: 40 } }),
    createSseResponse(...claudeEvents),
    createAwsStreamResponse(...claudeEvents.map(encodeInvokeChunk)),
  ],
};

const chatUsage = { prompt_tokens: 1000, completion_tokens: 40, prompt_tokens_details: { cached_tokens: 900 } };

const chat = {
  apiFormat: openaiChat,
  path: '/v1/chat/completions',
  request: (transcript, tools) => ({
    model: MODEL,
    messages: [
      { role: 'system', content: SYSTEM },
      ...serializeTranscript(
        transcript,
        (content) => ({ role: 'user', content }),
        ({ say = null, calls }) => [
          {
            role: 'assistant',
            content: say,
            tool_calls: calls.map(({ id, name, input }) => ({
              id,
              type: 'function',
              function: { name, arguments: JSON.stringify(input) },
            })),
          },
          ...calls.map(({ id, output }) => ({ role: 'tool', tool_call_id: id, content: output })),
        ],
      ),
    ],
    tools: tools.map((name) => ({ type: 'function', function: { name, parameters: schema } })),
  }),
  results: ({ messages }) => messages.flatMap(({ role, content }) => includeIf(role === 'tool', content)),
  forcing: (name) => ({ tool_choice: { type: 'function', function: { name } } }),
  unknownItem: { role: 'hologram' },
  replies: [
    createJsonResponse({ usage: chatUsage }),
    createSseResponse({ choices: [{}], usage: null }, { choices: [], usage: chatUsage }),
    createJsonResponse({ usage: { prompt_tokens: 1000, completion_tokens: 40, prompt_cache_hit_tokens: 900 } }),
  ],
};

const responsesUsage = { input_tokens: 1000, output_tokens: 40, input_tokens_details: { cached_tokens: 900 } };
const createResponsesItems = (transcript, createCallItem, createOutputItem) =>
  serializeTranscript(
    transcript,
    (text) => ({ type: 'message', role: 'user', content: [{ type: 'input_text', text }] }),
    ({ say, calls }) => [
      { type: 'reasoning', summary: [], encrypted_content: 'gAAAA' },
      ...includeIf(say, { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: say }] }),
      ...calls.map(createCallItem),
      ...calls.map(createOutputItem),
    ],
  );
const createFunctionCall = ({ id, name, input }) => ({
  type: 'function_call',
  call_id: id,
  name,
  arguments: JSON.stringify(input),
});
const createFunctionTool = (name) => ({ type: 'function', name, parameters: schema });

const responses = {
  apiFormat: openaiResponses,
  path: '/v1/responses',
  request: (transcript, tools) => ({
    model: MODEL,
    instructions: SYSTEM,
    input: createResponsesItems(transcript, createFunctionCall, ({ id, output }) => ({
      type: 'function_call_output',
      call_id: id,
      output,
    })),
    tools: tools.map(createFunctionTool),
    store: false,
  }),
  results: ({ input }) => input.flatMap(({ output }) => includeIf(output !== undefined, output?.[0]?.text ?? output)),
  forcing: (name) => ({ tool_choice: { type: 'allowed_tools', mode: 'auto', tools: [{ type: 'function', name }] } }),
  unknownItem: { type: 'hologram' },
  replies: [
    createJsonResponse({ object: 'response', usage: responsesUsage }),
    createSseResponse(
      { type: 'response.created', response: { usage: null } },
      { type: 'response.completed', response: { usage: responsesUsage } },
    ),
  ],
};

/** The Codex variant: the tool catalog is a history item, and calls and outputs use custom tools. */
const codex = {
  ...responses,
  request: (transcript, tools) => ({
    model: MODEL,
    input: [
      { type: 'additional_tools', tools: [{ type: 'namespace', name: 'all', tools: tools.map(createFunctionTool) }] },
      ...createResponsesItems(
        transcript,
        ({ id, name, input }) => ({ type: 'custom_tool_call', call_id: id, name, input: JSON.stringify(input) }),
        ({ id, output }) => ({
          type: 'custom_tool_call_output',
          call_id: id,
          output: [{ type: 'input_text', text: output }],
        }),
      ),
    ],
    store: false,
  }),
};

const usageMetadata = {
  promptTokenCount: 1000,
  cachedContentTokenCount: 900,
  candidatesTokenCount: 30,
  thoughtsTokenCount: 10,
};
const geminiChunks = [{ usageMetadata: { promptTokenCount: 1000 } }, { usageMetadata }];

const createGeminiRequest = (transcript, tools, getCallId = (call) => call.id) => ({
  contents: serializeTranscript(
    transcript,
    (text) => ({ role: 'user', parts: [{ text }] }),
    ({ say, calls }) => [
      // The SDK's chat keeps each streamed chunk as a content of its own.
      ...includeIf(say, { role: 'model', parts: [{ text: say }] }),
      ...calls.map((call) => ({
        role: 'model',
        parts: [{ functionCall: { id: getCallId(call), name: call.name, args: call.input }, thoughtSignature: 'c2ln' }],
      })),
      ...includeIf(calls.length, {
        role: 'user',
        parts: calls.map((call) => ({
          functionResponse: {
            id: getCallId(call),
            name: call.name,
            response: { [call.isError ? 'error' : 'output']: call.output },
          },
        })),
      }),
    ],
  ),
  systemInstruction: { parts: [{ text: SYSTEM }] },
  tools: [{ functionDeclarations: tools.map((name) => ({ name })) }],
});

const geminiApi = {
  apiFormat: gemini,
  path: `/v1beta/models/${MODEL}:streamGenerateContent?alt=sse`,
  hasErrorFlag: true,
  request: (transcript, tools) => createGeminiRequest(transcript, tools, () => undefined),
  results: ({ contents }) =>
    contents.flatMap(({ parts }) => parts).flatMap((part) => Object.values(part.functionResponse?.response ?? {})),
  forcing: (name) => ({ toolConfig: { functionCallingConfig: { mode: 'ANY', allowedFunctionNames: [name] } } }),
  unknownItem: { role: 'user', parts: [{ hologram: {} }] },
  replies: [
    createJsonResponse({ usageMetadata }),
    createJsonResponse(geminiChunks),
    createSseResponse(...geminiChunks),
  ],
};

const codeAssistFixture = {
  ...geminiApi,
  apiFormat: codeAssist,
  path: '/v1internal:streamGenerateContent?alt=sse',
  request: (transcript, tools) => ({ model: MODEL, project: 'p', request: createGeminiRequest(transcript, tools) }),
  results: ({ request }) => geminiApi.results(request),
  replies: [
    createJsonResponse({ response: { usageMetadata } }),
    createSseResponse(...geminiChunks.map((response) => ({ response }))),
  ],
};

const converseUsage = { inputTokens: 100, cacheReadInputTokens: 900, cacheWriteInputTokens: 0, outputTokens: 40 };

const converse = {
  apiFormat: bedrockConverse,
  path: `/model/${MODEL}/converse-stream`,
  hasErrorFlag: true,
  request: (transcript, tools) => ({
    messages: serializeTranscript(
      transcript,
      (text) => ({ role: 'user', content: [{ text }] }),
      ({ say, calls }) => [
        {
          role: 'assistant',
          content: [
            ...includeIf(say, { text: say }),
            ...calls.map(({ id, name, input }) => ({ toolUse: { toolUseId: id, name, input } })),
          ],
        },
        ...includeIf(calls.length, {
          role: 'user',
          content: calls.map(({ id, output, isError }) => ({
            toolResult: { toolUseId: id, content: [{ text: output }], status: isError ? 'error' : undefined },
          })),
        }),
      ],
    ),
    system: [{ text: SYSTEM }],
    toolConfig: { tools: tools.map((name) => ({ toolSpec: { name, inputSchema: { json: schema } } })) },
  }),
  results: ({ messages }) =>
    messages.flatMap(({ content }) => content).flatMap((block) => block.toolResult?.content[0].text ?? []),
  forcing: (name, { toolConfig }) => ({ toolConfig: { ...toolConfig, toolChoice: { tool: { name } } } }),
  unknownItem: { role: 'user', content: [{ hologram: {} }] },
  replies: [
    createJsonResponse({ usage: converseUsage }),
    createAwsStreamResponse(
      encodeAwsMessage('messageStop', { stopReason: 'end_turn' }),
      encodeAwsMessage('metadata', { usage: converseUsage }),
    ),
  ],
};

export const API_FORMAT_FIXTURES = {
  claude,
  chat,
  responses,
  codex,
  gemini: geminiApi,
  codeAssist: codeAssistFixture,
  converse,
};

/** Returns the object in `request` that contains the history and the tools. */
export const unwrapRequest = (request) => request.request ?? request;
