import { UserError } from '../util/user-error.ts';
import { findSkills, type SkillSummary } from './find-skills.ts';
import { openGitSource } from './git-source.ts';
import { loadSkill, type Skill } from './load-skill.ts';
import { openBundledSource, type SkillOrigin } from './skill-source.ts';

export interface SkillSelection<Item = Skill> extends SkillOrigin {
  skills: Item[];
}

/** Parses `args` as `[REPOSITORY] [NAME...]` and opens the source. A skill name never looks like a URL or a path. */
function openSource(args: string[], ref?: string) {
  const [first = '', ...rest] = args;
  if (/^\.|[/\\:]/.test(first)) return { source: openGitSource(first, ref), names: rest };
  if (ref) throw new UserError('--ref needs a repository, as in: caveman skills install OWNER/REPOSITORY --ref v1.0');
  return { source: openBundledSource(), names: args };
}

export function listSkills(args: string[], ref?: string): SkillSelection<SkillSummary> {
  const { source, names } = openSource(args, ref);
  using _ = source;
  return { ...source.origin, skills: findSkills(source, names) };
}

export function selectSkills(args: string[], ref?: string): SkillSelection {
  const { source, names } = openSource(args, ref);
  using _ = source;
  return { ...source.origin, skills: findSkills(source, names).map((summary) => loadSkill(source, summary)) };
}
