// Reads one commit of a repository. Nothing is checked out, so no hook, filter or submodule of it can run.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { getErrorCode, UserError } from '../util/user-error.ts';
import type { SkillSource, SourceEntry } from './skill-source.ts';

const GIT_TIMEOUT_MS = 300_000;
const MAX_GIT_OUTPUT_BYTES = 256 * 1024 * 1024;
const KIND_BY_MODE: Record<string, SourceEntry['kind']> = {
  100755: 'executable',
  120000: 'symlink',
  160000: 'submodule',
};

const stripCredentials = (text: string) => text.replace(/(https?:\/\/)[^/\s]*@/gi, '$1');

function resolveRepositoryUrl(source: string): string {
  if (existsSync(source)) return resolve(source);
  return /^\w[\w-]*\/[\w.-]+$/.test(source) ? `https://github.com/${source}` : source;
}

function runGit(gitDirectory: string, args: string[], input?: string): Buffer {
  const { error, status, stdout, stderr } = spawnSync('git', ['--git-dir', gitDirectory, ...args], {
    input,
    // Excludes the `ext::` transport, whose URL is a command to run.
    env: { ...process.env, GIT_ALLOW_PROTOCOL: 'https:http:ssh:git:file' },
    timeout: GIT_TIMEOUT_MS,
    maxBuffer: MAX_GIT_OUTPUT_BYTES,
    windowsHide: true,
  });
  if (getErrorCode(error) === 'ENOENT')
    throw new UserError('Skills from a repository need git. Install it and try again.');
  if (status === 0) return stdout;
  const reason = stripCredentials(error?.message ?? stderr.toString().trim().split('\n')[0] ?? '');
  throw new UserError(`git could not read the repository (${reason}). Check the URL, --ref and your access rights.`);
}

function fetchCommit(gitDirectory: string, url: string, ref: string): string {
  // A server serves a commit only by its full id, so an abbreviated id requires the full history.
  const isShortId = /^[\da-f]{7,39}$/i.test(ref);
  const fetchArgs = isShortId ? ['--', url, '+refs/heads/*:refs/heads/*'] : ['--depth=1', '--', url, ref];
  runGit(gitDirectory, ['init', '--quiet', '--bare', '--template=']);
  runGit(gitDirectory, ['fetch', '--quiet', '--no-tags', '--no-recurse-submodules', '--no-auto-gc', ...fetchArgs]);
  const revision = `${isShortId ? ref : 'FETCH_HEAD'}^{commit}`;
  return runGit(gitDirectory, ['rev-parse', '--verify', revision]).toString().trim();
}

/** `source` is a git URL, a GitHub `owner/repository`, or a local repository. */
export function openGitSource(source: string, ref = 'HEAD'): SkillSource {
  using onFailure = new DisposableStack();
  const gitDirectory = onFailure.use(mkdtempDisposableSync(join(tmpdir(), 'caveman-skills-'))).path;
  const url = resolveRepositoryUrl(source);
  const commit = fetchCommit(gitDirectory, url, ref);

  const objectIds = new Map<SourceEntry, string>();
  const listing = runGit(gitDirectory, ['ls-tree', '-r', '-l', '-z', '--full-tree', commit]).toString();
  for (const [, mode = '', id = '', size, path = ''] of listing.matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]*)\0/g)) {
    objectIds.set({ path, kind: KIND_BY_MODE[mode] ?? 'file', size: Number(size) || 0 }, id);
  }

  const resources = onFailure.move();
  return {
    origin: { source: stripCredentials(url), commit },
    entries: [...objectIds.keys()],
    read(entries) {
      const batch = runGit(
        gitDirectory,
        ['cat-file', '--batch'],
        entries.map((entry) => `${objectIds.get(entry)}\n`).join(''),
      );
      let end = -1;
      return entries.map(({ size }) => {
        const start = batch.indexOf('\n', end + 1) + 1;
        end = start + size;
        return batch.subarray(start, end);
      });
    },
    [Symbol.dispose]: () => resources.dispose(),
  };
}
