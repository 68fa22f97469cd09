import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { createCleanEnv, runBin } from '../../support/run-bin.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';

const createSkillManifest = (name, body) => `---\nname: ${name}\ndescription: About ${name}\n---\n${body}\n`;

function createUser(extraEnv) {
  const home = createTempDirectory('caveman home ');
  const skills = (...args) => runBin('caveman', ['skills', ...args], { env: createCleanEnv(home, extraEnv) });
  return { home, skills, read: (path) => fs.readFileSync(join(home, path), 'utf8') };
}

function createRepository() {
  const path = createTempDirectory('caveman repo ');
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.test', ...args], {
      cwd: path,
      env: createCleanEnv(path),
      encoding: 'utf8',
    }).trim();
  git('init', '-q', '-b', 'main');
  const commit = (files) => {
    for (const [name, text] of Object.entries(files)) {
      fs.mkdirSync(dirname(join(path, name)), { recursive: true });
      if (text.startsWith('->')) fs.symlinkSync(text.slice(2), join(path, name));
      else fs.writeFileSync(join(path, name), text, { mode: name.endsWith('.sh') ? 0o755 : 0o644 });
    }
    git('add', '-A');
    git('commit', '-qm', 'change');
    return git('rev-parse', 'HEAD');
  };
  return { path, git, commit };
}

test('bundled skills install idempotently for every agent and can be removed', async () => {
  const { home, skills, read } = createUser();
  for (const _ of [1, 2]) assert.equal((await skills('install')).status, 0);
  for (const directory of ['.claude', '.agents']) {
    assert.deepEqual(fs.readdirSync(join(home, directory, 'skills')), ['caveman', 'caveman-commit', 'caveman-review']);
    assert.match(read(`${directory}/skills/caveman/SKILL.md`), /ultra/);
  }
  await skills('remove', 'caveman', 'caveman-review');
  await skills('remove', 'caveman-commit', '--agent', 'codex');
  const { installed } = JSON.parse((await skills('list', '--json')).stdout);
  assert.deepEqual(
    installed.map(({ path }) => path),
    [join(home, '.claude/skills/caveman-commit')],
  );
});

test('a repository is previewed, and nothing is installed without --yes', async () => {
  const { home, skills } = createUser();
  const repo = createRepository();
  const commit = repo.commit({
    'skills/pdf/SKILL.md': createSkillManifest('pdf', 'Hi\0\x1b[8m\u{e0041}'),
    'skills/pdf/run.sh': 'true',
  });
  const unconfirmed = await skills('install', repo.path);
  assert.equal(unconfirmed.status, 1);
  for (const expected of [repo.path, commit, 'SKILL.md', 'run.sh (4 bytes, executable)']) {
    assert.ok(unconfirmed.stdout.includes(expected), expected);
  }
  assert.match(unconfirmed.stderr, new RegExp(`--ref ${commit} --yes`));
  assert.match((await skills('preview', repo.path)).stdout, /\| Hi<U\+0><U\+1B>\[8m<U\+E0041>/);
  assert.deepEqual(fs.readdirSync(home), []);
});

test('the commit is pinned, by full id, short id or tag', async () => {
  const { skills, read } = createUser();
  const repo = createRepository();
  const firstCommit = repo.commit({
    'pdf/SKILL.md': createSkillManifest('pdf', 'first'),
    'other/SKILL.md': createSkillManifest('other', ''),
  });
  repo.git('tag', '-am', 'one', 'v1');
  repo.commit({ 'pdf/SKILL.md': createSkillManifest('pdf', 'second') });
  for (const ref of [firstCommit, firstCommit.slice(0, 8), 'v1']) {
    assert.equal((await skills('install', repo.path, 'pdf', '--ref', ref, '--yes')).stderr, '');
    assert.match(read('.claude/skills/pdf/SKILL.md'), /first/);
  }
  const { installed } = JSON.parse((await skills('list', '--json')).stdout);
  assert.deepEqual(new Set(installed.map(({ name, commit }) => `${name} ${commit}`)), new Set([`pdf ${firstCommit}`]));
  await skills('install', repo.path, 'pdf', '--yes');
  assert.match(read('.agents/skills/pdf/SKILL.md'), /second/);
  assert.match((await skills('install', repo.path, '--ref', 'nowhere')).stderr, /remote ref nowhere.*Check the URL/);
});

test('git filters and ext:: URLs are never executed', async () => {
  const { home, skills } = createUser();
  const repo = createRepository();
  repo.commit({ '.gitattributes': '* filter=mark', 'pdf/SKILL.md': createSkillManifest('pdf', '') });
  const config = `[filter "mark"]\nsmudge = touch ran && cat\n[protocol "ext"]\nallow = always\n`;
  fs.writeFileSync(join(home, '.gitconfig'), config.replace('ran', `'${home}/ran'`));
  assert.equal((await skills('install', repo.path, '--yes')).status, 0);
  assert.match((await skills('preview', 'ext::touch ran')).stderr, /not allowed/);
  assert.ok(!fs.existsSync(join(home, 'ran')));
});

test('a symlink that points outside its skill directory aborts the install', async () => {
  const { home, skills } = createUser();
  const repo = createRepository();
  repo.commit({
    'a/SKILL.md': createSkillManifest('a', ''),
    'b/SKILL.md': createSkillManifest('b', ''),
    'b/key': '->../../.ssh/key',
  });
  assert.match(
    (await skills('install', repo.path, '--yes')).stderr,
    /"b": the symlink key points outside the skill directory/,
  );
  assert.deepEqual(fs.readdirSync(home), []);
  assert.equal((await skills('install', repo.path, 'a', '--yes')).status, 0);
});

test('preserves local edits, skills with the same name and skills installed by other tools', async () => {
  const { home, skills, read } = createUser();
  await skills('install', 'caveman');
  const repo = createRepository();
  repo.commit({ 'SKILL.md': createSkillManifest('caveman', 'namesake') });
  assert.match((await skills('install', repo.path, '--yes')).stderr, /came from caveman-ts/);

  fs.appendFileSync(join(home, '.agents/skills/caveman/SKILL.md'), 'mine');
  for (const subcommand of ['install', 'remove'])
    assert.match((await skills(subcommand, 'caveman')).stderr, /has your edits/);
  assert.match(read('.claude/skills/caveman/SKILL.md'), /ultra/);
  assert.equal((await skills('remove', 'caveman', '--force')).status, 0);

  fs.mkdirSync(join(home, '.claude/skills/caveman'));
  assert.match((await skills('install', 'caveman', '--force')).stderr, /not installed by caveman/);
  assert.match((await skills('remove', 'caveman', '--force')).stderr, /installed no "caveman"/);
});
