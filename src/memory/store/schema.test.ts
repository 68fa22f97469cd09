import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Database } from '../../util/sqlite-database.ts';
import { createMemoryFixture, writeFile } from '../memory.fixture.ts';
import { openMemory } from '../open-memory.ts';
import { saveNote } from '../save-note.ts';
import { searchObservations } from '../search/search.ts';
import { computeVectors, countPendingVectors } from '../vectors/compute-vectors.ts';
import { DIMENSIONS } from '../vectors/vector.ts';
import { getStorePath } from './open-store.ts';
import { selectObservations } from './read-observations.ts';

test('a format-1 database is found by its file name, and supports search and inserts', async () => {
  const { settings } = await createMemoryFixture();
  writeFile(
    join(settings.dataDir, 'memory-shop-fhmkzusg4g.db'),
    readFileSync(join(import.meta.dirname, 'fixtures/format-1.db')),
  );
  using memory = await openMemory('/srv/shop', settings);
  const findTopHit = (query) => searchObservations(memory, query, { limit: 1 })[0];
  assert.deepEqual(findTopHit('libfoo fix').provenance, [1, 2, 3, 4]);
  assert.deepEqual([findTopHit('数据库').id, findTopHit('spinnaker')], [6, undefined]);
  assert.equal(selectObservations(memory, 'id = 7')[0].retired, 'forgotten');
  assert.equal(countPendingVectors(memory), 0);
  assert.equal((await saveNote(memory, '数据库在 6543 端口')).id, 6);
  assert.equal((await saveNote(memory, 'Something new')).id, 8);
});

test('a format-2 database is found through its project record, with its branches, offsets and stale vectors', async () => {
  const { settings } = await createMemoryFixture();
  writeFile(join(settings.dataDir, 'memory-old-1.db'), readFileSync(join(import.meta.dirname, 'fixtures/format-2.db')));
  writeFile(
    join(settings.dataDir, 'project-1.json'),
    '{"root":"/srv/shop","formerRoots":["/srv/old"],"file":"memory-old-1.db","rootCommits":[]}',
  );
  using memory = await openMemory('/srv/shop', settings);
  const findTopHit = (query) => searchObservations(memory, query, { limit: 1 })[0];
  assert.deepEqual([findTopHit('floats').kind, findTopHit('staging port').id], ['explanation', 6]);
  assert.equal(findTopHit('webhook').branch, 'refunds');
  assert.equal(memory.queryValue("SELECT transcript_offset FROM sessions WHERE id = 's'"), 1234);
  assert.equal(countPendingVectors(memory), 1);
  assert.equal(await computeVectors(memory, async () => new Float32Array(DIMENSIONS), 10), 1);
  assert.equal(countPendingVectors(memory), 0);
});

test('a database with a newer format version is rejected', async () => {
  const { project, settings, saveFact } = await createMemoryFixture();
  await saveFact('x');
  using database = new Database(getStorePath(project, settings));
  database.exec('PRAGMA user_version = 99');
  await assert.rejects(saveFact('y'), /newer caveman-ts/);
});
