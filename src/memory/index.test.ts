import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createMemoryReader } from './index.ts';
import { createMemoryFixture, writeFile } from './memory.fixture.ts';

test('reads an existing database and creates no files when there is none', async () => {
  const { env, project, settings, addObservations } = await createMemoryFixture();
  const reader = await createMemoryReader(env);
  assert.deepEqual(
    [
      reader.listProjects(),
      await reader.listRecentObservations(project),
      await reader.searchObservations(project, 'x'),
    ],
    [[], [], []],
  );
  assert.ok(!existsSync(settings.dataDir));

  await addObservations({ content: 'one', ts: 5 }, { content: 'two', ts: 6 }, { content: 'three', ts: 7 });
  writeFile(join(settings.dataDir, 'data.db'), "another program's");
  assert.deepEqual(
    reader.listProjects().map((entry) => ({ ...entry })),
    [{ project, observations: 3, lastAt: 7 }],
  );
  assert.deepEqual(
    (await reader.listRecentObservations(project, 1, 3)).map(({ id }) => id),
    [2],
  );
  assert.equal((await reader.searchObservations(project, 'three'))[0].id, 3);
  assert.equal((await reader.getObservation(project, 1)).content, 'one');
});
