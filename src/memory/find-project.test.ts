import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createCleanEnv } from '../../test/support/run-bin.ts';
import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { findProject } from './find-project.ts';
import { listProjects } from './list-projects.ts';
import { createMemoryFixture, writeFile } from './memory.fixture.ts';

test('worktrees, subdirectories and symlinks resolve to the same project', () => {
  const home = createTempDirectory();
  const repo = join(home, 'app');
  const runGit = (...args) =>
    execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@b', ...args], {
      cwd: repo,
      env: createCleanEnv(home),
      stdio: 'pipe',
    });
  writeFile(join(repo, 'packages/web/package.json'), '{}');
  runGit('init');
  runGit('commit', '--allow-empty', '-m', 'first');
  runGit('worktree', 'add', '--detach', join(home, 'other tree'));
  symlinkSync(repo, join(home, 'link'), 'junction');
  for (const directory of ['app', 'app/packages/web', 'other tree', 'link/packages'])
    assert.equal(findProject(join(home, directory), home), repo);
});

test('outside git a manifest file marks the project root, and a dotfiles repository in home is ignored', () => {
  const home = createTempDirectory();
  for (const directory of ['.git', 'tool/src', 'notes/old']) mkdirSync(join(home, directory), { recursive: true });
  writeFile(join(home, 'tool/go.mod'), '');
  assert.equal(findProject(join(home, 'tool/src'), home), join(home, 'tool'));
  assert.equal(findProject(join(home, 'notes'), home), join(home, 'notes'));
  assert.equal(findProject(join(home, 'notes/old'), home, join(home, 'notes')), join(home, 'notes'));
});

test('unrelated repositories with the same name have separate memories', async () => {
  const { home, saveFact, runHook } = await createMemoryFixture();
  const sameNameProject = join(home, 'elsewhere', 'my app');
  mkdirSync(join(sameNameProject, '.git'), { recursive: true });
  await saveFact('Deploys go through Spinnaker');
  assert.equal(await runHook('session-start', { cwd: sameNameProject }), undefined);
  assert.match(await runHook('session-start'), /Spinnaker/);
});

test('memory follows a renamed directory, and a new repository at the old path starts empty', async () => {
  for (const isNewRepositoryOpenedFirst of [true, false]) {
    const { home, project, saveFact, runHook, settings } = await createMemoryFixture();
    await saveFact('Deploys go through Spinnaker');
    const movedProject = join(home, 'renamed');
    renameSync(project, movedProject);
    mkdirSync(join(project, '.git'), { recursive: true });
    if (isNewRepositoryOpenedFirst) await saveFact('Deploys go through Argo');
    assert.match(await runHook('session-start', { cwd: movedProject }, 'a'), /#id\.\n.*Spinnaker\n</);
    await saveFact('Deploys go through Argo');
    assert.match(await runHook('session-start', {}, 'b'), /#id\.\n.*Argo\n</);
    assert.deepEqual(
      listProjects(settings)
        .map((summary) => summary.project)
        .sort(),
      [project, movedProject],
    );
  }
});

test('memory follows a repository whose directory is recreated, but not a copy or an unrelated repository', async () => {
  const { home, project, saveFact, runHook, env } = await createMemoryFixture();
  function commitInto(cwd, message) {
    for (const args of [['init'], ['commit', '--allow-empty', '-m', message]])
      execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@b', ...args], { cwd, env, stdio: 'pipe' });
  }
  const startSession = (cwd) => runHook('session-start', { cwd }, crypto.randomUUID());
  await saveFact('Deploys go through Spinnaker');
  commitInto(project, 'first');
  await startSession(project);
  const [copy, otherDisk] = [join(home, 'copy'), join(home, 'other disk')];
  for (const directory of [copy, otherDisk]) cpSync(project, directory, { recursive: true });
  assert.equal(await startSession(copy), undefined);

  rmSync(project, { recursive: true });
  assert.match(await startSession(otherDisk), /Spinnaker/);
  rmSync(otherDisk, { recursive: true });
  cpSync(copy, otherDisk, { recursive: true });
  assert.match(await startSession(otherDisk), /Spinnaker/);

  mkdirSync(project);
  commitInto(project, 'unrelated');
  assert.equal(await startSession(project), undefined);
});
