// Project resolution shared by recording, search and injection. It spawns no process.
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { readTextFile } from '../util/read-text-file.ts';

/** Files and directories that mark the root of a project outside git. */
const ROOT_MARKERS = ['.hg', '.jj', '.svn', 'package.json', 'pyproject.toml', 'go.mod', 'Cargo.toml', 'pom.xml'];

export const resolveRealPath = (path: string): string => (existsSync(path) ? realpathSync.native(path) : resolve(path));

/** Returns the git directory of the checkout at `directory`. In a linked worktree or submodule, `.git` points to it. */
function resolveGitDirectory(directory: string): string {
  const dotGit = join(directory, '.git');
  if (statSync(dotGit).isDirectory()) return dotGit;
  return resolve(directory, readFileSync(dotGit, 'utf8').replace('gitdir:', '').trim());
}

/** Resolves a linked worktree to its main checkout. A submodule is a separate project. */
function findMainCheckout(directory: string): string {
  const gitDir = resolveGitDirectory(directory);
  const commonDirFile = join(gitDir, 'commondir');
  if (!existsSync(commonDirFile)) return directory;
  const commonDir = resolveRealPath(resolve(gitDir, readFileSync(commonDirFile, 'utf8').trim()));
  return basename(commonDir) === '.git' ? dirname(commonDir) : commonDir;
}

/** Lists `cwd` and its ancestors below `home`, because a dotfiles repository in `home` is not a project. */
function listCandidateRoots(cwd: string, home: string): string[] {
  const realHome = resolveRealPath(home);
  const directories: string[] = [];
  for (
    let directory = resolveRealPath(cwd);
    directory !== realHome && directory !== dirname(directory);
    directory = dirname(directory)
  )
    directories.push(directory);
  return directories;
}

export const isCheckout = (directory: string): boolean => existsSync(join(directory, '.git'));

/** Returns the root of the project that contains `cwd`, if any. */
export function findProjectRoot(cwd: string, home: string): string | undefined {
  const directories = listCandidateRoots(cwd, home);
  const checkout = directories.find(isCheckout);
  if (checkout) return findMainCheckout(checkout);
  return directories.find((directory) => ROOT_MARKERS.some((marker) => existsSync(join(directory, marker))));
}

/** Returns the branch that is checked out at `cwd`, or undefined outside git and on a detached HEAD. */
export function findBranch(cwd: string, home: string): string | undefined {
  const checkout = listCandidateRoots(cwd, home).find(isCheckout);
  const head = checkout && readTextFile(join(resolveGitDirectory(checkout), 'HEAD'));
  // With the reftable backend, HEAD is the stub `refs/heads/.invalid`.
  return /^ref: refs\/heads\/(?!\.)(\S+)/.exec(head ?? '')?.[1];
}

/** Returns the directory that identifies a memory database: the project root, or else `startDirectory`. */
export const findProject = (cwd: string, home: string, startDirectory = cwd): string =>
  findProjectRoot(cwd, home) ?? findProjectRoot(startDirectory, home) ?? resolveRealPath(startDirectory);
