import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { forgetObservations } from './forget.ts';
import { createMemoryFixture, createSuccessPayload, readAllFiles, writeFile } from './memory.fixture.ts';

test('notes are plain files in the project, and sessions are not recorded', async () => {
  const { project, home, settings, saveFact, runHook, searchIds, withMemory } = await createMemoryFixture({
    provider: 'files',
    files: { dir: 'docs/memory' },
  });
  const notesDirectory = join(project, 'docs/memory');
  const id = await saveFact('Deploys go through Spinnaker <private>x</private>');
  const [name] = readdirSync(notesDirectory);
  assert.equal(readFileSync(join(notesDirectory, name), 'utf8'), 'Deploys go through Spinnaker\n');
  await runHook('user-prompt-submit', { prompt: 'unrecorded' });
  await runHook('post-tool-use', createSuccessPayload('unrecorded'));
  assert.doesNotMatch(readAllFiles(home), /unrecorded/);
  assert.ok(!existsSync(settings.dataDir));

  writeFile(join(project, 'CLAUDE.md'), 'Tabs, not spaces');
  assert.doesNotMatch(await runHook('session-start', {}, 'a', 'claude'), /Tabs/);
  assert.match(await runHook('session-start', {}, 'b', 'codex'), /Tabs, not spaces.*Spinnaker/s);

  await withMemory((memory) => forgetObservations(memory, [id]));
  assert.deepEqual([readdirSync(notesDirectory), await searchIds('spinnaker')], [[`${name}.forgotten`], []]);
  await withMemory((memory) => forgetObservations(memory, [id], { purge: true }));
  assert.doesNotMatch(readAllFiles(home), /spinnaker/i);
});

test('the index follows created, edited and deleted note files, and ignores symlinks', async () => {
  const { project, home, searchIds } = await createMemoryFixture({ provider: 'files' });
  const path = writeFile(join(project, '.cave/memory/Deploy.MD'), '\ufeffUse Spinnaker\r\n');
  symlinkSync(writeFile(join(home, 'diary.txt'), 'kangaroo'), join(project, '.cave/memory/link.md'));
  assert.deepEqual([await searchIds('spinnaker'), await searchIds('kangaroo')], [[1], []]);
  utimesSync(path, 1, 1);
  assert.deepEqual(await searchIds('spinnaker'), [1]);
  writeFile(path, 'Use Argo');
  assert.deepEqual([await searchIds('spinnaker'), await searchIds('argo')], [[], [2]]);
  rmSync(path);
  assert.deepEqual(await searchIds('argo'), []);
});
