// History content other than tool results is never modified and does not prevent compression of new results.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import {
  createAnthropicRequest,
  createNoisyLog,
  createToolExchange,
  findHandle,
} from '../../../test/support/conversation.ts';
import { getAnthropicToolResults } from '../../../test/support/mock-anthropic.ts';
import { formatToolMarker } from '../../policy/marker.ts';
import { readOriginal } from '../../store/originals.ts';
import { OPERATOR_OWNER } from '../../store/store.ts';
import { createAllProvidersEnv, startProxyWithEnv, startRecordingProvider } from './providers.fixture.ts';

const provider = await startRecordingProvider();
const proxy = await startProxyWithEnv(createAllProvidersEnv(provider));
after(() => Promise.all([proxy.close(), provider.close()]));

async function sendHistory(messages) {
  await proxy.send('/v1/messages', createAnthropicRequest(messages));
  const request = JSON.parse(provider.requests.at(-1).body);
  return { messages: request.messages.slice(1), results: [...getAnthropicToolResults(request).values()] };
}

test('thinking, server tool blocks and a log in call arguments are forwarded unmodified', async () => {
  const [assistantMessage, result] = createToolExchange(createNoisyLog(1), {
    input: { command: './run', stdin: createNoisyLog(2) },
  });
  assistantMessage.content.unshift(
    { type: 'thinking', thinking: createNoisyLog(3), signature: 'signed' },
    { type: 'redacted_thinking', data: 'sealed' },
    { type: 'server_tool_use', id: 'srvtoolu_1', name: 'bash_code_execution', input: { command: './run' } },
    { type: 'bash_code_execution_tool_result', tool_use_id: 'srvtoolu_1', content: { stdout: createNoisyLog(4) } },
  );
  const { messages, results } = await sendHistory([assistantMessage, result]);
  assert.deepEqual(messages[0], assistantMessage);
  assert.ok(findHandle(results[0]));
});

test('a system message in the middle of a history does not invalidate earlier replacements', async () => {
  const first = createToolExchange(createNoisyLog(5));
  const before = await sendHistory(first);
  const { results } = await sendHistory([
    ...first,
    { role: 'system', content: 'Be brief.' },
    ...createToolExchange(createNoisyLog(6)),
  ]);
  assert.equal(results[0], before.results[0]);
  assert.ok(results.every(findHandle));
});

test('a result that contains a marker is not compressed again, and its handle resolves to no original', async () => {
  const fakeHandle = 'ccr_0123456789abcd';
  const output = `${createNoisyLog(7)}\n${formatToolMarker(fakeHandle)}\n${createNoisyLog(8)}`;
  assert.deepEqual((await sendHistory(createToolExchange(output))).results, [output]);
  assert.equal(await readOriginal(proxy.services.store, OPERATOR_OWNER, fakeHandle), undefined);
});
