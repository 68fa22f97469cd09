import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { createNoisyLog, findHandle, RETRIEVE_TOOL } from '../../../test/support/conversation.ts';
import { API_FORMAT_FIXTURES } from '../../provider-api/api-formats.fixture.ts';
import {
  createAllProvidersEnv,
  createCall,
  createTurn,
  startProxyWithEnv,
  startRecordingProvider,
  TASK,
} from './providers.fixture.ts';

const provider = await startRecordingProvider();
const proxy = await startProxyWithEnv(createAllProvidersEnv(provider));
after(() => Promise.all([proxy.close(), provider.close()]));

const MODEL = 'claude-sonnet-4-5';
const BEDROCK_PATH = `/model/us.anthropic.${MODEL}-20250929-v1%3A0`;
const cache_control = { type: 'ephemeral' };
const cachePoint = { cachePoint: { type: 'default' } };
const createToolLoop = () => [TASK, createTurn(createCall('one')), createTurn(createCall('two'), createCall('three'))];
const createClaudeRequest = (steps, overrides) => ({
  ...API_FORMAT_FIXTURES.claude.request(steps, [RETRIEVE_TOOL]),
  model: MODEL,
  ...overrides,
});
const cloneJson = (value) => JSON.parse(JSON.stringify(value));

async function getForwardedBody(path, request, options, targetProxy = proxy) {
  await targetProxy.send(path, request, options);
  return JSON.parse(provider.requests.at(-1).body);
}

test('a Claude tool loop without breakpoints gets three, on Anthropic, Bedrock and Vertex', async () => {
  const vertexPath = `/v1/projects/p/locations/global/publishers/anthropic/models/${MODEL}@20250929:streamRawPredict`;
  for (const path of ['/v1/messages', `${BEDROCK_PATH}/invoke`, vertexPath]) {
    const request = createClaudeRequest(createToolLoop(), path === '/v1/messages' ? {} : { model: undefined });
    const expected = cloneJson({ ...request, system: [{ type: 'text', text: request.system, cache_control }] });
    for (const index of [2, 4]) expected.messages[index].content.at(-1).cache_control = cache_control;
    assert.deepEqual(await getForwardedBody(path, request), expected);
  }
});

test('Converse gets cache points at the same positions', async () => {
  const request = API_FORMAT_FIXTURES.converse.request(createToolLoop(), []);
  const expected = cloneJson(request);
  for (const blocks of [expected.system, expected.messages[2].content, expected.messages[4].content]) {
    blocks.push(cachePoint);
  }
  assert.deepEqual(await getForwardedBody(`${BEDROCK_PATH}/converse`, request), expected);
});

test('a string becomes a block, blank text gets no breakpoint, and a compressed result keeps its breakpoint', async () => {
  const request = createClaudeRequest([TASK, createTurn(createCall(createNoisyLog()))], { system: ' ' });
  const { system, messages } = await getForwardedBody('/v1/messages', JSON.stringify(request, null, 1));
  assert.equal(system, ' ');
  assert.deepEqual(messages[0].content, [{ type: 'text', text: TASK.user, cache_control }]);
  assert.deepEqual(messages[2].content[0].cache_control, cache_control);
  assert.ok(findHandle(messages[2].content[0].content));
});

test('the text cache_control inside a result is not treated as a breakpoint', async () => {
  const { system } = await getForwardedBody(
    '/v1/messages',
    createClaudeRequest([TASK, createTurn(createCall('{"cache_control": 1}'))]),
  );
  assert.deepEqual(system[0].cache_control, cache_control);
});

test('ineligible requests are forwarded unmodified', async () => {
  const converse = API_FORMAT_FIXTURES.converse.request(createToolLoop(), []);
  const recordModeOptions = { base: proxy.runUrl({ id: 'r', agent: 'a', mode: 'record', upstreams: {} }) };
  await using disabledProxy = await startProxyWithEnv({
    ...createAllProvidersEnv(provider),
    CAVEMAN_CACHE_BREAKPOINTS: 'off',
  });
  const cases = {
    'automatic caching': ['/v1/messages', createClaudeRequest(createToolLoop(), { cache_control })],
    'its own on a tool': [
      '/v1/messages',
      createClaudeRequest(createToolLoop(), { tools: [{ name: 'Bash', cache_control }] }),
    ],
    'its own cache point': [`${BEDROCK_PATH}/converse`, { ...converse, system: [{ text: 'x' }, cachePoint] }],
    'no loop yet': ['/v1/messages', createClaudeRequest([TASK])],
    'another model': ['/v1/messages', createClaudeRequest(createToolLoop(), { model: 'kimi-k2' })],
    'a Claude with no cache': ['/model/anthropic.claude-3-5-sonnet-20240620-v1:0/converse', converse],
    'an unknown model': [
      '/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Aapplication-inference-profile%2Fx/converse',
      converse,
    ],
    counting: ['/v1/messages/count_tokens', createClaudeRequest(createToolLoop())],
    'record mode': ['/v1/messages', createClaudeRequest(createToolLoop()), recordModeOptions],
    'switched off': ['/v1/messages', createClaudeRequest(createToolLoop()), {}, disabledProxy],
  };
  for (const [caseName, [path, request, ...rest]] of Object.entries(cases)) {
    assert.deepEqual(await getForwardedBody(path, request, ...rest), cloneJson(request), caseName);
  }
});

/**
 * Returns one digit per request, 1 if it got breakpoints. The provider reports each turn's cache reads and 1,000 cache
 * writes.
 */
async function getBreakpointPattern(tool, turns) {
  const breakpointFlags = [];
  for (const [steps, cacheReadTokens] of turns) {
    const usage = { cache_read_input_tokens: cacheReadTokens, cache_creation_input_tokens: 1000 };
    provider.reply = { type: 'application/json', body: JSON.stringify({ usage }) };
    breakpointFlags.push(
      Number(
        Array.isArray(
          (await getForwardedBody('/v1/messages', createClaudeRequest(steps, { tools: [{ name: tool }] }))).system,
        ),
      ),
    );
  }
  return breakpointFlags.join('');
}

test('breakpoints are paused after repeated cache writes that are never read', async () => {
  const [miss, hit] = [0, 5000].map((cacheReadTokens) => [createToolLoop(), cacheReadTokens]);
  assert.equal(await getBreakpointPattern('clock', [miss, miss, hit, miss, miss, miss, miss, miss]), '11111100');
  assert.equal(await getBreakpointPattern('another', [miss]), '1');
});

test('breakpoints are paused for loops that end after one call, and resume when a loop continues', async () => {
  const singleCallTurn = [createToolLoop().slice(0, 2), 0];
  assert.equal(
    await getBreakpointPattern('lookup', [
      singleCallTurn,
      singleCallTurn,
      singleCallTurn,
      singleCallTurn,
      [createToolLoop(), 5000],
      singleCallTurn,
    ]),
    '111011',
  );
});

/** Returns `message.block` for each breakpoint that the proxy adds to `messages`. */
async function getBreakpointPositions(messages) {
  provider.reply = { type: 'application/json', body: '{}' };
  const forwarded = await getForwardedBody('/v1/messages', { model: MODEL, system: 'Be brief.', messages });
  assert.deepEqual(forwarded.system[0].cache_control, cache_control);
  return forwarded.messages.flatMap(({ content }, messageIndex) =>
    [content ?? []].flat().flatMap((block, blockIndex) => (block.cache_control ? `${messageIndex}.${blockIndex}` : [])),
  );
}

test('a trailing system message gets no breakpoint if it has clear_at or no content, and the others remain', async () => {
  const { messages } = createClaudeRequest(createToolLoop());
  const output_config = { effort: 'low' };
  for (const fields of [
    { content: 'Hurry.', clear_at: 'next_user_message' },
    { content: [{ type: 'text', text: 'Hurry.' }], clear_at: 'next_user_message' },
    { output_config },
    { content: [], output_config },
  ]) {
    const system = { role: 'system', ...fields };
    assert.deepEqual(await getBreakpointPositions([...messages, system]), ['2.0', '4.1']);
    assert.deepEqual(await getBreakpointPositions(messages.toSpliced(3, 0, system)), ['2.0', '5.1']);
  }
  assert.deepEqual(await getBreakpointPositions([...messages, { role: 'system', content: 'Hurry.' }]), ['2.0', '5.0']);
});

test('the result of a call that code execution made gets no breakpoint', async () => {
  const caller = { type: 'code_execution_20260120', tool_id: 'srvtoolu_1' };
  const { messages } = cloneJson(createClaudeRequest(createToolLoop()));
  const calls = messages[3].content.filter(({ type }) => type === 'tool_use');
  calls[1].caller = caller;
  assert.deepEqual(await getBreakpointPositions(messages), ['2.0', '4.0']);
  calls[0].caller = caller;
  assert.deepEqual(await getBreakpointPositions(messages), ['0.0', '2.0']);
});
