// A scripted Anthropic provider on loopback. It rejects a request that modifies a tool result that it has already
// received.
import { createOkReply, sendEvents, sendJson, startMockProvider } from './mock-provider.ts';
import { createBoundThinking, findHistoryError } from './thinking-rules.ts';

const toContentBlocks = (content) =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);

export const getToolResultText = (block) =>
  toContentBlocks(block.content)
    .map((part) => part.text ?? '')
    .join('\n');

/** Returns the text of each tool result in `request`, keyed by call id. */
export const getAnthropicToolResults = (request) =>
  new Map(
    request.messages
      .flatMap((message) => toContentBlocks(message.content))
      .filter((block) => block.type === 'tool_result')
      .map((block) => [block.tool_use_id, getToolResultText(block)]),
  );

function createBlockEvents(block, index) {
  if (block.type === 'thinking') {
    return [
      { type: 'content_block_start', index, content_block: { ...block, signature: '' } },
      { type: 'content_block_delta', index, delta: { type: 'signature_delta', signature: block.signature } },
      { type: 'content_block_stop', index },
    ];
  }
  const isCall = block.type === 'tool_use';
  const delta = isCall
    ? { type: 'input_json_delta', partial_json: JSON.stringify(block.input) }
    : { type: 'text_delta', text: block.text };
  return [
    { type: 'content_block_start', index, content_block: { ...block, ...(isCall ? { input: {} } : { text: '' }) } },
    { type: 'content_block_delta', index, delta },
    { type: 'content_block_stop', index },
  ];
}

export const createStreamEvents = (message) => [
  {
    type: 'message_start',
    message: { ...message, content: [], stop_reason: null, usage: { ...message.usage, output_tokens: 1 } },
  },
  ...message.content.flatMap(createBlockEvents),
  {
    type: 'message_delta',
    delta: { stop_reason: message.stop_reason },
    usage: { output_tokens: message.usage.output_tokens },
  },
  { type: 'message_stop' },
];

/**
 * `script` receives each parsed request and returns the content blocks of the reply. Call ids must be unique. With
 * `thinkingTokens`, each reply starts with thinking of that size, and a history may change as far as Claude's rules allow.
 * `mock.findError(request)`, if set, returns the message of a further 400 response.
 */
export function startMockAnthropic(script = createOkReply, { thinkingTokens } = {}) {
  return startMockProvider(async (received, response, mock) => {
    const { url, body } = received;
    const sendBadRequest = (message) =>
      sendJson(response, 400, { type: 'error', error: { type: 'invalid_request_error', message } });
    if (!url.includes('/v1/messages')) return sendJson(response, 404, {});
    if (!received.json) return sendBadRequest('not JSON');
    if (url.includes('/count_tokens')) return sendJson(response, 200, { input_tokens: body.length >> 2 });
    const error = mock.findError?.(received.json) ?? (thinkingTokens && findHistoryError(received.json));
    if (error) {
      mock.rejected.push(error);
      return sendBadRequest(error);
    }
    const changedId = thinkingTokens ? undefined : mock.findChangedResult(getAnthropicToolResults(received.json));
    if (changedId !== undefined) return sendBadRequest(`the history changed at ${changedId}`);

    const thinking = thinkingTokens ? [createBoundThinking(received.json, thinkingTokens)] : [];
    const content = [...thinking, ...(await script(received.json, received))];
    const usage = {
      input_tokens: 5,
      cache_read_input_tokens: (body.length >> 3) + mock.extraCachedTokens,
      cache_creation_input_tokens: body.length >> 4,
      output_tokens: 20,
    };
    const stop_reason = content.some((block) => block.type === 'tool_use') ? 'tool_use' : 'end_turn';
    const id = `msg_${crypto.randomUUID().replaceAll('-', '')}`;
    const message = {
      id,
      type: 'message',
      role: 'assistant',
      model: received.json.model,
      content,
      stop_reason,
      stop_sequence: null,
      usage,
    };
    mock.usages.push(usage);
    if (!received.json.stream) return sendJson(response, 200, message);
    sendEvents(
      response,
      createStreamEvents(message).map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}`),
    );
  });
}
