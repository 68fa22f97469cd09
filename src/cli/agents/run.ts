import type { Command } from 'commander';
import { addWrapOptions, runWrapCommand, type WrapFlags } from './wrap-command.ts';

export default (command: Command) =>
  addWrapOptions(command)
    .allowUnknownOption(false)
    .usage('[options] -- <command> [args...]')
    .argument('<command>', "a program that reads its base URL from a provider SDK's environment variables")
    .argument('[args...]')
    .action((program: string, args: string[], flags: WrapFlags) => runWrapCommand(program, args, flags));
