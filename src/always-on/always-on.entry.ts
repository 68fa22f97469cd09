// The script that agents' hooks and the service manager run, as `always-on.entry.js COMMAND CAVEMAN_HOME`. Its path and
// its commands are stored in users' settings.

import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { isAgentName } from '../agents/registry.ts';
import { WRAPPED_VARIABLE } from '../agents/wrapped-variable.ts';
import { getErrorMessage, UserError } from '../util/user-error.ts';
import { checkShellBaseUrl } from './check-shell-base-url.ts';
import { ensureDaemon } from './spawn-daemon.ts';
import { type AlwaysOnState, readState } from './state.ts';
import { watchDaemon } from './watch-daemon.ts';

/** With this exit code, a hook blocks the prompt and the agent shows its stderr. */
const BLOCKING_EXIT_CODE = 2;
const STATE_POLL_INTERVAL_MS = 1000;

const [command = '', home = '', agent = ''] = process.argv.slice(2);

async function runHook(state: AlwaysOnState | undefined): Promise<void> {
  // The agent may treat an unread payload as a broken pipe.
  await buffer(process.stdin);
  if (process.env[WRAPPED_VARIABLE] || !isAgentName(agent)) return;
  checkShellBaseUrl(home, agent, state?.agents[agent]?.overrides ?? []);
  if (state) return ensureDaemon(home, state);
  // A session that began before `disable` still runs this hook, and its proxy is still listening.
  const { enabled, detail } = await (await import('./check-plain-start.ts')).checkPlainStart(agent, home);
  if (enabled) throw new UserError(detail);
}

/** It exits when no agent is enabled, and fails when the port changes, so that its manager restarts it. */
async function runService(state: AlwaysOnState | undefined): Promise<void> {
  if (!state) return;
  await watchDaemon(home, state);
  while (readState(home)?.port === state.port) await sleep(STATE_POLL_INTERVAL_MS);
  if (readState(home)) process.exitCode = 1;
}

try {
  const state = readState(home);
  if (command === 'hook') await runHook(state);
  else if (command === 'watch') await runService(state);
  else if (command === 'serve') await (await import('./serve-daemon.ts')).serveDaemon(home);
  else if (command === 'start' && state) await ensureDaemon(home, state);
} catch (error) {
  console.error(`caveman: ${getErrorMessage(error)}`);
  process.exitCode = BLOCKING_EXIT_CODE;
}
