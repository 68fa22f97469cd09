// Formats skills for review before installation. Invisible and control characters are escaped, so a skill cannot hide
// text or control the terminal.

import type { SkillSummary } from './find-skills.ts';
import type { InstalledSkill } from './installed-skills.ts';
import type { SkillSelection } from './select-skills.ts';
import type { SkillOrigin } from './skill-source.ts';

const INVISIBLE_CHARACTER = /(?![\t\n]|\u{fe0f}|\r\n)[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}]/gu;

const joinAndEscapeLines = (lines: string[]) =>
  lines
    .join('\n')
    .replace(INVISIBLE_CHARACTER, (character) => `<U+${character.codePointAt(0)?.toString(16).toUpperCase()}>`);

const formatOriginLines = ({ source, commit }: SkillOrigin) => [
  `Source: ${source}`,
  ...(commit ? [`Commit: ${commit}`] : []),
];

const formatSummaryLine = ({ name, description }: SkillSummary) => `${name}: ${description.replace(/\s+/g, ' ')}`;

/** A Markdown file never counts as binary: an agent reads it even with NUL bytes, so the preview must show it. */
const isBinary = (path: string, content: Buffer) => content.includes(0) && !/\.md$/i.test(path);

export function createPreview(selection: SkillSelection, includeText: boolean) {
  const skills = selection.skills.map((skill) => ({
    ...skill,
    files: skill.files.map(({ path, content, executable }) => ({
      path,
      bytes: content.length,
      executable,
      binary: isBinary(path, content),
      text: includeText && !isBinary(path, content) ? new TextDecoder().decode(content) : undefined,
    })),
  }));
  return { ...selection, skills };
}

export const describePreview = (preview: ReturnType<typeof createPreview>): string =>
  joinAndEscapeLines([
    ...formatOriginLines(preview),
    ...preview.skills.flatMap((skill) => [
      '',
      formatSummaryLine(skill),
      ...skill.files.flatMap(({ path, bytes, executable, binary, text }) => [
        `  ${path} (${bytes} bytes${binary ? ', binary' : ''}${executable ? ', executable' : ''})`,
        ...(text?.trimEnd().split(/\r?\n/) ?? []).map((line) => `    | ${line}`),
      ]),
    ]),
  ]);

export const describeSkillList = (list: SkillSelection<SkillSummary> & { installed: InstalledSkill[] }): string =>
  joinAndEscapeLines([
    ...formatOriginLines(list),
    ...list.skills.map((skill) => `  ${formatSummaryLine(skill)}`),
    '',
    list.installed.length > 0 ? 'Installed:' : 'Installed: none',
    ...list.installed.map(
      ({ path, source, commit, edited }) =>
        `  ${path} from ${source}${commit ? ` at ${commit.slice(0, 12)}` : ''}${edited ? ' (edited)' : ''}`,
    ),
  ]);
