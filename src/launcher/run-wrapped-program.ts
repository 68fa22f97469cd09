// Runs one program through the proxy. No process, file or settings change remains afterwards.
import type { StdioOptions } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import type { LaunchContext } from '../agents/launcher.ts';
import { AGENTS, isAgentName } from '../agents/registry.ts';
import { getRetrieveServerArgs } from '../agents/retrieve-server.ts';
import { createWrappedEnvironment, restoreUserEnvironment } from '../agents/run-environment.ts';
import type { Mode } from '../config/proxy-settings.ts';
import { loadSettings, type Settings } from '../config/settings.ts';
import { NETWORK_VARIABLE } from '../http/network-variables.ts';
import { UserError } from '../util/user-error.ts';
import { createRunRouter } from './create-run-router.ts';
import { applyProgramNetwork } from './network-settings.ts';
import type { ProxyObserver } from './open-listener.ts';
import { type ExitStatus, runChildProcess } from './run-child-process.ts';
import { createRunDirectory, removeOrphanedRunDirectories } from './run-directory.ts';

/**
 * In addition to `NETWORK_VARIABLE`, the variables that the MCP server needs to locate the store, the team proxy and
 * the keychain.
 */
const MCP_SERVER_VARIABLE = /^(?:CAVE(?:MAN)?_\w+|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR)$/;

export interface WrapOptions {
  /** An agent is identified by its file name. Any other program receives the provider SDKs' environment variables. */
  command: string;
  args: string[];
  /** Defaults to the configured mode. */
  mode?: Mode;
  /** Defaults to the configured limit, except in record mode. 0 means no limit. */
  contextLimit?: number;
  /** Receives the events of a proxy dedicated to this run. */
  observe?: ProxyObserver;
  stdio?: StdioOptions;
}

export interface WrappedRunResult extends ExitStatus {
  runId: string;
  startedAt: number;
  settings: Settings;
  /** The URL of the team proxy, if the run used it. */
  teamProxyUrl?: string;
}

export async function runWrappedProgram({
  command,
  args,
  mode,
  contextLimit,
  observe,
  stdio = 'inherit',
}: WrapOptions): Promise<WrappedRunResult> {
  const name = basename(command).replace(/\.(?:exe|cmd)$/i, '');
  const agent = isAgentName(name) ? AGENTS[name] : undefined;
  const { default: launcher } = await (agent?.loadLauncher() ?? import('./generic-launcher.ts'));
  if (contextLimit && !launcher.supportsContextLimit)
    throw new UserError(`${name} has no compaction threshold that caveman can set. Remove --context-limit.`);
  const env = restoreUserEnvironment(process.env);
  const invocation = { args, env, cwd: process.cwd() };
  const settings = applyProgramNetwork(await loadSettings(env), launcher, invocation);
  const [run, startedAt] = [
    { id: randomUUID(), agent: name, mode: mode ?? settings.mode, directory: invocation.cwd },
    Date.now(),
  ];

  await using cleanup = new AsyncDisposableStack();
  const createTempDirectory = () => cleanup.use(createRunDirectory()).path;
  cleanup.defer(removeOrphanedRunDirectories);
  const router = cleanup.use(
    createRunRouter(settings, run, { observe, hasModeOverride: mode !== undefined, createTempDirectory }),
  );
  const context: LaunchContext = {
    connect: router.connect,
    contextLimit: contextLimit ?? (run.mode === 'record' ? undefined : settings.contextLimit),
    home: settings.home,
    defer: (callback) => cleanup.defer(callback),
    mcpServer: {
      command: process.execPath,
      args: getRetrieveServerArgs(settings.home),
      variableNames: Object.keys(env).filter((key) => MCP_SERVER_VARIABLE.test(key) || NETWORK_VARIABLE.test(key)),
    },
    createTempDirectory,
  };
  const plan = await launcher.launch(invocation, context);
  if (plan.notice) console.error(`caveman: ${plan.notice}`);
  const exitStatus = await runChildProcess(command, plan.args, {
    env: createWrappedEnvironment(env, { ...router.getTrustEnv(), ...plan.env }),
    stdio,
    remediation: agent && `Install it with: ${agent.installCommand}`,
  });
  return { ...exitStatus, runId: run.id, startedAt, settings, teamProxyUrl: router.getUsedTeamProxyUrl() };
}
