// Tests specific to one provider API format. Shared behavior is tested in parse-request.test.ts and the server's
// conformance suite.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { anthropic } from './anthropic.ts';
import { API_FORMAT_FIXTURES, EXPECTED_USAGE } from './api-formats.fixture.ts';
import { bedrockConverse } from './bedrock-converse.ts';
import { createEventSplitter } from './event-splitter.ts';
import { gemini } from './gemini.ts';
import { openaiChat } from './openai-chat.ts';
import { openaiResponses } from './openai-responses.ts';
import { parseRequest } from './parse-request.ts';
import { createResponseReader } from './response-reader.ts';
import { applyEdits, createResultEdits } from './splice.ts';

const parseJsonRequest = (apiFormat, request) => parseRequest(Buffer.from(JSON.stringify(request)), apiFormat);
const getEntriesByKind = (kind, { conversation }) => conversation.entries.filter((entry) => entry.kind === kind);

/** Returns each result's text with the name of its call, or with 'passthrough' if the result is opaque. */
function getResultPairs(apiFormat, request) {
  const parsed = parseJsonRequest(apiFormat, request);
  const names = new Map(getEntriesByKind('call', parsed).map(({ id, name }) => [id, name]));
  return getEntriesByKind('result', parsed).map(({ callId, text, opaque }) => [
    opaque ? 'passthrough' : names.get(callId),
    text,
  ]);
}

test('usage is parsed at any chunk size, and a corrupt response does not throw', async () => {
  const replies = Object.values(API_FORMAT_FIXTURES).flatMap(({ apiFormat, replies }) =>
    replies.map((response) => ({ apiFormat, ...response })),
  );
  function readChunkedUsage(apiFormat, type, body, chunkSize) {
    const reader = createResponseReader({ apiFormat });
    const events = createEventSplitter(type, reader.readEvent);
    for (let offset = 0; offset < body.length; offset += chunkSize)
      events.write(body.subarray(offset, offset + chunkSize));
    events.end();
    return reader.usage;
  }
  await fc.assert(
    fc.property(
      fc.constantFrom(...replies),
      fc.integer({ min: 1, max: 200 }),
      ({ apiFormat, type, body }, chunkSize) => {
        assert.deepEqual(readChunkedUsage(apiFormat, type, body, chunkSize), EXPECTED_USAGE);
        readChunkedUsage(
          apiFormat,
          type,
          body.map((byte, offset) => (offset % chunkSize === 3 ? 0 : byte)),
          chunkSize,
        );
      },
    ),
    { seed: 5, numRuns: 300 },
  );
});

test('cache write tokens are excluded from inputTokens', () => {
  const usage = { input_tokens: 100, input_tokens_details: { cached_tokens: 60, cache_write_tokens: 30 } };
  assert.partialDeepStrictEqual(openaiResponses.readUsage({ usage }), { inputTokens: 10, cacheWriteTokens: 30 });
});

test('one-hour cache writes are read from the usage', () => {
  const cache_creation = { ephemeral_5m_input_tokens: 10, ephemeral_1h_input_tokens: 20 };
  assert.equal(anthropic.readUsage({ usage: { cache_creation } }).cacheWrite1hTokens, 20);
  const cacheDetails = [
    { ttl: '5m', inputTokens: 10 },
    { ttl: '1h', inputTokens: 20 },
  ];
  assert.equal(bedrockConverse.readUsage({ usage: { cacheDetails } }).cacheWrite1hTokens, 20);
});

test('the result of a programmatic tool call passes through', () => {
  const messages = [
    { role: 'assistant', content: [{ type: 'tool_use', id: 'a', caller: { type: 'code_execution_20260120' } }] },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'a', content: 'rows' }] },
  ];
  const input = [
    { type: 'function_call', call_id: 'a', caller: { type: 'program' } },
    { type: 'function_call_output', call_id: 'a', output: 'rows' },
  ];
  assert.deepEqual(getResultPairs(anthropic, { messages }), [['passthrough', 'rows']]);
  assert.deepEqual(getResultPairs(openaiResponses, { input }), [['passthrough', 'rows']]);
});

test('the retrieve tool can be added and removed inside the history', () => {
  const name = 'caveman_retrieve';
  const changes = [
    [anthropic, { type: 'tool_addition', tool: { name } }, { type: 'tool_removal', tool: { name } }],
    [bedrockConverse, { toolAddition: { tool: { name } } }, { toolRemoval: { tool: { name } } }],
  ];
  for (const [apiFormat, addition, removal] of changes) {
    const getRetrieveState = (...blocks) =>
      parseJsonRequest(apiFormat, { messages: blocks.map((block) => ({ role: 'system', content: [block] })) })
        .conversation.retrieve;
    assert.deepEqual(
      [getRetrieveState(), getRetrieveState(addition), getRetrieveState(addition, removal)],
      ['absent', 'callable', 'blocked'],
    );
  }
});

test('requests whose results the provider may evict are detected, and so is compaction', () => {
  const evictingRequests = [
    [anthropic, { context_management: { edits: [{ type: 'clear_tool_uses_20250919' }] } }],
    [openaiChat, { transforms: ['middle-out'] }],
    [openaiResponses, { truncation: 'auto' }],
    [openaiResponses, { conversation: { id: 'conv_1' } }],
    [openaiResponses, { previous_response_id: 'resp_never_seen' }],
  ];
  for (const [apiFormat, request] of evictingRequests)
    assert.equal(parseJsonRequest(apiFormat, request).conversation.forgetful, true);
  assert.equal(
    getEntriesByKind('horizon', parseJsonRequest(openaiResponses, { input: [{ type: 'compaction' }] })).length,
    1,
  );
});

test('Responses: configuration_update adds, removes and replaces the retrieve tool', () => {
  const tool = { type: 'function', name: 'caveman_retrieve' };
  const reference = { type: 'namespace', name: 'recovery' };
  const namespace = { ...reference, tools: [tool] };
  const cases = [
    [[], [{ add: [{ definition: tool }] }], 'callable'],
    [[], [{ replace: [] }], 'absent'],
    [[tool], [undefined, { remove: [{ type: 'function', name: 'other' }, reference] }], 'callable'],
    [[tool], [{ remove: [tool] }], 'blocked'],
    [[tool], [{ replace: [] }], 'blocked'],
    [[tool], [{ replace: [{ reference: tool }] }], 'callable'],
    [[namespace], [{ remove: [reference] }], 'blocked'],
    [[namespace], [{ remove: [reference] }, { add: [{ reference }] }], 'callable'],
    [[], [{ add: [{ definition: namespace }] }, { remove: [reference] }], 'blocked'],
  ];
  for (const [tools, updates, expected] of cases) {
    const input = updates.map((update) => ({ type: 'configuration_update', tools: update }));
    const { retrieve, opaque } = parseJsonRequest(openaiResponses, { tools, input }).conversation;
    assert.deepEqual([retrieve, opaque], [expected, false], JSON.stringify([tools, updates]));
  }
});

test('Anthropic: a result with status "failed" is an error, and only a successful compaction is a boundary', () => {
  const parseBlocks = (kind, role, content) =>
    getEntriesByKind(kind, parseJsonRequest(anthropic, { messages: [{ role, content }] }));
  const results = ['failed', 'completed', 'running'].map((status) => ({ type: 'tool_result', content: 'x', status }));
  assert.deepEqual(
    parseBlocks('result', 'user', results).map(({ isError }) => isError),
    [true, false, false],
  );
  const compactions = ['One', null, 'Two'].map((content) => ({ type: 'compaction', content }));
  const boundaryIds = parseBlocks('horizon', 'assistant', compactions).map(({ id }) => id);
  assert.deepEqual(boundaryIds, ['7ym8b3', '92gzwp'], 'stored decisions contain these ids');
});

test('Chat: text parts, custom tools and legacy function calls', () => {
  const messages = [
    { role: 'assistant', tool_calls: [{ id: 'a', type: 'custom', custom: { name: 'exec', input: 'ls' } }] },
    { role: 'tool', tool_call_id: 'a', content: ['one', 'two'].map((text) => ({ type: 'text', text })) },
    { role: 'assistant', function_call: { name: 'old', arguments: '{not json' } },
    { role: 'function', name: 'old', content: 'three' },
  ];
  assert.deepEqual(getResultPairs(openaiChat, { messages }), [
    ['exec', 'one'],
    ['exec', 'two'],
    ['old', 'three'],
  ]);
});

test('Responses: shell calls, an out-of-order result, and a call given as an item reference', () => {
  const input = [
    { type: 'function_call', call_id: 'late', name: 'slow', arguments: '{}' },
    { type: 'shell_call', call_id: 'a', action: { commands: ['make'] } },
    { type: 'shell_call_output', call_id: 'a', output: [{ stdout: 'out', stderr: 'err' }] },
    { type: 'local_shell_call', call_id: 'b', action: { command: ['cat', 'a.py'] } },
    { type: 'local_shell_call_output', id: 'b', output: 'source' },
    { type: 'item_reference', id: 'fc_1' },
    { type: 'function_call_output', call_id: 'c', output: 'unknown' },
    { type: 'function_call_output', call_id: 'late', output: 'done' },
  ];
  assert.deepEqual(getResultPairs(openaiResponses, { input }), [
    ['shell', 'out'],
    ['shell', 'err'],
    ['shell', 'source'],
    ['passthrough', 'unknown'],
    ['slow', 'done'],
  ]);
  assert.deepEqual(getEntriesByKind('call', parseJsonRequest(openaiResponses, { input }))[2].input, {
    command: 'cat a.py',
  });
});

test('Gemini: snake case, out-of-order results, nested text, and ids on one side only', () => {
  const longText = 'x'.repeat(300);
  const mcpResult = { content: [{ type: 'text', text: longText }, { data: longText }] };
  const contents = [
    { role: 'model', parts: ['a', 'b', 'c'].map((name) => ({ function_call: { name } })) },
    {
      role: 'user',
      parts: [
        { function_response: { name: 'b', response: mcpResult } },
        { functionResponse: { name: 'c', response: { rows: [1, 2] } } },
        { functionResponse: { name: 'a', id: 'a-1', response: { result: 'first' } } },
        { functionResponse: { name: 'd', response: { result: 'stray' } } },
      ],
    },
  ];
  assert.deepEqual(getResultPairs(gemini, { generateContentRequest: { contents } }), [
    ['b', longText],
    ['a', 'first'],
    ['passthrough', 'stray'],
  ]);
  const tools = [{ function_declarations: [{ name: 'caveman_retrieve' }] }];
  const toolsDisabled = { tools, tool_config: { function_calling_config: { mode: 'none' } } };
  assert.deepEqual(
    [{ tools }, toolsDisabled].map((request) => parseJsonRequest(gemini, request).conversation.retrieve),
    ['callable', 'blocked'],
  );
});

test('images are inserted after the text, whether the result was a string or a block', () => {
  const steps = [{ calls: [{ id: 'a', name: 'run', input: {}, output: 'page' }] }];
  for (const { apiFormat, request } of [
    API_FORMAT_FIXTURES.claude,
    API_FORMAT_FIXTURES.responses,
    API_FORMAT_FIXTURES.codex,
    API_FORMAT_FIXTURES.converse,
  ]) {
    const parsed = parseJsonRequest(apiFormat, request(steps, []));
    const decisions = new Map([
      [getEntriesByKind('result', parsed)[0], { replacement: { text: 'see', images: ['cG5n'] } }],
    ]);
    const blocks = JSON.stringify([apiFormat.blockBuilders.text('see'), apiFormat.blockBuilders.image('cG5n')]);
    assert.ok(applyEdits(parsed.body, createResultEdits(parsed, decisions)).includes(blocks), apiFormat.name);
  }
});

test("Responses: a response's calls are cached from its events, under its id and its conversation id", () => {
  const reader = createResponseReader(parseJsonRequest(openaiResponses, { conversation: 'conv_held', input: 'Go.' }));
  const item = { type: 'function_call', call_id: 'a', name: 'run' };
  reader.readEvent(JSON.stringify({ type: 'response.output_item.done', item }));
  const response = { id: 'resp_held', conversation: { id: 'conv_held' } };
  reader.readEvent(JSON.stringify({ type: 'response.completed', response }));
  const input = [{ type: 'function_call_output', call_id: 'a', output: 'done' }];
  for (const link of [{ previous_response_id: 'resp_held' }, { conversation: 'conv_held' }]) {
    assert.deepEqual(getResultPairs(openaiResponses, { ...link, input }), [['run', 'done']]);
  }
});

test('Anthropic: a thread inherits its tools, client breakpoints and context editing', () => {
  const edits = [{ type: 'clear_tool_uses_20250919' }];
  const tools = [{ name: 'caveman_retrieve', cache_control: { type: 'ephemeral' } }];
  const firstRequest = parseJsonRequest(anthropic, {
    thread: { type: 'create' },
    tools,
    context_management: { edits },
    messages: [],
  });
  createResponseReader(firstRequest).readEvent(
    JSON.stringify({ type: 'message', id: 'msg_held', role: 'assistant', content: 'Hello.' }),
  );
  const nextRequest = parseJsonRequest(anthropic, {
    thread: { type: 'continue', previous_message_id: 'msg_held' },
    messages: [],
  });
  assert.partialDeepStrictEqual(nextRequest, {
    hasClientBreakpoints: true,
    conversation: { retrieve: 'callable', forgetful: true },
  });
});
