import assert from 'node:assert/strict';
import { test } from 'node:test';
import { forgetObservations } from './forget.ts';
import { createFailurePayload, createMemoryFixture, createSuccessPayload, readAllFiles } from './memory.fixture.ts';
import { openMemory } from './open-memory.ts';
import { getObservations, getSessionTimeline } from './store/read-observations.ts';

test('a forgotten observation is excluded from search, injection and reads, and can be saved again', async () => {
  const { saveFact, withMemory, searchIds, runHook } = await createMemoryFixture();
  const id = await saveFact('Deploys go through Spinnaker');
  assert.equal(await saveFact('Deploys go through Spinnaker'), id);
  await withMemory((memory) => forgetObservations(memory, [id]));
  assert.deepEqual(await searchIds('spinnaker'), []);
  assert.equal(await runHook('session-start'), undefined);
  assert.deepEqual(
    await withMemory((memory) => [...getObservations(memory, [id]), ...getSessionTimeline(memory, 'notes', 5)]),
    [],
  );
  assert.deepEqual([await saveFact('Deploys go through Spinnaker')], await searchIds('spinnaker'));
  await assert.rejects(
    withMemory((memory) => forgetObservations(memory, [99])),
    /no observation 99/,
  );
});

test('purge erases the text, its duplicates and the lesson that quotes it while another connection is open', async () => {
  const { runHook, addObservations, withMemory, project, settings, searchIds } = await createMemoryFixture();
  using _server = await openMemory(project, settings);
  for (const call of [
    createFailurePayload('make', 'error: zqxjkvw'),
    createFailurePayload('make', 'error: zqxjkvw'),
    createSuccessPayload('make -B'),
  ])
    await runHook('post-tool-use', call);
  const [factId] = await addObservations({ kind: 'semantic', content: 'Rebuild everything', provenance: [1] });
  for (let index = 0; index < 40; index++) await addObservations(`filler ${index}`);
  assert.deepEqual(await withMemory((memory) => forgetObservations(memory, [1])), {
    ids: [1, 2],
    citedBy: [4, factId],
  });
  assert.match(readAllFiles(settings.dataDir), /qxjkvw/);
  assert.deepEqual(await withMemory((memory) => forgetObservations(memory, [1], { purge: true })), {
    ids: [1, 2, 4],
    citedBy: [factId],
  });
  assert.doesNotMatch(readAllFiles(settings.dataDir), /qxjkvw/);
  assert.equal((await searchIds('filler')).length, 10);
});

test('purge also erases terms from an already merged FTS index', async () => {
  const { addObservations, withMemory, settings } = await createMemoryFixture();
  await addObservations('one zqxjkvw', 'two wvkjxqz', 'three');
  for (const id of [1, 2]) await withMemory((memory) => forgetObservations(memory, [id], { purge: true }));
  assert.doesNotMatch(readAllFiles(settings.dataDir), /qxjkvw|vkjxqz/);
});
