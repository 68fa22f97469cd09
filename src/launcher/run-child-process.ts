// Runs a child process transparently: signals are forwarded to it, and its exit status can be propagated.
import type { ChildProcess, SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { isatty } from 'node:tty';
import { spawn } from 'cross-spawn';
import { getErrorCode, UserError } from '../util/user-error.ts';

/**
 * A terminal sends these to the child directly. Forwarding would deliver a second Ctrl-C, which makes an agent quit.
 */
const KEYBOARD_SIGNALS: NodeJS.Signals[] = ['SIGINT', 'SIGQUIT', 'SIGBREAK'];
const FORWARDED_SIGNALS: NodeJS.Signals[] = [...KEYBOARD_SIGNALS, 'SIGTERM', 'SIGHUP'];
/** Node ignores SIGPIPE and starts its debugger on SIGUSR1. */
const NON_TERMINATING_SIGNALS = ['SIGPIPE', 'SIGUSR1'];

export interface ExitStatus {
  code: number | null;
  signal: NodeJS.Signals | null;
}

/** The error has the exit code that a shell uses: 127 for not found, 126 for not executable. */
function createSpawnError(
  command: string,
  code: string | undefined,
  remediation = 'Check its name and your PATH.',
): UserError {
  const [exitCode, message] =
    code === 'ENOENT'
      ? [127, `was not found. ${remediation}`]
      : [126, `cannot be run (${code}). Check the file's permissions.`];
  return Object.assign(new UserError(`"${command}" ${message}`), { exitCode });
}

export interface ChildProcessOptions extends SpawnOptions {
  /** Advice to print if the program is not found. */
  remediation?: string;
  onSpawn?(child: ChildProcess): void;
}

export async function runChildProcess(
  command: string,
  args: string[],
  options: ChildProcessOptions,
): Promise<ExitStatus> {
  using listeners = new DisposableStack();
  const hasTerminal = [0, 1, 2].some(isatty);
  for (const signal of FORWARDED_SIGNALS) {
    const forwardSignal = () => (hasTerminal && KEYBOARD_SIGNALS.includes(signal)) || child.kill(signal);
    process.on(signal, forwardSignal);
    listeners.defer(() => process.off(signal, forwardSignal));
  }
  const child = spawn(command, args, { stdio: 'inherit', ...options });
  options.onSpawn?.(child);
  const [code, signal] = await once(child, 'close').catch((error) => {
    throw createSpawnError(command, getErrorCode(error), options.remediation);
  });
  return { code, signal };
}

/** Makes this process exit with the same `code` or `signal`, after all its output is flushed. */
export function propagateExitStatus({ code, signal }: ExitStatus): void {
  process.exitCode = signal ? 128 + constants.signals[signal] : (code ?? 1);
  if (signal && !NON_TERMINATING_SIGNALS.includes(signal))
    process.once('exit', () => process.kill(process.pid, signal));
}
