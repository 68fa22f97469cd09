// Determines whether an agent that is started without a wrap, in the current directory and shell, uses the proxy.
import { getInstallState } from '../agents/install/install.ts';
import type { ConnectOptions } from '../agents/launcher.ts';
import { AGENTS, type AgentName } from '../agents/registry.ts';
import { getIntendedBaseUrl, readAlwaysOnRun } from '../server/always-on-url.ts';
import { getErrorMessage } from '../util/user-error.ts';
import { createHookIntegration, createServerIntegration, hasAlwaysOnHooks } from './integrations.ts';
import { readState } from './state.ts';
import { createPlainInvocation, loadEnabler } from './user-invocation.ts';

export interface PlainStart {
  agent: AgentName;
  enabled: boolean;
  /** True if a plain start goes through the proxy. */
  proxied: boolean;
  /** The outcome and, if the agent is enabled but not proxied, the cause and the fix. */
  detail: string;
}

/** Returns why an enabled agent does not go through the proxy, or undefined if it does. */
async function findObstacle(agent: AgentName, home: string): Promise<string | undefined> {
  const invocation = createPlainInvocation(process.cwd());
  const remediation = `Run \`caveman enable ${agent}\``;
  for (const integration of [createServerIntegration(home), createHookIntegration(home)]) {
    if ((await getInstallState(integration, agent, invocation.env)) !== 'installed')
      return `Its entries are incomplete, or refer to another Node or package path. ${remediation}.`;
  }
  const connections: ConnectOptions[] = [];
  await (await loadEnabler(agent)).planRouting(invocation, async (_upstream, options) => {
    connections.push(options);
    return { url: '' };
  });
  for (const { userBaseUrl, shellBaseUrl } of connections) {
    const run = readAlwaysOnRun(userBaseUrl, home);
    if (!run)
      return `A project's settings or a later change replace its base URL. ${remediation}, or \`caveman ${agent}\`.`;
    if (getIntendedBaseUrl(run, shellBaseUrl) !== getIntendedBaseUrl(run, undefined))
      return `The base URL in your environment is not the one that it is chained to. ${remediation}, or \`caveman ${agent}\`.`;
  }
  return undefined;
}

export async function checkPlainStart(agent: AgentName, home: string): Promise<PlainStart> {
  const createResult = (enabled: boolean, proxied: boolean, detail: string) => ({ agent, enabled, proxied, detail });
  if (!readState(home)?.agents[agent]) {
    return !(await hasAlwaysOnHooks(agent, home))
      ? createResult(false, false, `a plain start bypasses the proxy; \`caveman enable ${agent}\` changes that`)
      : createResult(
          true,
          false,
          `${AGENTS[agent].title} is enabled, but not in ${home}. Run \`caveman disable ${agent}\`.`,
        );
  }
  const obstacle = await findObstacle(agent, home).catch(getErrorMessage);
  return obstacle
    ? createResult(true, false, `enabled, but a plain start here does not go through the proxy. ${obstacle}`)
    : createResult(true, true, 'a plain start goes through the proxy');
}
