// A scripted loopback mock of Claude on Bedrock (Invoke and Converse), on Vertex, and with threads.
import { encodeAwsMessage, encodeInvokeChunk } from '../../../src/provider-api/api-formats.fixture.ts';
import { createStreamEvents, getAnthropicToolResults } from '../../support/mock-anthropic.ts';
import {
  createMockUsage,
  createRandomId,
  sendEvents,
  sendJson,
  startMockProvider,
} from '../../support/mock-provider.ts';

export function getCloudToolResults(request) {
  if (request.max_tokens) return getAnthropicToolResults(request);
  const results = request.messages.flatMap(({ content }) => content.flatMap((block) => block.toolResult ?? []));
  return new Map(results.map(({ toolUseId, content }) => [toolUseId, content[0].text]));
}

const THREAD_NOT_FOUND = {
  type: 'error',
  error: { type: 'not_found_error', message: 'No such thread.', details: { error_code: 'thread_not_found' } },
};

const sendAwsStream = (response, messages) =>
  response.writeHead(200, { 'content-type': 'application/vnd.amazon.eventstream' }).end(Buffer.concat(messages));

function sendConverseReply(path, response, { id, name, input, text }, counts) {
  const usage = { inputTokens: counts.input, cacheReadInputTokens: counts.cached, outputTokens: counts.output };
  const toolUse = { toolUseId: id, name };
  const stopReason = text ? 'end_turn' : 'tool_use';
  if (path.endsWith('/converse')) {
    const message = { role: 'assistant', content: [text ? { text } : { toolUse: { ...toolUse, input } }] };
    return sendJson(response, 200, { output: { message }, stopReason, usage });
  }
  const delta = text ? { text } : { toolUse: { input: JSON.stringify(input) } };
  sendAwsStream(response, [
    encodeAwsMessage('messageStart', { role: 'assistant' }),
    ...(text ? [] : [encodeAwsMessage('contentBlockStart', { contentBlockIndex: 0, start: { toolUse } })]),
    encodeAwsMessage('contentBlockDelta', { contentBlockIndex: 0, delta }),
    encodeAwsMessage('messageStop', { stopReason }),
    encodeAwsMessage('metadata', { usage, metrics: { latencyMs: 1 } }),
  ]);
}

/** `threads` maps each reply id to its history. Clear it to simulate expiry. */
export const startMockClouds = (script, threads = new Map()) =>
  startMockProvider(({ path, json: sent, body }, response, mock) => {
    if (!sent?.messages) return sendJson(response, 404, {});
    const previousMessageId = sent.thread?.previous_message_id;
    if (previousMessageId && !threads.has(previousMessageId)) return sendJson(response, 404, THREAD_NOT_FOUND);
    const json = { ...sent, messages: [...(threads.get(previousMessageId) ?? []), ...sent.messages] };
    if (mock.findChangedResult(getCloudToolResults(json)))
      return sendJson(response, 400, { message: 'the history changed' });
    const [block] = script(json);
    const counts = createMockUsage(body.length);
    mock.usages.push(counts);
    if (path.includes('/converse')) return sendConverseReply(path, response, block, counts);

    const usage = { input_tokens: counts.input, cache_read_input_tokens: counts.cached, output_tokens: counts.output };
    const stop_reason = block.text ? 'end_turn' : 'tool_use';
    const message = {
      id: createRandomId('msg'),
      type: 'message',
      role: 'assistant',
      content: [block],
      stop_reason,
      usage,
    };
    threads.set(message.id, [...json.messages, message]);
    const events = createStreamEvents(message);
    if (path.endsWith('/invoke-with-response-stream')) return sendAwsStream(response, events.map(encodeInvokeChunk));
    if (!json.stream) return sendJson(response, 200, message);
    sendEvents(
      response,
      events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}`),
    );
  });
