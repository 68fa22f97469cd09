// Builds the commands with which an agent runs caveman's scripts, independently of the shell that installed them.
import { basename } from 'node:path';

export const HOOK_TIMEOUT_SECONDS = 10;

/** Homebrew deletes the versioned directory on upgrade, so this uses its stable symlink under opt/. */
export const getNodePath = (path = process.execPath): string => path.replace(/\/Cellar\/([^/]+)\/[^/]+\//, '/opt/$1/');

const isShellSafe = (arg: string) => /^[\w./:=+-]+$/.test(arg);

/**
 * Formats a command line for the agent's shell. On Windows that may be Git Bash, PowerShell or cmd: all three accept
 * forward slashes and double quotes, but PowerShell does not run a quoted program, so a `node` path that needs quoting
 * is replaced by a PATH lookup.
 */
export function formatShellCommand(args: string[], node = getNodePath(), platform = process.platform): string {
  if (platform !== 'win32') {
    return [node, ...args].map((arg) => (isShellSafe(arg) ? arg : `'${arg.replaceAll("'", "'\\''")}'`)).join(' ');
  }
  const [program = '', ...rest] = [node, ...args].map((arg) => arg.replaceAll('\\', '/'));
  return [isShellSafe(program) ? program : 'node', ...rest.map((arg) => (isShellSafe(arg) ? arg : `"${arg}"`))].join(
    ' ',
  );
}

/** Returns true if the settings `entry` runs one of `scripts`, from any installation path. */
export function invokesCavemanScript(entry: unknown, scripts: { args: string[] }[] = []): boolean {
  const text = JSON.stringify(entry ?? null).replaceAll('\\\\', '/');
  return scripts.some(({ args: [script = ''] }) =>
    new RegExp(`/dist/${RegExp.escape(basename(script))}(?![\\w.])`).test(text),
  );
}
