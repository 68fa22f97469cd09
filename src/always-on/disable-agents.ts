// Reverts what `enable` did. It needs no running proxy, and does not stop one that a session still uses.
import {
  type InstallResult,
  loadInstaller,
  runInstallTransaction,
  stageIntegration,
} from '../agents/install/install.ts';
import { syncManagedFile } from '../agents/install/managed-file.ts';
import { readSettingValue, revertOverride } from '../agents/install/setting-overrides.ts';
import type { Invocation } from '../agents/launcher.ts';
import { AGENTS, type AgentName } from '../agents/registry.ts';
import { getCavemanHome } from '../config/caveman-home.ts';
import { findRunToken, readAlwaysOnRun, restoreBaseUrl } from '../server/always-on-url.ts';
import { createHookIntegration, createServerIntegration, hasAlwaysOnHooks } from './integrations.ts';
import { lockState } from './lock-state.ts';
import { getStatePath, readState, serializeState } from './state.ts';
import { CONFIG_DIRECTORY_VARIABLE, createPlainInvocation, loadEnabler } from './user-invocation.ts';
import { describeUserService, runServiceCommands } from './user-service.ts';

/**
 * If CAVEMAN_HOME was deleted, the agent still has the hooks and a base URL. Returns the settings that may hold that
 * URL, or undefined if the agent has no hooks.
 */
async function findUnrecordedSettings(agent: AgentName, home: string, invocation: Invocation) {
  if (!(await hasAlwaysOnHooks(agent, home))) return undefined;
  return (await (await loadEnabler(agent)).planRouting(invocation, async () => ({ url: '' }))).overrides;
}

export async function disableAgents(agents: readonly AgentName[], dryRun = false): Promise<InstallResult> {
  const invocation = createPlainInvocation();
  const { env } = invocation;
  const home = getCavemanHome(env);
  using _lock = !dryRun && readState(home) ? await lockState(home) : undefined;
  const state = readState(home);
  const targets = await Promise.all(
    agents.map(async (agent) => ({
      agent,
      installer: await loadInstaller(agent),
      record: state?.agents[agent],
      unrecordedSettings: state?.agents[agent] ? undefined : await findUnrecordedSettings(agent, home, invocation),
    })),
  );
  const remainingAgents = Object.entries(state?.agents ?? {}).filter(
    ([name]) => !agents.some((agent) => agent === name),
  );
  const remainingState =
    state && remainingAgents.length > 0 ? { ...state, agents: Object.fromEntries(remainingAgents) } : undefined;
  const baseEnv = Object.fromEntries(Object.entries(env).filter(([name]) => !CONFIG_DIRECTORY_VARIABLE.test(name)));
  const service = describeUserService([], env, home);

  return runInstallTransaction({ remove: true, dryRun, env }, (context) => {
    for (const { agent, installer, record, unrecordedSettings } of targets) {
      if (!record && !unrecordedSettings) continue;
      for (const directoryEnv of record?.directoryEnvs ?? [env]) {
        const directoryContext = { ...context, env: { ...baseEnv, ...directoryEnv } };
        stageIntegration(createHookIntegration(home), agent, installer, directoryContext);
        stageIntegration(createServerIntegration(home, false), agent, installer, {
          ...directoryContext,
          shouldInstall: record?.hadServer ?? false,
        });
      }
      const unrecordedOverrides = (unrecordedSettings ?? []).flatMap((setting) => {
        const value = readSettingValue(setting, context);
        return findRunToken(value) ? { ...setting, value, previous: value } : [];
      });
      // `previous` is a URL of the proxy if the state file was lost, and that port is about to close.
      for (const override of (record?.overrides ?? unrecordedOverrides).toReversed())
        revertOverride({ ...override, previous: restoreBaseUrl(override.previous, 'settings', home) }, context);
      if (unrecordedOverrides.some(({ value }) => !readAlwaysOnRun(value, home)))
        context.addNote(
          `${getStatePath(home)} is missing. If ${AGENTS[agent].title} had a base URL of yours, set it again.`,
        );
    }
    if (!remainingState && context.transaction.read(service.path) !== undefined) {
      syncManagedFile(context, service.path, '');
      // systemd finds the links to remove through the unit file, so this precedes its deletion.
      if (!dryRun) runServiceCommands(service.unregisterCommands, env);
    }
    return { [getStatePath(home)]: serializeState(remainingState) };
  });
}
