// A source is a flat list of files, either bundled with this package or from a git commit.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { packageRoot } from '../util/package-paths.ts';
import { VERSION } from '../util/version.ts';

export interface SourceEntry {
  /** Relative to the source's root, with forward slashes. Not yet validated. */
  path: string;
  kind: 'file' | 'executable' | 'symlink' | 'submodule';
  size: number;
}

export interface SkillOrigin {
  source: string;
  /** Absent for bundled skills. */
  commit?: string;
}

export interface SkillSource extends Disposable {
  origin: SkillOrigin;
  entries: SourceEntry[];
  /** Returns the contents of `entries`, in order. The content of a symlink is its target path. */
  read(entries: SourceEntry[]): Buffer[];
}

export function openBundledSource(): SkillSource {
  const root = join(packageRoot, 'skills');
  return {
    origin: { source: `caveman-ts ${VERSION}` },
    entries: readdirSync(root, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
      .map((path) => ({ path: relative(root, path).replaceAll(sep, '/'), kind: 'file', size: statSync(path).size })),
    read: (entries) => entries.map(({ path }) => readFileSync(join(root, path))),
    [Symbol.dispose]() {},
  };
}
