import type { Command } from 'commander';

export default (command: Command) =>
  command
    .addHelpText('after', "\nIt reads Claude Code's status line JSON from stdin.")
    .action(async () => void (await import('../../hooks/statusline.ts')));
