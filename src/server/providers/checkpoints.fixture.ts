// A Claude Code-like client and a provider that enforces Claude's history rules, with proxies between them that share
// one store and can be restarted or cut off from it.
import assert from 'node:assert/strict';
import { mock } from 'node:test';
import {
  addLineNumbers,
  createAnthropicRequest,
  createCallId,
  createSourceFile,
} from '../../../test/support/conversation.ts';
import { getAnthropicToolResults, startMockAnthropic } from '../../../test/support/mock-anthropic.ts';
import { createTempDirectory } from '../../../test/support/temp-directory.ts';
import { createAllProvidersEnv, startProxyWithEnv } from './providers.fixture.ts';

export const TWO_HOURS_MS = 7_200_000;
export const isStub = (text) => /^\[caveman: .*removed for age/.test(text);
export const countThinking = ({ messages }) =>
  messages.flatMap(({ content }) => content).filter(({ type }) => type === 'thinking').length;
export const countStubs = (request) => [...getAnthropicToolResults(request).values()].filter(isStub).length;
export const serializeMessages = (messages) =>
  JSON.stringify(messages, (key, value) => (key === 'cache_control' ? undefined : value));

let fileCount = 0;
export function createFileRead(functionCount = 40) {
  const name = `module${fileCount++}x`;
  const output = addLineNumbers(createSourceFile(name, functionCount));
  return { name: 'Read', input: { file_path: `/app/${name}.ts` }, output };
}
export const createFileReads = (count) => Array.from({ length: count }, () => createFileRead());

export function buildRequest(messages, fields) {
  const cache_control = { type: 'ephemeral', ttl: '1h' };
  const { role, content } = messages.at(-1);
  const lastMessage = { role, content: content.with(-1, { ...content.at(-1), cache_control }) };
  const system = ['You are a coding agent.', 'Be brief.'].map((text) => ({ type: 'text', text, cache_control }));
  const request = createAnthropicRequest([], { model: 'claude-opus-5-6', system, ...fields });
  return { ...request, messages: messages.with(-1, lastMessage) };
}

export const appendUserText = (messages, text = `Task ${crypto.randomUUID()}`) => [
  ...messages,
  { role: 'user', content: [{ type: 'text', text }] },
];

/** Mocks `Date` until it is disposed of. */
export async function startCheckpointRig(env = {}, { thinkingTokens = 100 } = {}) {
  mock.timers.enable({ apis: ['Date'], now: Date.now() });
  const provider = await startMockAnthropic(
    ({ metadata }) =>
      metadata?.calls?.length ? metadata.calls : [{ type: 'text', text: `Done ${crypto.randomUUID()}` }],
    { thinkingTokens },
  );
  const proxies = new Set();
  const rig = {
    provider,
    home: createTempDirectory(),
    startProxy,
    restartProxy,
    send,
    runTurn,
    advanceClock: (ms) => mock.timers.tick(ms),
  };

  async function startProxy(extraEnv) {
    const proxy = await startProxyWithEnv({
      ...createAllProvidersEnv(provider),
      CAVEMAN_HOME: rig.home,
      ...env,
      ...extraEnv,
    });
    const { sql } = proxy.services.store;
    for (const method of ['query', 'transaction']) {
      const originalMethod = sql[method];
      sql[method] = (...args) =>
        proxy.isStoreDown
          ? Promise.reject(Object.assign(new Error('locked'), { code: 'ERR_SQLITE_ERROR', errcode: 5 }))
          : originalMethod(...args);
    }
    proxies.add(proxy);
    return proxy;
  }

  /** `whileStopped` runs between the two proxies. */
  async function restartProxy(extraEnv, whileStopped) {
    proxies.delete(rig.proxy);
    await rig.proxy.close();
    await whileStopped?.();
    rig.proxy = await startProxy(extraEnv);
  }

  /** Sends `messages`, and has the model reply with `calls`. `attempts` are the requests that the provider received. */
  async function send(
    messages,
    { proxy = rig.proxy, calls = [], path = '/v1/messages', headers = rig.headers, ...fields } = {},
  ) {
    const metadata = {
      id: crypto.randomUUID(),
      calls: calls.map(({ name, input }) => ({ type: 'tool_use', id: createCallId(), name, input })),
    };
    const { status, bytes, record } = await proxy.send(path, buildRequest(messages, { ...fields, metadata }), {
      headers,
    });
    const attempts = provider.requests.map(({ json }) => json).filter((json) => json.metadata.id === metadata.id);
    const reply = JSON.parse(bytes);
    const results = metadata.calls.map(({ id }, index) => ({
      type: 'tool_result',
      tool_use_id: id,
      content: calls[index].output,
      ...calls[index].fields,
    }));
    const history = [...messages, { role: 'assistant', content: reply.content }];
    if (results.length > 0) history.push({ role: 'user', content: results });
    return { status, reply, record, attempts, forwarded: attempts.at(-1), history };
  }

  /** Runs one tool loop after a user message, with `batchSize` of `calls` in each step. Resolves to its last response. */
  async function runTurn(messages, calls, { batchSize = 4, ...options } = {}) {
    let history = appendUserText(messages);
    for (let start = 0; ; start += batchSize) {
      const response = await send(history, { ...options, calls: calls.slice(start, start + batchSize) });
      assert.equal(response.status, 200, JSON.stringify(response.reply));
      if (start >= calls.length) return response;
      history = response.history;
    }
  }

  rig.proxy = await startProxy();
  return Object.assign(rig, {
    async [Symbol.asyncDispose]() {
      for (const proxy of proxies) proxy.isStoreDown = false;
      await Promise.all([...proxies, provider].map((server) => server.close()));
      mock.timers.reset();
    },
  });
}

/** Resolves to a history of 24 reads and a new user message, whose cache has expired. */
export async function createExpiredHistory(rig, calls = createFileReads(24)) {
  const { history } = await rig.runTurn([], calls);
  rig.advanceClock(TWO_HOURS_MS);
  return appendUserText(history);
}
