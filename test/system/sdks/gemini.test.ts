// Google's SDK: against the Gemini API and Vertex.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { GoogleGenAI } from '../../sdks/clients.ts';
import { getGeminiToolResults, startMockGemini } from '../../support/mock-gemini.ts';
import { createModelScript, runConversation, startProxyFor, TASK, TOOLS } from './tool-loop.ts';

const model = 'gemini-3-pro';
const authClient = { getRequestHeaders: async () => new Headers({ authorization: 'Bearer ya29.made-up' }) };
const vertexOptions = { vertexai: true, project: 'p', location: 'us-central1', googleAuthOptions: { authClient } };

/** The Gemini API's calls have no ids. */
const script = (request) => createModelScript(getGeminiToolResults)(request).map(({ id, ...block }) => block);

function createChatSender(client, isStreamed) {
  const tools = [{ functionDeclarations: TOOLS.map((name) => ({ name })) }];
  const chat = client.chats.create({ model, config: { tools } });
  return async (completedCall) => {
    const message = completedCall
      ? [{ functionResponse: { name: completedCall.name, response: { output: completedCall.output } } }]
      : TASK;
    const [reply] = isStreamed
      ? await Array.fromAsync(await chat.sendMessageStream({ message }))
      : [await chat.sendMessage({ message })];
    const [call] = reply.functionCalls ?? [];
    return call ? { call: { name: call.name, input: call.args } } : { text: reply.text };
  };
}

const CASES = [
  ['gemini', { apiKey: 'AIzaMadeUp' }, '/v1'],
  ['vertex', vertexOptions, '/v1beta1/projects/p/locations/us-central1/publishers/google'],
];

for (const [name, options, pathPrefix] of CASES) {
  for (const isStreamed of [false, true]) {
    test(`${name}: ${isStreamed ? 'streamed, prefixed route' : 'not streamed, unprefixed route'}`, async () => {
      await using provider = await startMockGemini(script);
      await using proxy = await startProxyFor(provider);
      const client = new GoogleGenAI({
        ...options,
        httpOptions: { baseUrl: proxy.url + (isStreamed ? `/${name}` : '') },
      });
      assert.ok((await client.models.countTokens({ model, contents: TASK })).totalTokens > 0);
      await runConversation(proxy, { provider: name, model }, createChatSender(client, isStreamed));
      const action = isStreamed ? 'streamGenerateContent?alt=sse' : 'generateContent';
      assert.equal(provider.requests.at(-1).url, `${pathPrefix}/models/${model}:${action}`);
    });
  }
}
