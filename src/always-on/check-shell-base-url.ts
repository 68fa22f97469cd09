// An agent's settings override its environment. Once it is enabled, `ANTHROPIC_BASE_URL=gateway claude` would send
// that gateway's API key to another host, so the hook compares the two and blocks the prompt.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import type { SettingOverride } from '../agents/install/setting-overrides.ts';
import { getIntendedBaseUrl, readAlwaysOnRun } from '../server/always-on-url.ts';
import { UserError } from '../util/user-error.ts';

/** Returns the variable as it was when the parent process started: '' if unset, or undefined if unreadable (Windows). */
function readParentVariable(name: string): string | undefined {
  try {
    const assignments =
      process.platform === 'darwin'
        ? execFileSync('ps', ['-Eww', '-o', 'command=', '-p', `${process.ppid}`], { encoding: 'utf8' }).split(/\s/)
        : readFileSync(`/proc/${process.ppid}/environ`, 'utf8').split('\0');
    const findValue = (key: string) =>
      assignments.findLast((assignment) => assignment.startsWith(`${key}=`))?.slice(key.length + 1);
    // Without PATH, the system has withheld the environment.
    return findValue(name) ?? (findValue('PATH') ? '' : undefined);
  } catch {
    return undefined;
  }
}

/** `overrides` are those of `agent`, which must be the parent process. */
export function checkShellBaseUrl(home: string, agent: string, overrides: SettingOverride[]): void {
  for (const { path, value, shadowedVariable } of overrides) {
    const run = shadowedVariable && readAlwaysOnRun(String(value), home);
    if (!run) continue;
    // An `env` setting replaces the variable in the hook's own environment, unless a project's settings override it.
    const isReplaced = path.at(-1) === shadowedVariable;
    if (isReplaced && process.env[shadowedVariable] !== value) continue;
    const shellBaseUrl = isReplaced ? readParentVariable(shadowedVariable) : (process.env[shadowedVariable] ?? '');
    if (getIntendedBaseUrl(run, shellBaseUrl) === getIntendedBaseUrl(run, undefined)) continue;
    throw new UserError(
      `${shadowedVariable} in your environment differs from the URL that \`caveman enable\` chained to, so the prompt was not sent. Run \`caveman ${agent}\` to use it once, or \`caveman enable ${agent}\` to keep it.`,
    );
  }
}
