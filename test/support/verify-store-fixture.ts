// Each fixture is a store written by a release, with the conversations that were active in it. They must continue
// unchanged.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createChat } from '../../src/middleware/client/conversation.fixture.ts';
import { createMiddlewareRuntime } from '../../src/middleware/index.ts';
import { countThinking, isStub, serializeMessages } from '../../src/server/providers/checkpoints.fixture.ts';
import { verifyEncryptionKey } from '../../src/store/encryption/verify-key.ts';
import { readOriginal } from '../../src/store/originals.ts';
import { readStoredBytes } from '../../src/store/quota.ts';
import { readRequests } from '../../src/store/requests.ts';
import { findHandle } from './conversation.ts';
import { createProtocolClient, createTestSegment, findScopedHandle } from './middleware-protocol.ts';
import { getAnthropicToolResults, startMockAnthropic } from './mock-anthropic.ts';
import { startTestProxy } from './test-proxy.ts';

export const FIXTURE_DIRECTORY = join(import.meta.dirname, '../fixtures');

/** Checks the store that `storeEnv` selects against the conversations in the fixture file `manifestName`. */
export async function verifyStoreFixture(t, manifestName, storeEnv) {
  const {
    at,
    key,
    requests,
    proxy: sent,
    checkpoint,
    pruned,
    adapter,
    protocol,
  } = JSON.parse(readFileSync(join(FIXTURE_DIRECTORY, manifestName)));
  t.mock.timers.enable({ apis: ['Date'], now: at + 60_000 });
  await using provider = await startMockAnthropic();
  const env = { ...storeEnv, CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY: key, CAVEMAN_MIDDLEWARE_DEADLINE_MS: '60000' };
  await using proxy = await startTestProxy(provider, env);
  const { store } = proxy.services;
  assert.equal((await Array.fromAsync(readRequests(store))).length, requests);

  await verifyEncryptionKey(store);
  const [{ bytes }] = await store.sql.query(
    'SELECT (SELECT sum(bytes) FROM originals) + (SELECT sum(length(form)) FROM decisions) AS bytes',
  );
  assert.equal(await readStoredBytes(store.sql.query), bytes);

  const resultsWithHandles = [...getAnthropicToolResults(sent.forwarded)].filter(([, text]) => findHandle(text));
  assert.equal(resultsWithHandles.length, 2);
  for (const [id, text] of resultsWithHandles)
    assert.equal(await readOriginal(store, '', findHandle(text)), getAnthropicToolResults(sent.request).get(id));
  await proxy.post(sent.request);
  assert.deepEqual(provider.requests[0].json, sent.forwarded);

  // Format 1 has neither checkpoints nor tombstones.
  if (checkpoint) {
    const originals = getAnthropicToolResults(checkpoint.request);
    const stubs = [...getAnthropicToolResults(checkpoint)].filter(([, text]) => isStub(text));
    assert.equal(stubs.length, 2);
    for (const [id, text] of stubs) assert.equal(await readOriginal(store, '', findHandle(text)), originals.get(id));
    await proxy.post(checkpoint.request);
    assert.equal(serializeMessages(provider.requests.at(-1).json.messages), serializeMessages(checkpoint.messages));

    await proxy.post(pruned.request);
    const repaired = provider.requests.at(-1).json;
    assert.deepEqual(getAnthropicToolResults(repaired), getAnthropicToolResults(pruned.request));
    assert.deepEqual([pruned.request, repaired].map(countThinking), [4, 0]);
  }

  const runtime = createMiddlewareRuntime({ endpoint: proxy.url });
  assert.deepEqual(await createChat(runtime, adapter).sendHistory(), adapter.seen);
  await runtime.close();

  const { call, optimize } = await createProtocolClient(proxy.url);
  const { scope, original, text } = protocol;
  assert.equal((await call('retrieve', { scope, handle: findScopedHandle(text) })).body.text, original);
  assert.partialDeepStrictEqual((await optimize(scope, [createTestSegment('one', original)])).body.replacements, [
    { text, reused: true },
  ]);
}
