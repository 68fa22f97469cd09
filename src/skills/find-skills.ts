import { posix } from 'node:path';
import { isRecord, type JsonObject } from '../util/is-record.ts';
import { parseYamlDocuments } from '../util/parse-yaml-documents.ts';
import { UserError } from '../util/user-error.ts';
import type { SkillSource } from './skill-source.ts';

const MAX_MANIFEST_BYTES = 1024 * 1024;
const MAX_NAME_LENGTH = 64;

export interface SkillSummary {
  name: string;
  description: string;
  /**
   * The skill's directory in the source, with a trailing slash; empty at the root. The name is public in `--json`
   * output.
   */
  folder: string;
}

/**
 * Converts `text` to a name that is a safe directory name on every platform. Returns '' if `text` has no valid
 * character.
 */
export const normalizeSkillName = (text: string): string =>
  (text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? []).join('-').slice(0, MAX_NAME_LENGTH);

function parseFrontMatter(manifest: Buffer): JsonObject {
  const [, yaml = ''] = /^\s*---[ \t]*\r?\n(.*?)\n---/s.exec(new TextDecoder().decode(manifest)) ?? [];
  try {
    const [fields] = parseYamlDocuments(yaml, { uniqueKeys: false });
    return isRecord(fields) ? fields : {};
  } catch {
    // Agents load skills whose front matter is invalid YAML, and name them after their directory.
    return {};
  }
}

/**
 * Repositories often duplicate a skill under directories such as `.claude/` and `.cursor/`. The shallowest copy outside
 * a dot directory ranks first.
 */
const getPathRank = (path: string) => path.split('/').length + (/(^|\/)\./.test(path) ? 100 : 0);

/** Returns the skills of `source` that are in `names`, or all of them if `names` is empty. */
export function findSkills(source: SkillSource, names: string[] = []): SkillSummary[] {
  const manifests = source.entries
    .filter(({ path, kind }) => posix.basename(path) === 'SKILL.md' && kind !== 'submodule')
    .filter(({ size }) => size <= MAX_MANIFEST_BYTES)
    .sort((a, b) => getPathRank(a.path) - getPathRank(b.path));
  const skills = new Map<string, SkillSummary>();
  for (const [index, manifest] of source.read(manifests).entries()) {
    const folder = manifests[index]?.path.slice(0, -'SKILL.md'.length) ?? '';
    const fields = parseFrontMatter(manifest);
    const getStringField = (key: string) => (typeof fields[key] === 'string' ? fields[key].trim() : '');
    const name =
      normalizeSkillName(getStringField('name')) ||
      normalizeSkillName(posix.basename(folder || source.origin.source, '.git'));
    if (name && !skills.has(name)) skills.set(name, { name, description: getStringField('description'), folder });
  }
  if (skills.size === 0) throw new UserError(`${source.origin.source} has no skill: no SKILL.md is committed there.`);

  const allNames = [...skills.keys()].sort();
  return [...new Set(names.length > 0 ? names.map(normalizeSkillName) : allNames)].map((name) => {
    const skill = skills.get(name);
    if (!skill) throw new UserError(`${source.origin.source} has no skill "${name}". It has: ${allNames.join(', ')}.`);
    return skill;
  });
}
