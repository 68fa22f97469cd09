// Builds telemetry events and passes them to a detached process. No failure in this module can fail a command.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { isatty } from 'node:tty';
import { fileURLToPath } from 'node:url';
import type { Command } from 'commander';
import { AGENT_NAMES, AGENTS } from '../agents/registry.ts';
import { getSiblingEntryUrl } from '../util/package-paths.ts';
import { UserError } from '../util/user-error.ts';
import { ensureConsent } from './controls.ts';
import { type EventFields, pickValidFields } from './event.ts';

const IN_PROCESS_TIMEOUT_MS = 1500;
/** Agents run `hook` and `mcp` very frequently. `telemetry` must not report an opt-out. */
const UNREPORTED_COMMANDS = ['hook', 'mcp', 'telemetry'];
/** Short flags are in each agent's `shortResumeFlags`, because Codex uses `-c` for a config override. */
const RESUME_ARGUMENT_PATTERN = /^(?:resume|--resume|--continue|--session|--restore-chat-history)(?:=|$)/;

function tryEnsureConsent(hasTerminal: boolean): string | undefined {
  try {
    return ensureConsent(hasTerminal);
  } catch {
    // Consent that cannot be saved counts as no consent.
    return undefined;
  }
}

async function dispatchEvent(fields: EventFields): Promise<void> {
  // Check consent again, because the user may have opted out during a long-running command.
  const installId = tryEnsureConsent(false);
  if (!installId) return;
  const event = pickValidFields({ ...fields, install_id: installId, timestamp: new Date().toISOString() });
  try {
    const sender = spawn(
      process.execPath,
      [fileURLToPath(getSiblingEntryUrl('send-telemetry.entry', import.meta.url))],
      {
        // Not passed as an argument: other users can read process arguments, and the install ID is sufficient to delete
        // its events.
        env: { ...process.env, CAVEMAN_TELEMETRY_EVENT: JSON.stringify(event) },
        detached: true,
        stdio: 'ignore',
        windowsHide: true,
      },
    );
    await once(sender, 'spawn');
    sender.unref();
  } catch {
    await import('./send.ts').then(({ sendEvent }) => sendEvent(event, IN_PROCESS_TIMEOUT_MS)).catch(() => {});
  }
}

function classifyError(error: unknown): string {
  if (error instanceof UserError) return 'user';
  return error instanceof Error && 'syscall' in error ? 'system' : 'internal';
}

async function runAndReport<Result>(run: () => Result | Promise<Result>, report: (outcome: EventFields) => unknown) {
  const startMs = performance.now();
  let errorClass: string | undefined;
  try {
    const result = await run();
    if (process.exitCode) errorClass = 'exit_code';
    return result;
  } catch (error) {
    errorClass = classifyError(error);
    throw error;
  } finally {
    const duration_ms = Math.round(performance.now() - startMs);
    await report({ duration_ms, outcome: errorClass ? 'error' : 'ok', error_class: errorClass });
  }
}

/** Reports only the command names that `program` declares, never raw user input. */
export async function reportCommand(program: Command, run: () => Promise<unknown>, args = process.argv.slice(2)) {
  const command = program.commands.find((candidate) => candidate.name() === args[0]);
  if (!command || UNREPORTED_COMMANDS.includes(command.name()) || !tryEnsureConsent(isatty(0) && isatty(2)))
    return run();
  const names = {
    command: command.name(),
    subcommand: command.commands.find((candidate) => candidate.name() === args[1])?.name(),
    agent: AGENT_NAMES.find(
      (agent) => agent === args[0] || (agent === args[1] && /^(?:wrap|setup)$/.test(command.name())),
    ),
  };
  const { agent } = names;
  if (agent && command.name() !== 'setup') {
    const isResumed = args.some(
      (argument) => RESUME_ARGUMENT_PATTERN.test(argument) || AGENTS[agent].shortResumeFlags?.includes(argument),
    );
    void dispatchEvent({ event: 'session_start', agent, session_source: isResumed ? 'resumed' : 'new' });
  }
  return runAndReport(run, (outcome) => dispatchEvent({ event: 'command', ...names, ...outcome }));
}

export const reportToolCall = <Result>(tool: string, run: () => Result | Promise<Result>): Promise<Result> =>
  runAndReport(run, (outcome) => void dispatchEvent({ event: 'mcp_tool', tool, ...outcome }));
