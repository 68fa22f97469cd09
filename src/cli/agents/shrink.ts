import type { Command } from 'commander';
import { runShrink } from '../../hooks/shrink.ts';
import { propagateExitStatus } from '../../launcher/run-child-process.ts';
import { UserError } from '../../util/user-error.ts';

export default (command: Command) =>
  command
    .usage('[-- command [args...]]')
    .argument(
      '[command...]',
      'the command to run; its exit code, signal and stderr are preserved. Default: compress stdin',
    )
    .passThroughOptions()
    .action(async (args: string[]) => {
      if (args.length === 0 && process.stdin.isTTY)
        throw new UserError('Pass a command after --, or pipe text to stdin.');
      propagateExitStatus(await runShrink(args));
    });
