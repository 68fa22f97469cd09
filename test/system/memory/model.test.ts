// Semantic search with the real embedding model, as downloaded by .ci/install/memory.sh.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { connectMemoryClient, createMemoryFixture } from '../../../src/memory/memory.fixture.ts';
import { countPendingVectors } from '../../../src/memory/vectors/compute-vectors.ts';
import { createEmbedder } from '../../../src/memory/vectors/create-embedder.ts';
import { MODEL_ID } from '../../../src/memory/vectors/model-files.ts';
import { startServer } from '../../support/start-server.ts';

const MODELS_DIRECTORY = join(import.meta.dirname, '../../../.cache/models');
const FACTS = [
  'Invoices are rendered as PDF by a nightly job',
  'Users sign in with their company SSO',
  'Images are resized at the CDN edge',
];

test('reindex downloads the model once and enables semantic search', async () => {
  let fetchCount = 0;
  await using hub = await startServer(({ url }, response) => {
    fetchCount++;
    response.end(readFileSync(join(MODELS_DIRECTORY, url.replace('/resolve/main', ''))));
  });
  const { saveFact, runCavemem } = await createMemoryFixture(undefined, { HF_ENDPOINT: hub.url });
  const runJsonCommand = async (...args) => JSON.parse((await runCavemem([...args, '--json'])).stdout);
  for (const fact of FACTS) await saveFact(fact);
  assert.deepEqual(
    [(await runJsonCommand('status')).search, await runJsonCommand('search', 'login authentication')],
    ['lexical', []],
  );

  assert.deepEqual(
    [(await runJsonCommand('reindex')).computed, (await runJsonCommand('reindex')).computed, fetchCount],
    [3, 0, 3],
  );
  assert.equal((await runJsonCommand('status')).search, 'hybrid');
  assert.equal((await runJsonCommand('search', 'login authentication'))[0].snippet, FACTS[1]);
});

test('hooks compute no vectors, and the MCP server computes them in the background', async () => {
  const tempMemory = await createMemoryFixture(undefined, { CAVEMEM_MODEL_DIR: MODELS_DIRECTORY });
  const countPending = () => tempMemory.withMemory(countPendingVectors);
  for (const [session_id, prompt] of [...FACTS, `${'very long '.repeat(5000)}`, '😀'].entries()) {
    await tempMemory.runCavemem(['hook', 'run', 'user-prompt-submit'], {
      input: JSON.stringify({ session_id, prompt }),
    });
  }
  assert.equal(await countPending(), 5);
  await using server = await connectMemoryClient(tempMemory);
  while ((await countPending()) > 0) await setTimeout(100);
  assert.equal((await server.callTool('search', { query: 'billing documents' }))[0].snippet, FACTS[0]);

  const id = await tempMemory.saveFact('Cats are not allowed in the office');
  assert.equal((await server.callTool('search', { query: 'pet policy' }))[0].id, id);
});

test('an idle model is unloaded, and is reloaded for the next text', async () => {
  const embed = createEmbedder(join(MODELS_DIRECTORY, MODEL_ID), 1);
  const [[thread], before] = await Promise.all([once(process, 'worker'), embed('hello')]);
  thread.ref();
  await once(thread, 'exit');
  assert.deepEqual(await embed('hello'), before);
});
