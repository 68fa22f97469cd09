import assert from 'node:assert/strict';
import { test } from 'node:test';
import { PNG } from 'pngjs';
import { generateReport } from '../../../src/pixel/sample-text.fixture.ts';
import { createAnthropicRequest, createToolExchange, findHandle } from '../../support/conversation.ts';
import { startMockAnthropic } from '../../support/mock-anthropic.ts';
import { createCleanEnv, runBin } from '../../support/run-bin.ts';
import { startTestProxy } from '../../support/test-proxy.ts';

const PIXEL_ENV = { CAVEMAN_MODE: 'pixel', CAVE_PIXEL_MODELS: 'gpt-5.4, Claude-Sonnet-*' };

const findImages = (messages) =>
  messages
    .flatMap(({ content }) => content)
    .flatMap((block) => block.content ?? [])
    .filter((block) => block.type === 'image');

/** Sends `request` through a new proxy and returns the messages that the provider received. */
async function sendThroughNewProxy(request, env = PIXEL_ENV) {
  await using provider = await startMockAnthropic();
  await using proxy = await startTestProxy(provider, env);
  assert.equal((await proxy.post(request)).status, 200);
  return { messages: provider.requests.at(-1).json.messages, home: proxy.home };
}

test('a large result is sent as images, is replayed byte for byte after a restart in another mode, and can be retrieved', async () => {
  const output = generateReport(150);
  const turn = createToolExchange(output);
  const first = await sendThroughNewProxy(createAnthropicRequest(turn));
  const [text, image] = first.messages.at(-1).content[0].content;
  assert.equal(image.source.media_type, 'image/png');
  assert.ok(PNG.sync.read(Buffer.from(image.source.data, 'base64')).width <= 1092);

  const env = { CAVEMAN_HOME: first.home };
  const later = await sendThroughNewProxy(
    createAnthropicRequest([...turn, ...createToolExchange(generateReport(150, 1))]),
    env,
  );
  assert.deepEqual(later.messages[2].content[0].content, [text, image]);
  assert.equal(findImages(later.messages).length, 1);
  const { stdout } = await runBin('caveman', ['retrieve', findHandle(text.text)], {
    env: createCleanEnv(first.home, env),
  });
  assert.equal(stdout, output);
});

test('ineligible requests and results produce no images', async () => {
  const output = generateReport(150);
  const added = output.replace(/^/gm, '+');
  const cases = {
    'another mode': [createToolExchange(output), {}, { ...PIXEL_ENV, CAVEMAN_MODE: 'compress' }],
    'no model listed': [createToolExchange(output), {}, { CAVEMAN_MODE: 'pixel' }],
    'another model': [createToolExchange(output), { model: 'claude-haiku-4-5' }],
    'no retrieve tool': [createToolExchange(output), { tools: ['Bash'] }],
    'original exceeds the storage quota': [
      createToolExchange(output),
      {},
      { ...PIXEL_ENV, CAVEMAN_CCR_MAX_BYTES: '10' },
    ],
    'an error': [createToolExchange(output, { is_error: true })],
    'a file read': [createToolExchange(output, { name: 'Read', input: { file_path: '/notes.txt' } })],
    'a diff': [createToolExchange(`--- a/notes.txt\n+++ b/notes.txt\n@@ -0,0 +1,150 @@\n${added}`)],
  };
  for (const [name, [messages, extra, env]] of Object.entries(cases)) {
    assert.deepEqual(
      findImages((await sendThroughNewProxy(createAnthropicRequest(messages, extra), env)).messages),
      [],
      name,
    );
  }
});

test("a long conversation stays well below the provider's limit on images", async () => {
  await using provider = await startMockAnthropic();
  await using proxy = await startTestProxy(provider, PIXEL_ENV);
  const history = [];
  for (let turn = 0; turn < 16; turn++) {
    history.push(...createToolExchange(generateReport(150, turn)));
    assert.equal((await proxy.post(createAnthropicRequest(history))).status, 200);
  }
  assert.equal(findImages(provider.requests.at(-1).json.messages).length, 12);
});
