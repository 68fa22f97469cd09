import { type Command, Option } from 'commander';
import { SKILL_AGENT_NAMES } from '../../agents/registry.ts';
import { createPreview, describePreview, describeSkillList } from '../../skills/describe-skills.ts';
import { listInstalledSkills, planInstall, removeSkills } from '../../skills/installed-skills.ts';
import { listSkills, selectSkills } from '../../skills/select-skills.ts';
import { getSkillDirectories, type InstallScope } from '../../skills/skill-directories.ts';
import { UserError } from '../../util/user-error.ts';
import { askConfirmation } from '../confirm.ts';
import { printReport } from '../print-report.ts';

interface Options extends InstallScope {
  ref?: string;
  json?: boolean;
  yes?: boolean;
  force?: boolean;
}

const addSourceOptions = (command: Command) =>
  command
    .usage('[options] [repository] [name...]')
    .argument(
      '[skills...]',
      'a git URL, GitHub OWNER/REPOSITORY or local path (default: the bundled skills), then names (default: all)',
    )
    .option('--ref <ref>', 'a branch, tag or commit of the repository');

const addTargetOptions = (command: Command) =>
  command
    .addOption(new Option('--agent <agents...>', 'only for these agents').choices(SKILL_AGENT_NAMES))
    .option('--project', 'use the project in the current directory, instead of the home directory')
    .option('--force', 'proceed despite local edits, or a skill of the same name from another source');

export default function configureSkillsCommand(command: Command): void {
  addSourceOptions(command.command('list').description('list the available and installed skills'))
    .option('--json', 'print JSON')
    .action((args: string[], { ref, json }: Options) => {
      const installed = listInstalledSkills([...getSkillDirectories({}), ...getSkillDirectories({ project: true })]);
      printReport({ ...listSkills(args, ref), installed }, json, describeSkillList);
    });

  addSourceOptions(command.command('preview').description('show the source, the commit and every file in full'))
    .option('--json', 'print JSON')
    .action((args: string[], { ref, json }: Options) => {
      printReport(createPreview(selectSkills(args, ref), true), json, describePreview);
    });

  addTargetOptions(
    addSourceOptions(command.command('install').description('copy skills to the skill directories of the agents')),
  )
    .option('-y, --yes', 'install from a repository without asking')
    .action(async (args: string[], options: Options) => {
      const selection = selectSkills(args, options.ref);
      const { skills, ...origin } = selection;
      const plan = planInstall(skills, origin, getSkillDirectories(options), options.force);
      console.log(`${describePreview(createPreview(selection, false))}\n`);
      if (
        origin.commit &&
        !options.yes &&
        !(await askConfirmation('Agents will follow these instructions. Install them?'))
      ) {
        throw new UserError(
          `Nothing was installed. Read the files with "caveman skills preview", then add: --ref ${origin.commit} --yes`,
        );
      }
      plan.apply();
      for (const path of plan.paths) console.log(`Installed ${path}`);
    });

  addTargetOptions(command.command('remove').description('remove skills that caveman installed'))
    .argument('<names...>')
    .action((names: string[], options: Options) => {
      for (const path of removeSkills(names, getSkillDirectories(options), options.force))
        console.log(`Removed ${path}`);
    });
}
