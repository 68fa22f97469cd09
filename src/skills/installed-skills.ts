// Each installed skill has a receipt file. A directory without one is never replaced or removed, and one with the
// user's edits only with `force`.
import { hash } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import { readTextFile } from '../util/read-text-file.ts';
import { UserError } from '../util/user-error.ts';
import { normalizeSkillName } from './find-skills.ts';
import type { Skill } from './load-skill.ts';
import type { SkillOrigin } from './skill-source.ts';

const RECEIPT_FILE = '.caveman-skill.json';
const RECEIPT_FORMAT = 1;
/** Files that operating systems and interpreters create automatically, which do not count as edits. */
const IGNORED_FILE = /(^|\/)(\.DS_Store|Thumbs\.db|__pycache__)(\/|$)/;

interface Receipt extends SkillOrigin {
  format: number;
  sha256: string;
}

export interface InstalledSkill extends SkillOrigin {
  name: string;
  path: string;
  edited: boolean;
}

function hashDirectory(directory: string): string {
  const lines = fs.readdirSync(directory, { recursive: true, withFileTypes: true }).flatMap((entry) => {
    const path = join(entry.parentPath, entry.name);
    const name = relative(directory, path).replaceAll(sep, '/');
    if (entry.isDirectory() || name === RECEIPT_FILE || IGNORED_FILE.test(name)) return [];
    // Git may convert the line endings of a project's skills, which does not count as an edit.
    return `${name} ${entry.isFile() && hash('sha256', fs.readFileSync(path, 'latin1').replaceAll('\r\n', '\n'))}`;
  });
  return hash('sha256', lines.sort().join('\n'));
}

function readInstalledSkill(path: string): InstalledSkill | undefined {
  if (!fs.lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) return undefined;
  try {
    const { source, commit, sha256 }: Receipt = JSON.parse(readTextFile(join(path, RECEIPT_FILE)) ?? '');
    return { name: basename(path), path, source, commit, edited: sha256 !== hashDirectory(path) };
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

export const listInstalledSkills = (directories: string[]): InstalledSkill[] =>
  [...new Set(directories)]
    .filter((directory) => fs.existsSync(directory))
    .flatMap((directory) =>
      fs.readdirSync(directory).flatMap((name) => readInstalledSkill(join(directory, name)) ?? []),
    );

function assertUnedited({ path, edited }: InstalledSkill, force?: boolean): void {
  if (edited && !force) throw new UserError(`${path} has your edits. Save them elsewhere, then add --force.`);
}

function assertReplaceable(path: string, origin: SkillOrigin, force?: boolean): void {
  if (!fs.lstatSync(path, { throwIfNoEntry: false })) return;
  const existing = readInstalledSkill(path);
  if (!existing) throw new UserError(`${path} was not installed by caveman. Move it away and try again.`);
  assertUnedited(existing, force);
  const isSameSource = existing.source === origin.source || !(existing.commit || origin.commit);
  if (!isSameSource && !force) throw new UserError(`${path} came from ${existing.source}. Add --force to replace it.`);
}

function writeSkill(skill: Skill, origin: SkillOrigin, target: string): void {
  fs.mkdirSync(dirname(target), { recursive: true });
  using staging = fs.mkdtempDisposableSync(join(dirname(target), '.caveman-'));
  const stagedDirectory = join(staging.path, 'new');
  for (const { path, content, executable } of skill.files) {
    fs.mkdirSync(dirname(join(stagedDirectory, path)), { recursive: true });
    fs.writeFileSync(join(stagedDirectory, path), content, { mode: executable ? 0o755 : 0o644 });
  }
  const receipt: Receipt = { format: RECEIPT_FORMAT, ...origin, sha256: hashDirectory(stagedDirectory) };
  fs.writeFileSync(join(stagedDirectory, RECEIPT_FILE), `${JSON.stringify(receipt, null, 2)}\n`);
  if (fs.existsSync(target)) fs.renameSync(target, join(staging.path, 'old'));
  fs.renameSync(stagedDirectory, target);
}

/** Validates every target path first, so that an error leaves all of them unchanged. */
export function planInstall(skills: Skill[], origin: SkillOrigin, directories: string[], force?: boolean) {
  const targets = directories.flatMap((directory) =>
    skills.map((skill) => ({ skill, path: join(directory, skill.name) })),
  );
  for (const { path } of targets) assertReplaceable(path, origin, force);
  return {
    paths: targets.map(({ path }) => path),
    apply() {
      for (const { skill, path } of targets) writeSkill(skill, origin, path);
    },
  };
}

/** Removes the skills in `names` from `directories`, and returns the removed paths. */
export function removeSkills(names: string[], directories: string[], force?: boolean): string[] {
  const installed = listInstalledSkills(directories);
  const skillsToRemove = [...new Set(names.map(normalizeSkillName))].flatMap((name) => {
    const copies = installed.filter((skill) => skill.name === name);
    if (copies.length > 0) return copies;
    throw new UserError(`caveman installed no "${name}" in ${directories.join(' or ')}. See: caveman skills list`);
  });
  for (const skill of skillsToRemove) assertUnedited(skill, force);
  for (const { path } of skillsToRemove) fs.rmSync(path, { recursive: true });
  return skillsToRemove.map(({ path }) => path);
}
