// The part of `caveman status` that describes the always-on proxy and each installed agent.
import { detectInstalledAgents } from '../agents/install/install.ts';
import { formatAddress } from '../config/proxy-settings.ts';
import { findVerifiedProxy } from '../server/proxy-challenge.ts';
import { checkPlainStart } from './check-plain-start.ts';
import { getProxyAddress, readState } from './state.ts';

export async function readAlwaysOnStatus(home: string) {
  const state = readState(home);
  const address = state && getProxyAddress(state);
  const proxyInfo = address && (await findVerifiedProxy(home, address));
  return {
    alwaysOn: address ? { address: formatAddress(address), running: Boolean(proxyInfo), pid: proxyInfo?.pid } : null,
    agents: await Promise.all((await detectInstalledAgents()).map((agent) => checkPlainStart(agent, home))),
  };
}

export function describeAlwaysOnStatus({ alwaysOn, agents }: Awaited<ReturnType<typeof readAlwaysOnStatus>>): string[] {
  const proxyLine = alwaysOn?.running
    ? `Always on listening on ${alwaysOn.address} (process ${alwaysOn.pid})`
    : `Always on not listening on ${alwaysOn?.address}; the next agent starts it`;
  return [...(alwaysOn ? [proxyLine] : []), ...agents.map(({ agent, detail }) => `${agent.padEnd(9)} ${detail}`)];
}
