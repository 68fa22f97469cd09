// Checks each agent's own settings for problems.
import { findExecutable } from '../../agents/find-executable.ts';
import { getInstallState, loadInstaller } from '../../agents/install/install.ts';
import { AGENTS, type AgentName } from '../../agents/registry.ts';
import { checkPlainStart } from '../../always-on/check-plain-start.ts';
import type { Environment } from '../../config/resolve-settings.ts';
import { createSetupIntegration } from '../../hooks/setup-integration.ts';
import { getUrlHost, getUrlPort, isLoopbackHost } from '../../http/addresses.ts';
import { isPortOpen } from '../../http/is-port-open.ts';
import { memoryIntegration } from '../../memory/integration.ts';
import { UserError } from '../../util/user-error.ts';

const BASE_URL_VARIABLE = /^(?:ANTHROPIC|OPENAI|GOOGLE_GEMINI)_BASE_URL$/;

/**
 * Throws if a base URL in `env` names a loopback port with no listener, which breaks the agent when it runs without
 * caveman.
 */
export async function checkBaseUrls(env: Environment, sourceName: string): Promise<void> {
  for (const [name, value] of Object.entries(env)) {
    const url = BASE_URL_VARIABLE.test(name) ? URL.parse(value ?? '') : null;
    if (
      url &&
      isLoopbackHost(getUrlHost(url)) &&
      !(await isPortOpen({ host: getUrlHost(url), port: getUrlPort(url) }))
    ) {
      throw new UserError(
        `${name} in ${sourceName} points to ${url.host}, which accepts no connections. Remove it, or start that server.`,
      );
    }
  }
}

export const isMemoryInstalled = async (agent: AgentName, env: Environment): Promise<boolean> =>
  (await getInstallState(memoryIntegration, agent, env)) !== 'absent';

export async function checkAgent(agent: AgentName, home: string, env: Environment): Promise<string> {
  const { default: launcher } = await AGENTS[agent].loadLauncher();
  const variables = launcher.readConfiguredEnv?.({ args: [], env, cwd: process.cwd() }) ?? {};
  const plainStart = await checkPlainStart(agent, home);
  if (plainStart.enabled && !plainStart.proxied) throw new UserError(plainStart.detail);
  if (!plainStart.enabled) await checkBaseUrls(variables, `${AGENTS[agent].title}'s settings`);

  const integrations = [
    [`caveman setup ${agent}`, createSetupIntegration(home)],
    ['caveman init', memoryIntegration],
  ] as const;
  const installedCommands: string[] = [];
  for (const [command, integration] of integrations) {
    // `enable` has taken over the MCP server entry that `setup` writes.
    if (plainStart.enabled && integration !== memoryIntegration) continue;
    const state = await getInstallState(integration, agent, env);
    if (state === 'installed') installedCommands.push(`\`${command}\``);
    if (state === 'outdated')
      throw new UserError(
        `The entries that \`${command}\` installed are incomplete, or refer to another Node or package path. Run it again.`,
      );
  }
  if (installedCommands.length > 0) (await loadInstaller(agent)).assertHooksEnabled?.(env);
  const executablePath = findExecutable(agent, env) ?? 'not on PATH';
  const setupText = installedCommands.length > 0 && `set up by ${installedCommands.join(' and ')}`;
  return [executablePath, setupText, plainStart.detail].filter(Boolean).join('; ');
}
