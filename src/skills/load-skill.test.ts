import assert from 'node:assert/strict';
import { posix, win32 } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { countTokens } from 'gpt-tokenizer';
import { UserError } from '../util/user-error.ts';
import { findSkills } from './find-skills.ts';
import { loadSkill } from './load-skill.ts';
import { selectSkills } from './select-skills.ts';

/** A value that starts with `->` is a symlink. */
const createSource = (files) => ({
  origin: { source: 'https://example.test/tools.git' },
  entries: Object.entries(files).map(([path, text]) => ({
    path,
    kind: text.startsWith('->') ? 'symlink' : 'file',
    size: text.length,
  })),
  read: (entries) => entries.map(({ path }) => Buffer.from(files[path].replace(/^->/, ''))),
});
const loadFiles = (files) => loadSkill(createSource({ 's/SKILL.md': 'x', ...files }), { name: 's', folder: 's/' });

test('each bundled skill is under 300 tokens', () => {
  const { skills } = selectSkills([]);
  assert.deepEqual(
    skills.map(({ name }) => name),
    ['caveman', 'caveman-commit', 'caveman-review'],
  );
  for (const { files } of skills) assert.ok(countTokens(files[0].content.toString()) < 300);
});

test('a skill name comes from the front matter, directory or repository, and is never a path', () => {
  const skills = findSkills(
    createSource({
      'SKILL.md': 'no front matter',
      '.cursor/a/SKILL.md': '---\nname: pdf-tools\n---',
      'skills/deep/a/SKILL.md': '\ufeff---\r\nname: PDF Tools\r\ndescription: Reads PDFs\r\n---\r\n',
      'b/SKILL.md': '---\nname: ../../.ssh\n---',
      'loose/SKILL.md': '---\ndescription: use: when: needed\n---',
    }),
  );
  assert.deepEqual(skills, [
    { name: 'loose', description: '', folder: 'loose/' },
    { name: 'pdf-tools', description: 'Reads PDFs', folder: 'skills/deep/a/' },
    { name: 'ssh', description: '', folder: 'b/' },
    { name: 'tools', description: '', folder: '' },
  ]);
});

test('a symlink within the skill directory is replaced by a copy', () => {
  const { files } = loadFiles({ 's/docs/a.md': 'A', 's/more': '->docs/', 's/docs/b.md': '->../SKILL.md' });
  assert.deepEqual(Object.fromEntries(files.map(({ path, content }) => [path, content.toString()])), {
    'SKILL.md': 'x',
    'docs/a.md': 'A',
    'docs/b.md': 'x',
    'more/a.md': 'A',
    'more/b.md': 'x',
  });
});

test('unsafe paths and symlinks are rejected', () => {
  for (const link of ['../other', '/etc/hosts', 'a/../../x', '..', 'C:\\x', '..\\x']) {
    assert.throws(() => loadFiles({ 's/l': `->${link}`, other: 'secret' }), /points outside the skill directory/, link);
  }
  for (const path of ['../x', 'a\\..\\..\\x', '.GIT/config', 'a:stream', '.. /x', 'nul.txt', 'a\x1b[2K']) {
    assert.throws(() => loadFiles({ [`s/${path}`]: 'x' }), /could escape the skill directory/, path);
  }
  assert.throws(() => loadFiles({ 's/a': '->b', 's/b': '->a' }), /does not resolve to a file/);
  assert.throws(() => loadFiles({ 's/skill.md': 'other text' }), /case-insensitive/);
  assert.throws(
    () => loadFiles(Object.fromEntries(Array.from({ length: 2000 }, (_, n) => [`s/${n}`, '']))),
    /over 2000/,
  );
});

test('every accepted file has its path and content within the skill directory', async () => {
  const segmentsArbitrary = fc.array(fc.constantFrom('a', 'b', 'c', 's', 'outside', '..', '.', '', 'a\\..'), {
    minLength: 1,
    maxLength: 3,
  });
  const pathArbitrary = segmentsArbitrary.map((parts) => parts.join('/'));
  const entry = fc.tuple(
    pathArbitrary.map((text) => `s/${text}`),
    fc.oneof(
      fc.constant('inside'),
      pathArbitrary.map((text) => `->${text}`),
    ),
  );
  await fc.assert(
    fc.property(fc.array(entry, { maxLength: 3 }), (entries) => {
      try {
        for (const file of loadFiles({ outside: 'secret', ...Object.fromEntries(entries) }).files) {
          assert.ok(posix.resolve('/s', file.path).startsWith('/s/'));
          assert.ok(win32.resolve('C:\\s', file.path).startsWith('C:\\s\\'));
          assert.notEqual(file.content.toString(), 'secret');
        }
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
      }
    }),
    { seed: 1, numRuns: 2000 },
  );
});
