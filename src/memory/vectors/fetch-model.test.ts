import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startServer } from '../../../test/support/start-server.ts';
import { createMemoryFixture } from '../memory.fixture.ts';
import { fetchModel } from './fetch-model.ts';
import { findModelDirectory } from './model-files.ts';

test('an interrupted download leaves no usable model, and a retry fetches only the missing files', async () => {
  const requestedUrls = [];
  await using hub = await startServer(({ url }, response) => {
    requestedUrls.push(url);
    if (requestedUrls.length === 3)
      response.writeHead(200, { 'content-length': 100 }).write('part', () => response.destroy());
    else response.writeHead(200, { 'content-length': 2 }).end('{}');
  });
  const { settings, saveFact, runCavemem } = await createMemoryFixture(undefined, { HF_ENDPOINT: hub.url });
  await assert.rejects(
    fetchModel(settings, () => {}),
    /Could not fetch .*model_quantized.onnx.*HF_ENDPOINT/,
  );
  assert.equal(findModelDirectory(settings), undefined);

  const progress = [];
  assert.equal(await fetchModel(settings, (...update) => progress.push(update)), findModelDirectory(settings));
  assert.deepEqual(requestedUrls.slice(3), ['/Xenova/all-MiniLM-L6-v2/resolve/main/onnx/model_quantized.onnx']);
  assert.deepEqual(progress, [[2, 2]]);

  await saveFact('Deploys go through Spinnaker');
  const { stdout, stderr } = await runCavemem(['search', 'spinnaker']);
  assert.match(stdout, /Spinnaker/, 'search falls back to lexical matching when the model fails to load');
  assert.match(stderr, /Failed to load.*cavemem reindex/s);
});
