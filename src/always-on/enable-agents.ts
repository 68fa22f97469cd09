// Routes plain agents through the always-on proxy. Their settings change only after it has answered, and all or none.
import { randomInt } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import {
  detectInstalledAgents,
  getInstallState,
  type InstallResult,
  loadInstaller,
  runInstallTransaction,
  stageIntegration,
} from '../agents/install/install.ts';
import { syncManagedFile } from '../agents/install/managed-file.ts';
import { applyOverride, isSameSetting } from '../agents/install/setting-overrides.ts';
import type { Invocation } from '../agents/launcher.ts';
import { AGENTS, type AgentName } from '../agents/registry.ts';
import { formatAddress } from '../config/proxy-settings.ts';
import type { Environment } from '../config/resolve-settings.ts';
import { loadSettings, type Settings, settingsSchema } from '../config/settings.ts';
import { isPortOpen } from '../http/is-port-open.ts';
import { NETWORK_VARIABLE, pickVariables } from '../http/network-variables.ts';
import { findVerifiedProxy } from '../server/proxy-challenge.ts';
import { getTeamProxyUrl } from '../team-client/team-proxy.ts';
import { applyFileChanges, createFileTransaction } from '../util/file-transaction.ts';
import { getDistPath } from '../util/package-paths.ts';
import { UserError } from '../util/user-error.ts';
import { applyContextLimit } from './apply-context-limit.ts';
import { createConnector } from './create-connector.ts';
import { createHookIntegration, createServerIntegration, getEntryCommand } from './integrations.ts';
import { lockState } from './lock-state.ts';
import { ensureDaemon } from './spawn-daemon.ts';
import { type AlwaysOnState, getProxyAddress, getStatePath, readState, serializeState } from './state.ts';
import { CONFIG_DIRECTORY_VARIABLE, createPlainInvocation, loadEnabler } from './user-invocation.ts';
import { describeUserService, runServiceCommands } from './user-service.ts';

/** Below every system's ephemeral range, from which an outgoing connection could take the port after a reboot. */
const PORT_RANGE = [20_000, 32_000] as const;

export interface EnableOptions {
  dryRun?: boolean;
  /** False to skip the user's service manager. */
  service?: boolean;
  /** Resolves to the user's choice, or to undefined if the user cannot be asked. */
  confirmStatusLine?(): Promise<boolean | undefined>;
}

async function selectPort(home: string, currentPort: number | undefined): Promise<number> {
  for (let port = currentPort ?? randomInt(...PORT_RANGE); ; port = randomInt(...PORT_RANGE)) {
    const address = getProxyAddress({ port });
    if (!(await isPortOpen(address)) || (port === currentPort && (await findVerifiedProxy(home, address)))) return port;
  }
}

/** Returns the variables that configure the proxy. No secret is ever written to disk. */
function captureProxyEnv({ env, databaseUrl, encryptionKey }: Settings): Environment {
  const teamProxyUrl = getTeamProxyUrl(env);
  if (teamProxyUrl)
    throw new UserError(
      `Only a wrap can use the team proxy at ${teamProxyUrl}. Run \`caveman AGENT\`, or \`caveman logout\`.`,
    );
  if (databaseUrl || encryptionKey) {
    const variable = settingsSchema[databaseUrl ? 'databaseUrl' : 'encryptionKey'].env;
    throw new UserError(
      `The always-on proxy starts without a shell, and ${variable} is never saved. Unset it, or run \`caveman AGENT\`.`,
    );
  }
  const settingVariables = Object.values(settingsSchema).flatMap(({ env: name, secret }) =>
    name && !secret ? name : [],
  );
  return {
    ...pickVariables(env, new RegExp(`^(?:${settingVariables.join('|')}|SSL_CERT_DIR)$`)),
    ...pickVariables(env, NETWORK_VARIABLE),
  };
}

async function planAgent(
  agent: AgentName,
  state: AlwaysOnState,
  settings: Settings,
  invocation: Invocation,
  options: EnableOptions,
) {
  const [enabler, installer, launcher] = await Promise.all([
    loadEnabler(agent),
    loadInstaller(agent),
    AGENTS[agent].loadLauncher(),
  ]);
  const origin = `http://${formatAddress(getProxyAddress(state))}`;
  const connect = createConnector(settings, agent, origin, options.dryRun ?? false);
  const { overrides, notice } = await enabler.planRouting(invocation, connect);
  const notes = notice ? [notice] : [];
  const earlierRecord = state.agents[agent];
  const contextLimit = settings.mode === 'record' ? undefined : settings.contextLimit;
  const limitOverride = contextLimit ? enabler.planContextLimit?.(invocation, contextLimit) : undefined;
  if (contextLimit && !limitOverride)
    notes.push(`${AGENTS[agent].title} gets context.limit only when it is started as \`caveman ${agent}\`.`);
  if (enabler.planStatusLine) {
    const args = [getDistPath('statusline.cjs'), settings.home];
    const { override, currentValue } = enabler.planStatusLine(invocation, args);
    // A status line that the user has edited in any way is the user's.
    const isUnedited = earlierRecord?.overrides.some(({ value }) => isDeepStrictEqual(value, currentValue));
    const isAccepted = isUnedited || (!currentValue && (await options.confirmStatusLine?.()));
    if (isAccepted) overrides.push(override);
    else if (currentValue)
      notes.push('Your status line was kept. To add the saving to it, pipe its input to `caveman statusline`.');
    else if (isAccepted === undefined)
      notes.push(`To show the saving in its status line, run \`caveman enable ${agent} --statusline\`.`);
  }
  const hadServer =
    earlierRecord?.hadServer ??
    (await getInstallState(createServerIntegration(settings.home), agent, invocation.env)) !== 'absent';
  const env = pickVariables(launcher.default.readConfiguredEnv?.(invocation) ?? {}, NETWORK_VARIABLE);
  const directoryEnv = pickVariables(invocation.env, CONFIG_DIRECTORY_VARIABLE);
  const otherDirectoryEnvs = earlierRecord?.directoryEnvs.filter((other) => !isDeepStrictEqual(other, directoryEnv));
  const directoryEnvs = [...(otherDirectoryEnvs ?? []), directoryEnv];
  const record = { overrides: earlierRecord?.overrides ?? [], hadServer, env, directoryEnvs };
  return { agent, installer, overrides, limitOverride, notes, record };
}

function writeState(home: string, state: AlwaysOnState | undefined): void {
  const transaction = createFileTransaction();
  transaction.write(getStatePath(home), serializeState(state));
  applyFileChanges(transaction.getChanges());
}

/** If `requestedAgents` is empty, enables each installed agent that can be routed, and reports the others. */
export async function enableAgents(requestedAgents: AgentName[], options: EnableOptions): Promise<InstallResult> {
  const { dryRun = false } = options;
  const invocation = createPlainInvocation();
  const { env } = invocation;
  const settings = await loadSettings(env);
  const { home } = settings;
  using _lock = dryRun ? undefined : await lockState(home);
  const previousState = readState(home);
  const command = getEntryCommand();
  const service = describeUserService([...command, 'watch', home], env, home);
  const usesService = options.service !== false && runServiceCommands([service.probeCommand], env);
  const state: AlwaysOnState = {
    port: await selectPort(home, previousState?.port),
    command,
    env: captureProxyEnv(settings),
    agents: { ...previousState?.agents },
    hasService: usesService || (previousState?.hasService ?? false),
  };
  // A new port must reach every enabled agent.
  const movedAgents = state.port === previousState?.port ? [] : (Object.keys(state.agents) as AgentName[]);
  const requiredAgents = new Set([...requestedAgents, ...movedAgents]);
  const optionalAgents = requestedAgents.length > 0 ? [] : await detectInstalledAgents(env);
  const [plans, skipNotes]: [Awaited<ReturnType<typeof planAgent>>[], string[]] = [[], []];
  for (const agent of requiredAgents.union(new Set(optionalAgents))) {
    try {
      plans.push(await planAgent(agent, state, settings, invocation, options));
    } catch (error) {
      if (requiredAgents.has(agent) || !(error instanceof UserError)) throw error;
      skipNotes.push(`Skipped ${agent}: ${error.message}`);
    }
  }
  if (plans.length === 0)
    throw new UserError(skipNotes.join('\n') || 'No supported agent is installed. Install one, or name it.');
  for (const { agent, record } of plans) state.agents[agent] = record;

  using rollback = new DisposableStack();
  if (!dryRun) {
    writeState(home, state);
    rollback.defer(() => writeState(home, previousState));
    await ensureDaemon(home, state);
  }
  const result = runInstallTransaction({ dryRun, env }, (context) => {
    for (const { agent, installer, overrides, limitOverride, notes, record } of plans) {
      const earlierOverrides = record.overrides;
      const appliedOverrides = overrides.map((override) =>
        applyOverride(
          override,
          context,
          earlierOverrides.find((earlier) => isSameSetting(earlier, override)),
        ),
      );
      const keptOverrides = earlierOverrides.filter(
        (earlier) => !earlier.isContextLimit && !overrides.some((override) => isSameSetting(earlier, override)),
      );
      record.overrides = [
        ...keptOverrides,
        ...appliedOverrides,
        ...applyContextLimit(limitOverride, earlierOverrides, context),
      ];
      for (const integration of [createServerIntegration(home), createHookIntegration(home)])
        stageIntegration(integration, agent, installer, context);
      if (!dryRun) context.addNote(`From its next start, plain \`${agent}\` goes through the proxy.`);
      notes.forEach(context.addNote);
    }
    if (usesService) syncManagedFile(context, service.path, service.definition);
    return { [getStatePath(home)]: serializeState(state) };
  });
  rollback.move();
  result.notes.push(...skipNotes);
  if (dryRun) return result;

  if (usesService && previousState?.hasService) runServiceCommands(service.unregisterCommands, env);
  result.notes.push(
    usesService && runServiceCommands(service.registerCommands, env)
      ? `${service.managerName} starts the proxy at login.`
      : `${usesService ? `${service.managerName} did not accept the service` : 'No service was registered'}, so each agent starts the proxy when it needs it.`,
  );
  return result;
}
