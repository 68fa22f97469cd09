// Runs one command of a CLI program. Only that command's module is loaded, to minimize startup time.
import type { Command } from 'commander';
import { getErrorCode, UserError } from '../util/user-error.ts';
import { VERSION } from '../util/version.ts';

export interface CommandEntry {
  summary: string;
  /** The module's default export adds the command's arguments, options and action. */
  load(): Promise<{ default(command: Command): unknown }>;
}

export type Commands = Record<string, CommandEntry>;

export interface Program {
  name: string;
  summary: string;
  /** Commands, grouped by their `--help` heading. */
  groups: Record<string, Commands>;
  /** Wraps the execution of the selected command. */
  wrapExecution?(program: Command, run: () => Promise<unknown>): Promise<unknown>;
}

function exitOnBrokenPipe(error: Error): void {
  if (getErrorCode(error) !== 'EPIPE') throw error;
  process.exit(0);
}

export async function runProgram(
  { name, summary, groups, wrapExecution = (_, run) => run() }: Program,
  argv = process.argv.slice(2),
): Promise<void> {
  const { Command } = await import('commander');
  const program = new Command(name).description(summary).version(VERSION).enablePositionalOptions().helpCommand(false);
  const args = argv[0] === 'help' ? [...argv.slice(1), '--help'] : argv;
  const [selectedName] = args;
  process.stdout.on('error', exitOnBrokenPipe);
  try {
    for (const [heading, commands] of Object.entries(groups)) {
      for (const [commandName, entry] of Object.entries(commands)) {
        const command = program.command(commandName).description(entry.summary).helpGroup(`${heading}:`);
        if (commandName === selectedName) (await entry.load()).default(command);
      }
    }
    await wrapExecution(program, () => program.parseAsync(args, { from: 'user' }));
  } catch (error) {
    // A system error's message already names the syscall and the path, so it is printed without a stack trace.
    if (!(error instanceof UserError || (error instanceof Error && 'syscall' in error))) throw error;
    console.error(`${name}: ${error.message}`);
    process.exitCode = error instanceof UserError ? error.exitCode : 1;
  }
}
