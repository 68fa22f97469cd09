// Options and arguments that memory's commands have in common.
import { type Command, InvalidArgumentError } from 'commander';
import { findProject } from '../../memory/find-project.ts';
import { loadMemorySettings } from '../../memory/load-memory-settings.ts';

export interface CommonOptions {
  project?: string;
  json?: boolean;
}

export const addProjectOption = (command: Command): Command =>
  command.option('--project <directory>', 'the project to use instead of the one containing the working directory');

export const addProjectAndJsonOptions = (command: Command): Command =>
  addProjectOption(command).option('--json', 'print JSON');

export async function resolveMemoryTarget({ project = process.cwd() }: CommonOptions) {
  const settings = await loadMemorySettings();
  return { project: findProject(project, settings.home), settings };
}

export function parsePositiveInteger(text: string): number {
  if (!/^#?[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError('Expected a positive integer.');
  return Number(text.replace('#', ''));
}

export const parseIdList = (text: string, ids: number[] = []): number[] => [
  ...ids,
  ...text.split(',').filter(Boolean).map(parsePositiveInteger),
];

export const formatIds = (ids: number[]): string => ids.map((id) => `#${id}`).join(', ');

/**
 * Accepts text that starts with a dash, such as "--force is banned". A single word in the form of an option is an error,
 * unless it follows `--`.
 */
export const allowDashedText = (command: Command): Command =>
  command.allowUnknownOption().hook('preAction', () => {
    const optionArguments = process.argv.slice(0, process.argv.includes('--') ? process.argv.indexOf('--') : undefined);
    const unknownOption = command.args.find(
      (word) => /^--?[a-z][\w-]*(?:=\S*)?$/i.test(word) && optionArguments.includes(word),
    );
    if (unknownOption)
      command.error(
        `error: unknown option '${unknownOption.split('=')[0]}'. To pass it as text, put -- before the text.`,
      );
  });
