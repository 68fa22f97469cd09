import type { Command } from 'commander';
import { addWrapOptions, runWrapCommand, type WrapFlags } from './wrap-command.ts';

export default (command: Command) =>
  addWrapOptions(command)
    .argument('[args...]', 'arguments for the agent; to show its help, pass -- --help')
    .action((args: string[], flags: WrapFlags) => runWrapCommand(command.name(), args, flags));
