import type { Command } from 'commander';
import { cavememCommands } from './cavemem-commands.ts';

export default (memory: Command) => {
  for (const [name, { summary }] of Object.entries(cavememCommands)) memory.command(name).description(summary);
  memory.helpCommand(false).hook('preSubcommand', async (_, subcommand) => {
    (await cavememCommands[subcommand.name()]?.load())?.default(subcommand);
  });
};
