// Shared code that lets the examples run without an API key: a repetitive log and a scripted model on loopback.
// The model requests the log, retrieves one omitted line, and replies with that line.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export const question = 'Why did the payment fail?';
export const scope = { namespace: 'examples', session_id: crypto.randomUUID() };

export const readLogs = (service: string): string =>
  Array.from({ length: 600 }, (_, line) =>
    line === 300
      ? `ERROR ${service}: connection refused by ledger`
      : `INFO ${service}: served request ${line + 1} in 20 ms`,
  ).join('\n');

interface Turn {
  replyText?: string;
  call?: { id: string; name: string; input: object };
}

let turnCount = 0;

function createNextTurn(request: string): Turn {
  const id = `call_${++turnCount}`;
  if (turnCount === 1) return { call: { id, name: 'logs', input: { service: 'payments' } } };
  const handle = /cmw_\w+/.exec(request)?.[0];
  if (turnCount === 2) return { call: { id, name: 'caveman_retrieve', input: { handle, lines: '150' } } };
  return { replyText: `Line 150 says: ${/served request 150 in \d+ ms/.exec(request)?.[0]}` };
}

function formatAnthropicReply({ replyText, call }: Turn, stream: boolean): object | string {
  const block = call ? { type: 'tool_use', ...call } : { type: 'text', text: replyText };
  const [stop_reason, usage] = [call ? 'tool_use' : 'end_turn', { input_tokens: 1, output_tokens: 1 }];
  const message = { id: `msg_${turnCount}`, type: 'message', role: 'assistant', model: 'demo', usage };
  if (!stream) return { ...message, content: [block], stop_reason };
  const delta = call
    ? { type: 'input_json_delta', partial_json: JSON.stringify(call.input) }
    : { type: 'text_delta', text: replyText };
  return [
    { type: 'message_start', message: { ...message, content: [] } },
    { type: 'content_block_start', index: 0, content_block: { ...block, ...(call ? { input: {} } : { text: '' }) } },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason }, usage },
    { type: 'message_stop' },
  ]
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join('');
}

function formatOpenAiReply({ replyText = '', call }: Turn): object {
  const calls = call && [
    { id: call.id, type: 'function', function: { name: call.name, arguments: JSON.stringify(call.input) } },
  ];
  const message = { role: 'assistant', content: replyText, tool_calls: calls };
  return { id: `chat_${turnCount}`, choices: [{ index: 0, message, finish_reason: call ? 'tool_calls' : 'stop' }] };
}

function formatGeminiReply({ replyText, call }: Turn): object {
  const part = call ? { functionCall: { name: call.name, args: call.input } } : { text: replyText };
  return { candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] };
}

const server = createServer(async (request, response) => {
  const body = await text(request);
  const formatReply = request.url?.includes('/messages')
    ? formatAnthropicReply
    : request.url?.includes('/chat')
      ? formatOpenAiReply
      : formatGeminiReply;
  const reply = formatReply(createNextTurn(body), JSON.parse(body).stream);
  const isStream = typeof reply === 'string';
  response.writeHead(200, { 'content-type': isStream ? 'text/event-stream' : 'application/json', connection: 'close' });
  response.end(isStream ? reply : JSON.stringify(reply));
});
await once(server.listen(0, '127.0.0.1').unref(), 'listening');

/** Client options for the scripted model. Omit them to use a real provider. */
export const demo = { baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, apiKey: 'none' };
