import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { forgetObservations } from '../forget.ts';
import { createMemoryFixture } from '../memory.fixture.ts';
import { searchObservations } from '../search/search.ts';
import { computeVectors, countPendingVectors } from './compute-vectors.ts';
import { DIMENSIONS } from './vector.ts';
import { createVectorIndex } from './vector-index.ts';

/** Stub embedder: returns a deterministic pseudo-random unit vector for `text`. */
async function embedWithHash(text) {
  const values = Float32Array.from(
    createHash('shake256', { outputLength: DIMENSIONS }).update(text).digest(),
    (byte) => byte - 127.5,
  );
  const norm = Math.hypot(...values);
  return values.map((value) => value / norm);
}

test('finds the nearest vector, loads new vectors, and excludes forgotten observations', async () => {
  const { addObservations, withMemory } = await createMemoryFixture();
  await addObservations(
    ...Array.from({ length: 1000 }, (_, index) => ({ session_id: `s${index}`, content: `text ${index + 1}` })),
  );
  await withMemory(async (memory) => {
    const createScorer = createVectorIndex(memory);
    const findNearestId = async (text) =>
      searchObservations(memory, 'unrelated', {
        limit: 1,
        semanticScorer: createScorer(await embedWithHash(text), 0.5),
      })[0]?.id;
    await computeVectors(memory, embedWithHash, 900);
    assert.equal(await findNearestId('text 17'), 17);
    assert.notEqual(await findNearestId('text 950'), 950);
    assert.equal(
      searchObservations(memory, '950', {
        limit: 1,
        semanticScorer: createScorer(await embedWithHash('text 17'), 0.5),
      })[0].id,
      950,
    );
    assert.equal(await computeVectors(memory, embedWithHash, 900), 100);
    assert.equal(await findNearestId('text 950'), 950);
    forgetObservations(memory, [950]);
    assert.notEqual(await findNearestId('text 950'), 950);
    assert.equal(countPendingVectors(memory), 0);
  });
});

test('duplicate content is embedded once', async (t) => {
  const { addObservations, withMemory } = await createMemoryFixture();
  await addObservations('same', 'same');
  const embedSpy = t.mock.fn(embedWithHash);
  await withMemory(async (memory) => {
    while (await computeVectors(memory, embedSpy, 1));
    assert.equal(countPendingVectors(memory), 0);
  });
  assert.equal(embedSpy.mock.callCount(), 1);
});
