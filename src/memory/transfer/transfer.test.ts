import assert from 'node:assert/strict';
import { copyFileSync, readdirSync, readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { createTempDirectory } from '../../../test/support/temp-directory.ts';
import { getClaudeMemoryDirectory } from '../claude-memory-directory.ts';
import { forgetObservations } from '../forget.ts';
import { createFailurePayload, createMemoryFixture, createSuccessPayload, writeFile } from '../memory.fixture.ts';
import { exportJson, exportMarkdown } from './export-formats.ts';
import { importFile } from './import-file.ts';
import { readImportFile } from './read-import-file.ts';
import { syncClaudeNotes } from './sync-from-claude.ts';

const FORMATS = [(memory) => exportJson('p', memory), exportMarkdown];
const writeExportFile = ({ withMemory, home }, format) =>
  withMemory((memory) => writeFile(join(home, 'export'), [...format(memory)].join('')));
const formatJsonLine = (content, fields = {}) =>
  JSON.stringify({ session_id: 'a', ts: 1_700_000_000_000, kind: 'user_prompt', content, ...fields });

test('import remaps conflicting ids and is idempotent', async () => {
  const source = await createMemoryFixture();
  const failure = createFailurePayload('make', 'error: the linker cannot find libfoo anywhere');
  for (const call of [failure, failure, createSuccessPayload('make -B')]) await source.runHook('post-tool-use', call);
  await source.withMemory(async (memory) => forgetObservations(memory, [await source.saveFact('forgotten')]));
  for (const format of FORMATS) {
    const path = await writeExportFile(source, format);
    const target = await createMemoryFixture();
    await target.saveFact('here first');
    assert.deepEqual(await importFile(path, target), [{ project: target.project, added: 4, known: 0, skipped: 0 }]);
    assert.deepEqual((await target.listObservations()).at(-1).provenance, [2, 3, 4]);
    assert.match(await target.runHook('post-tool-use', failure, 'later'), /make -B/);
    await target.withMemory((memory) => forgetObservations(memory, [4]));
    for (const memory of [target, source]) assert.equal((await importFile(path, memory))[0].added, 0);
  }
});

test('arbitrary text round-trips through both export formats', async () => {
  const textFragment = fc.constantFrom(
    '```',
    '````text\n',
    '\n',
    '<!-- {} -->',
    '-->',
    '## #1',
    '😀',
    '\u2028',
    ' ',
    'x',
    '"',
    '\\',
  );
  const texts = await fc.sample(fc.string({ unit: textFragment, minLength: 1 }), { seed: 6, numRuns: 200 });
  const source = await createMemoryFixture();
  await source.addObservations(
    ...texts.map((content) => ({ content, session_id: content.slice(0, 20).toWellFormed() })),
  );
  for (const format of FORMATS)
    assert.deepEqual(
      readImportFile(await writeExportFile(source, format)).map(({ content }) => content),
      texts,
    );
});

test('JSON Lines with a byte order mark, CRLF and empty lines are imported, sanitized and numbered from 1', async () => {
  const target = await createMemoryFixture();
  await importFile(
    writeFile(
      join(target.home, 'a.jsonl'),
      `\ufeff${formatJsonLine('one')}\r\n\r\n${formatJsonLine('password: hunter2', { session_id: 7 })}\r\n`,
    ),
    target,
  );
  assert.deepEqual(
    (await target.listObservations()).map(({ id, session_id, content }) => [id, session_id, content]),
    [
      [1, 'a', 'one'],
      [2, '7', 'password: [redacted]'],
    ],
  );
});

test('an invalid line is reported by number, and nothing is imported', async () => {
  const target = await createMemoryFixture();
  for (const [invalidLine, expectedError] of [
    [formatJsonLine('x', { ts: 'noon' }), /line 2: "ts": expected milliseconds/],
    [formatJsonLine('x', { ts: 1_700_000_000 }), /looks like seconds/],
    ['{"a":', /line 2: expected a JSON object/],
    [formatJsonLine(5), /line 2: "content"/],
  ]) {
    await assert.rejects(
      importFile(writeFile(join(target.home, 'a.jsonl'), `${formatJsonLine('fine')}\n${invalidLine}`), target),
      expectedError,
    );
  }
  assert.deepEqual(await target.listObservations(), []);
});

test("the cavemem package's database is imported into each session's project and is not modified", async () => {
  // Written by cavemem 0.2.1's own hooks.
  const original = join(import.meta.dirname, 'fixtures/cavemem-0.2.1.db');
  const path = join(createTempDirectory(), 'data.db');
  copyFileSync(original, path);
  const target = await createMemoryFixture();
  assert.deepEqual(
    (await importFile(path, target)).map(({ project, added }) => [project.replace(/.*[/\\]/, ''), added]),
    [
      ['shop', 3],
      ['blog', 1],
    ],
  );
  assert.equal((await importFile(path, target, true))[0].added, 4);
  assert.equal((await importFile(path, target, true))[0].added, 0);
  assert.deepEqual((await target.listObservations()).map(({ kind, agent }) => `${kind} ${agent}`).slice(0, 3), [
    'user_prompt claude',
    'tool_use claude',
    'assistant_reply claude',
  ]);
  assert.deepEqual([readdirSync(join(path, '..')), readFileSync(path)], [['data.db'], readFileSync(original)]);
});

test("sync tracks changes to Claude Code's notes and does not re-import a forgotten note", async () => {
  const { project, settings, withMemory, searchIds, listObservations } = await createMemoryFixture();
  const directory = getClaudeMemoryDirectory(project, settings);
  const syncNotes = async () => (await withMemory(syncClaudeNotes)).added;
  await assert.rejects(syncNotes(), /no notes on this project/);
  writeFile(join(directory, 'MEMORY.md'), '- [Deploys](deploys.md)');
  const path = writeFile(
    join(directory, 'deploys.md'),
    '---\r\nname: deploys\r\ndescription: How we ship\r\n---\r\nUse Spinnaker',
  );
  utimesSync(path, 1, 1);
  assert.deepEqual([await syncNotes(), await syncNotes()], [2, 0]);
  assert.ok((await listObservations()).some(({ content }) => content === 'How we ship\nUse Spinnaker'));
  writeFile(path, 'Use Argo');
  assert.deepEqual([await syncNotes(), await searchIds('spinnaker'), await searchIds('argo')], [1, [], [3]]);
  await withMemory((memory) => forgetObservations(memory, [3]));
  utimesSync(path, 2, 2);
  assert.deepEqual([await syncNotes(), await searchIds('argo')], [0, []]);
});
