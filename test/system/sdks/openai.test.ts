// OpenAI's SDK: against OpenAI, Azure and a compatible server.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { AzureOpenAI, OpenAI, ResponsesWS } from '../../sdks/clients.ts';
import { getOpenAiToolResults, startMockOpenAi } from '../../support/mock-openai.ts';
import { createModelScript, runConversation, startProxyFor, TASK, TOOLS } from './tool-loop.ts';

const [model, apiKey] = ['gpt-5.5', 'made-up'];
const definitions = TOOLS.map((name) => ({ name, parameters: { type: 'object' } }));

const createChatLoop = (isStreamed) => (client) => {
  const tools = definitions.map((definition) => ({ type: 'function', function: definition }));
  const request = { model, tools, messages: [{ role: 'user', content: TASK }] };
  const { completions } = client.chat;
  return async (completedCall) => {
    if (completedCall)
      request.messages.push({ role: 'tool', tool_call_id: completedCall.id, content: completedCall.output });
    const { choices } = await (isStreamed
      ? completions.stream({ ...request, stream_options: { include_usage: true } }).finalChatCompletion()
      : completions.create(request));
    const [{ message }] = choices;
    request.messages.push(message);
    const [{ id, function: called } = {}] = message.tool_calls ?? [];
    return { call: id && { id, name: called.name, input: JSON.parse(called.arguments) }, text: message.content };
  };
};

/** With `isChained`, each request has `previous_response_id` and only the new items. */
const createResponsesLoop = (createSender, isChained) => (client) => {
  const send = createSender(client);
  const tools = definitions.map((definition) => ({ type: 'function', ...definition }));
  let request = { model, tools, input: [{ role: 'user', content: TASK }] };
  return async (completedCall) => {
    if (completedCall)
      request.input.push({
        type: 'function_call_output',
        call_id: completedCall.call_id,
        output: completedCall.output,
      });
    const { id, output } = await send(request);
    request = {
      ...request,
      ...(isChained ? { previous_response_id: id, input: [] } : { input: [...request.input, ...output] }),
    };
    const [item] = output;
    return item.arguments ? { call: { ...item, input: JSON.parse(item.arguments) } } : item.content[0];
  };
};

const createNonStreamingSender = (client) => (request) => client.responses.create(request);
const createStreamingSender = (client) => (request) => client.responses.stream(request).finalResponse();
function createWebSocketSender(client) {
  const socket = new ResponsesWS(client);
  return async (request) => {
    const completed = socket.emitted('response.completed');
    socket.send({ type: 'response.create', store: false, ...request });
    return (await completed).response;
  };
}

const createOpenAiFactory = (path) => (url) => new OpenAI({ baseURL: url + path, apiKey });
const createAzureFactory = (path) => (url) =>
  new AzureOpenAI({ endpoint: url + path, apiKey, apiVersion: '2025-04-01-preview' });
const versionQuery = '?api-version=2025-04-01-preview';

const CASES = [
  ['Chat', createChatLoop(false), createOpenAiFactory('/v1'), 'openai', '/v1/chat/completions'],
  ['Chat, streamed', createChatLoop(true), createOpenAiFactory('/openai/v1'), 'openai', '/v1/chat/completions'],
  ['Responses', createResponsesLoop(createNonStreamingSender), createOpenAiFactory('/v1'), 'openai', '/v1/responses'],
  [
    'Responses, streamed',
    createResponsesLoop(createStreamingSender),
    createOpenAiFactory('/openai/v1'),
    'openai',
    '/v1/responses',
  ],
  [
    'Responses, with server-side history',
    createResponsesLoop(createNonStreamingSender, true),
    createOpenAiFactory('/v1'),
    'openai',
    '/v1/responses',
  ],
  [
    'Responses, streamed, with server-side history',
    createResponsesLoop(createStreamingSender, true),
    createOpenAiFactory('/v1'),
    'openai',
    '/v1/responses',
  ],
  [
    'Responses, over a WebSocket',
    createResponsesLoop(createWebSocketSender, true),
    createOpenAiFactory('/v1'),
    'openai',
    '/v1/responses',
  ],
  [
    'Azure Chat',
    createChatLoop(true),
    createAzureFactory(''),
    'azure',
    `/openai/deployments/${model}/chat/completions${versionQuery}`,
  ],
  [
    'Azure Responses',
    createResponsesLoop(createStreamingSender),
    createAzureFactory('/azure'),
    'azure',
    `/openai/responses${versionQuery}`,
  ],
  [
    'Azure v1',
    createResponsesLoop(createNonStreamingSender),
    createOpenAiFactory('/azure/openai/v1'),
    'azure',
    '/openai/v1/responses',
  ],
  [
    'A mount',
    createChatLoop(true),
    createOpenAiFactory('/compat/local/v1'),
    'compat/local',
    '/local/v1/chat/completions',
  ],
];

for (const [title, createLoop, createClient, name, upstreamUrl] of CASES) {
  test(title, async () => {
    await using provider = await startMockOpenAi(createModelScript(getOpenAiToolResults), { webSocket: true });
    await using proxy = await startProxyFor(provider, { CAVEMAN_COMPAT: `local=${provider.url}/local/v1` });
    await runConversation(proxy, { provider: name, model }, createLoop(createClient(proxy.url)));
    for (const { url, headers } of provider.requests) {
      assert.equal(url, upstreamUrl);
      assert.ok(headers['api-key'] === apiKey || headers.authorization === `Bearer ${apiKey}`);
    }
  });
}

test('a mount on loopback requires CAVE_SSRF_ALLOWLIST, and the SDK reports that error', async () => {
  await using provider = await startMockOpenAi();
  await using proxy = await startProxyFor(provider, {
    CAVEMAN_COMPAT: `local=${provider.url}`,
    CAVE_SSRF_ALLOWLIST: '',
  });
  const sendTurn = createChatLoop(false)(createOpenAiFactory('/compat/local/v1')(proxy.url));
  await assert.rejects(sendTurn(), { status: 403, message: new RegExp(`add ${provider.host} to CAVE_SSRF_ALLOWLIST`) });
  assert.deepEqual(provider.requests, []);
});

test('a route that the proxy does not parse is forwarded', async () => {
  await using provider = await startMockOpenAi();
  await using proxy = await startProxyFor(provider);
  const { data } = await createOpenAiFactory('/v1')(proxy.url).models.list();
  assert.deepEqual(data, [{ id: 'gpt-5.5', object: 'model' }]);
});
