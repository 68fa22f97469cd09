// The entry points of telemetry. If CAVEMAN_TELEMETRY_URL is unset, no event is sent, and the reporter is loaded only
// to save an opt-out.
import type { Command } from 'commander';

const { env } = process;

const importReporter = () => import('./report.ts');

/** Runs one `caveman` command and reports its outcome. */
export async function withTelemetry(program: Command, run: () => Promise<unknown>): Promise<void> {
  // An opt-out in the environment is saved even if CAVEMAN_TELEMETRY_URL is unset.
  const mayOptOut = (env.DO_NOT_TRACK || env.CAVEMAN_TELEMETRY) && process.stderr.isTTY;
  await (env.CAVEMAN_TELEMETRY_URL || mayOptOut ? (await importReporter()).reportCommand(program, run) : run());
}

/** Runs one MCP tool call and reports its name, duration and outcome. */
export async function withToolTelemetry<Result>(tool: string, run: () => Result | Promise<Result>): Promise<Result> {
  return env.CAVEMAN_TELEMETRY_URL ? (await importReporter()).reportToolCall(tool, run) : run();
}
