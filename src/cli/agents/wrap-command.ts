// Options and action shared by `caveman AGENT`, `caveman wrap` and `caveman run`.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseContextLimit } from '../../config/cost-settings.ts';
import { formatRunSummary } from '../../launcher/format-run-summary.ts';
import { propagateExitStatus } from '../../launcher/run-child-process.ts';
import { runWrappedProgram } from '../../launcher/run-wrapped-program.ts';
import { getErrorMessage } from '../../util/user-error.ts';

export interface WrapFlags {
  off?: boolean;
  pixel?: boolean;
  contextLimit?: number;
}

/** Returns 0 for `off`. */
function parseContextLimitOption(value: string): number {
  try {
    return parseContextLimit(value) ?? 0;
  } catch (error) {
    throw new InvalidArgumentError(getErrorMessage(error));
  }
}

/** Caveman's options come first. The first unknown argument and all later ones are passed to the program. */
export const addWrapOptions = (command: Command) =>
  command
    .option('--off', 'only measure; results that were compressed earlier keep their replacement')
    .addOption(new Option('--pixel', 'also send long results as images where that costs less').conflicts('off'))
    .option(
      '--context-limit <tokens>',
      'make the agent compact before this size, such as 200k',
      parseContextLimitOption,
    )
    .allowUnknownOption()
    .passThroughOptions();

export async function runWrapCommand(
  command: string,
  args: string[],
  { off, pixel, contextLimit }: WrapFlags,
): Promise<void> {
  const result = await runWrappedProgram({
    command,
    args,
    contextLimit,
    mode: off ? 'record' : pixel ? 'pixel' : undefined,
  });
  console.error(`caveman: ${await formatRunSummary(result)}`);
  propagateExitStatus(result);
}
