// Loads a skill's directory as regular files whose paths all stay within it, or throws a UserError.
import { posix } from 'node:path';
import { UserError } from '../util/user-error.ts';
import type { SkillSummary } from './find-skills.ts';
import type { SkillSource, SourceEntry } from './skill-source.ts';

const MAX_FILES = 2000;
const MAX_BYTES = 50 * 1024 * 1024;
const MAX_LINK_DEPTH = 8;
/** Path segments that escape a directory or have a special meaning on any platform. */
const UNSAFE_SEGMENT = /^(?:[. ]*|\.git[. ]*|git~1|(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?)$|[\\:\p{Cc}\p{Cf}]/iu;

interface SkillFile {
  path: string;
  content: Buffer;
  executable: boolean;
}

export interface Skill extends SkillSummary {
  files: SkillFile[];
}

export function loadSkill(source: SkillSource, summary: SkillSummary): Skill {
  const createRejection = (reason: string) => new UserError(`Refused the skill "${summary.name}": ${reason}.`);
  const createSizeError = () => createRejection(`it has over ${MAX_FILES} files or ${MAX_BYTES / 2 ** 20} MB`);
  const getRelativePath = (entry: SourceEntry) => entry.path.slice(summary.folder.length);
  const entries = source.entries.filter(({ path }) => path.startsWith(summary.folder));
  if (entries.length > MAX_FILES || entries.reduce((sum, { size }) => sum + size, 0) > MAX_BYTES)
    throw createSizeError();
  for (const { path, kind } of entries) {
    if (kind === 'submodule') throw createRejection(`${JSON.stringify(path)} is a submodule`);
    if (path.split('/').some((segment) => UNSAFE_SEGMENT.test(segment))) {
      throw createRejection(`the path ${JSON.stringify(path)} could escape the skill directory`);
    }
  }
  const contents = new Map(source.read(entries).map((content, index) => [entries[index], content]));

  const files = new Map<string, SkillFile>();
  let totalBytes = 0;
  // A symlink is replaced by a copy of its target, so that no installed file can point outside the skill directory.
  function addEntry(path: string, entry: SourceEntry, depth: number): void {
    const content = contents.get(entry) ?? Buffer.alloc(0);
    if (entry.kind !== 'symlink') {
      const key = path.normalize().toLowerCase();
      if (files.has(key)) throw createRejection(`two files map to ${path} on a case-insensitive file system`);
      files.set(key, { path, content, executable: entry.kind === 'executable' });
      totalBytes += content.length;
      if (files.size > MAX_FILES || totalBytes > MAX_BYTES) throw createSizeError();
      return;
    }
    const link = content.toString();
    const target = posix.join(posix.dirname(getRelativePath(entry)), link).replace(/\/$/, '');
    if (posix.isAbsolute(link) || /^\.\.(\/|$)|[\\:]/.test(target)) {
      throw createRejection(`the symlink ${getRelativePath(entry)} points outside the skill directory`);
    }
    const linkedEntries = entries.filter((other) => `${getRelativePath(other)}/`.startsWith(`${target}/`));
    if (linkedEntries.length === 0 || depth === MAX_LINK_DEPTH)
      throw createRejection(`the symlink ${getRelativePath(entry)} does not resolve to a file`);
    for (const other of linkedEntries) addEntry(path + getRelativePath(other).slice(target.length), other, depth + 1);
  }
  for (const entry of entries) addEntry(getRelativePath(entry), entry, 0);
  return { ...summary, files: [...files.values()] };
}
