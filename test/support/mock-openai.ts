// A scripted OpenAI provider on loopback: Chat Completions, and Responses over HTTP and WebSocket, under any path.
import { WebSocketServer } from 'ws';
import {
  createMockUsage,
  createOkReply,
  createRandomId,
  sendEvents,
  sendJson,
  startMockProvider,
} from './mock-provider.ts';

const getContentText = (content) =>
  Array.isArray(content) ? content.map((part) => part.text ?? '').join('\n') : content;
const getInputItems = ({ input = [] }) => (typeof input === 'string' ? [{ role: 'user', content: input }] : input);

/** Returns the text of each tool result in a Chat or Responses `request`, keyed by call id. */
export const getOpenAiToolResults = (request) =>
  new Map(
    (request.messages ?? getInputItems(request))
      .filter((item) => item.role === 'tool' || item.type?.endsWith('_call_output'))
      .map((item) => [item.tool_call_id ?? item.call_id, getContentText(item.content ?? item.output)]),
  );

function sendChatCompletion({ json }, response, blocks, { input, cached, output }) {
  const calls = blocks.filter((block) => block.type === 'tool_use');
  const message = { role: 'assistant', content: blocks.map((block) => block.text ?? '').join('') || null };
  if (calls.length > 0) {
    message.tool_calls = calls.map(({ id = createRandomId('call'), name, input: args }, index) => ({
      index,
      id,
      type: 'function',
      function: { name, arguments: JSON.stringify(args) },
    }));
  }
  const usage = {
    prompt_tokens: input + cached,
    completion_tokens: output,
    total_tokens: input + cached + output,
    prompt_tokens_details: { cached_tokens: cached },
  };
  const commonFields = { id: createRandomId('chatcmpl'), created: 1, model: json.model };
  const finish_reason = calls.length > 0 ? 'tool_calls' : 'stop';
  if (!json.stream) {
    const choices = [{ index: 0, message, finish_reason }];
    return sendJson(response, 200, { ...commonFields, object: 'chat.completion', choices, usage });
  }
  const chunks = [
    { choices: [{ index: 0, delta: message, finish_reason: null }], usage: null },
    { choices: [{ index: 0, delta: {}, finish_reason }], usage: null },
    ...(json.stream_options?.include_usage ? [{ choices: [], usage }] : []),
  ].map((chunk) => `data: ${JSON.stringify({ ...commonFields, object: 'chat.completion.chunk', ...chunk })}`);
  sendEvents(response, [...chunks, 'data: [DONE]']);
}

function toOutputItem({ type, text, id = createRandomId('call'), name, namespace, input }) {
  const status = 'completed';
  if (type === 'text') {
    const content = [{ type: 'output_text', text, annotations: [] }];
    return { type: 'message', id: createRandomId('msg'), status, role: 'assistant', content };
  }
  return typeof input === 'string'
    ? { type: 'custom_tool_call', id: createRandomId('ctc'), status, call_id: id, name, namespace, input }
    : {
        type: 'function_call',
        id: createRandomId('fc'),
        status,
        call_id: id,
        name,
        namespace,
        arguments: JSON.stringify(input),
      };
}

function createItemEvents(item, output_index) {
  const itemLocation = { item_id: item.id, output_index };
  const [part] = item.content ?? [];
  const [emptyFields, ...deltas] = part
    ? [
        { content: [] },
        { type: 'response.content_part.added', ...itemLocation, content_index: 0, part: { ...part, text: '' } },
        { type: 'response.output_text.delta', ...itemLocation, content_index: 0, delta: part.text },
      ]
    : item.arguments
      ? [{ arguments: '' }, { type: 'response.function_call_arguments.delta', ...itemLocation, delta: item.arguments }]
      : [{ input: '' }, { type: 'response.custom_tool_call_input.delta', ...itemLocation, delta: item.input }];
  return [
    { type: 'response.output_item.added', output_index, item: { ...item, ...emptyFields, status: 'in_progress' } },
    ...deltas,
    { type: 'response.output_item.done', output_index, item },
  ];
}

const createResponseEvents = (response) =>
  [
    { type: 'response.created', response: { ...response, status: 'in_progress', output: [], usage: null } },
    ...response.output.flatMap(createItemEvents),
    { type: 'response.completed', response },
  ].map((event, sequence_number) => ({ ...event, sequence_number }));

/**
 * `script` receives each parsed request and returns blocks: `{ type: 'text', text }` or `{ type: 'tool_use', name,
 * input }` with an optional `id` and `namespace`. A string `input` produces a custom tool call.
 * With `previous_response_id`, the request passed to `script` has the full history in `input`.
 * With `allowsChanges`, an earlier result may change. `mock.findError(request)`, if set, returns the message of a 400.
 * If `webSocket` is false, an upgrade request receives 426.
 */
export async function startMockOpenAi(script = createOkReply, { webSocket = false, allowsChanges = false } = {}) {
  const historyByResponseId = new Map();

  async function runTurn(received) {
    const { json } = received;
    if (json.previous_response_id && !historyByResponseId.has(json.previous_response_id))
      return { error: 'no such response' };
    const request = json.messages
      ? json
      : { ...json, input: [...(historyByResponseId.get(json.previous_response_id) ?? []), ...getInputItems(json)] };
    const error = mock.findError?.(request);
    if (error) return { error };
    const changedId = !allowsChanges && mock.findChangedResult(getOpenAiToolResults(request));
    if (changedId) return { error: `the history changed at ${changedId}` };
    const blocks = json.generate === false ? [] : await script(request, received);
    mock.usages.push(createMockUsage(received.body.length, mock.extraCachedTokens));
    return { request, blocks, usage: mock.usages.at(-1) };
  }

  function createResponse({ request, blocks, usage: { input, cached, output } }) {
    const response = {
      id: createRandomId('resp'),
      object: 'response',
      created_at: 1,
      status: 'completed',
      model: request.model,
      output: blocks.map(toOutputItem),
      usage: {
        input_tokens: input + cached,
        input_tokens_details: { cached_tokens: cached },
        output_tokens: output,
        output_tokens_details: { reasoning_tokens: 0 },
        total_tokens: input + cached + output,
      },
    };
    historyByResponseId.set(response.id, [...request.input, ...response.output]);
    return response;
  }

  const mock = await startMockProvider(async (received, response) => {
    const { path, json } = received;
    if (path.endsWith('/models'))
      return sendJson(response, 200, { object: 'list', data: [{ id: 'gpt-5.5', object: 'model' }] });
    if (path.endsWith('/input_tokens')) return sendJson(response, 200, { input_tokens: received.body.length >> 2 });
    if (!json || !/\/(?:chat\/completions|responses)$/.test(path)) return sendJson(response, 404, { error: {} });
    const turn = await runTurn(received);
    if (turn.error) return sendJson(response, 400, { error: { type: 'invalid_request_error', message: turn.error } });
    if (json.messages) return sendChatCompletion(received, response, turn.blocks, turn.usage);
    if (!json.stream) return sendJson(response, 200, createResponse(turn));
    const events = createResponseEvents(createResponse(turn)).map(
      (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}`,
    );
    sendEvents(response, events);
  });

  const sockets = new WebSocketServer({ noServer: true, perMessageDeflate: true });
  sockets.on('headers', (lines) => lines.push('x-codex-turn-state: made-up'));
  mock.server.on('upgrade', (request, socket, commonFields) => {
    if (!webSocket) return socket.end('HTTP/1.1 426 Upgrade Required\r\ncontent-length: 0\r\n\r\n');
    sockets.handleUpgrade(request, socket, commonFields, (client) =>
      client
        .on('error', () => {})
        .on('message', async (body) => {
          const received = { url: request.url, method: 'WS', headers: request.headers, body, json: JSON.parse(body) };
          mock.requests.push(received);
          const turn = await runTurn(received);
          const errorEvent = {
            type: 'error',
            status: 400,
            error: { type: 'invalid_request_error', message: turn.error },
          };
          for (const event of turn.error ? [errorEvent] : createResponseEvents(createResponse(turn))) {
            client.send(JSON.stringify({ ...event, stream_id: received.json.stream_id }));
          }
        }),
    );
  });
  const closeServer = mock.close;
  function close() {
    for (const client of sockets.clients) client.terminate();
    return closeServer();
  }
  return Object.assign(mock, { sockets, close, [Symbol.asyncDispose]: close });
}
