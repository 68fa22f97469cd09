// Selects the proxy for one run: the user's running proxy if it passes the identity challenge, otherwise an in-process
// proxy. An in-process proxy cannot be orphaned, and no other run can stop it.
import { randomBytes } from 'node:crypto';
import type { Settings } from '../config/settings.ts';
import { isLoopbackHost } from '../http/addresses.ts';
import { trackSessionSavings } from '../reports/track-session-savings.ts';
import { deriveHomeKey } from '../server/derive-home-key.ts';
import { computeNetworkDigest, enforcesProtectRules, findVerifiedProxy } from '../server/proxy-challenge.ts';
import type { Services } from '../server/route.ts';
import { createRunPath, type Run } from '../server/run-token.ts';
import { startProxy } from '../server/start-proxy.ts';
import { VERSION } from '../util/version.ts';
import { startRelay } from './start-relay.ts';

/**
 * Clears the team server's inbound authentication settings. A single-user proxy listens on loopback and requires no
 * credential.
 */
export const NO_INBOUND_CREDENTIAL: Partial<Settings> = {
  authToken: undefined,
  tokenMapFile: undefined,
  oidcIssuer: undefined,
  oidcAudience: undefined,
  oidcJwksUrl: undefined,
  tlsCertFile: undefined,
  tlsKeyFile: undefined,
  tlsClientCaFile: undefined,
};

/** Disposing of it flushes the run's records to the store. */
export interface RunListener extends AsyncDisposable {
  runUrl(run: Run): string;
}

export type ProxyObserver = (events: Services['events']) => void;

async function startPrivateProxy(settings: Settings, runKey: Buffer) {
  const proxy = await startProxy({ ...settings, listen: { host: '127.0.0.1', port: 0 } }, { runKey });
  trackSessionSavings(proxy.services);
  return proxy;
}

async function reuseListener(settings: Settings): Promise<RunListener | undefined> {
  const { home, listen: address } = settings;
  async function verifyProxyPid(): Promise<number | undefined> {
    const proxyInfo = await findVerifiedProxy(home, address);
    if (proxyInfo?.version !== VERSION || proxyInfo.needsCredential) return undefined;
    if (!enforcesProtectRules(proxyInfo, settings)) return undefined;
    // A listener with another HTTP proxy or other certificate authorities may not reach what the program can.
    return ['', proxyInfo.networkDigest].includes(computeNetworkDigest(settings)) ? proxyInfo.pid : undefined;
  }
  const pid = isLoopbackHost(address.host) ? await verifyProxyPid() : undefined;
  if (pid === undefined) return undefined;
  const runKey = deriveHomeKey(home, 'run');
  const relay = await startRelay({
    address,
    verifyProxyPid,
    pid,
    startFallbackProxy: () => startPrivateProxy(settings, runKey),
  });
  return { ...relay, runUrl: (run) => relay.url + createRunPath(run, runKey) };
}

export async function openListener(
  configuredSettings: Settings,
  allowReuse: boolean,
  observe?: ProxyObserver,
): Promise<RunListener> {
  const settings = { ...configuredSettings, ...NO_INBOUND_CREDENTIAL };
  const reusedListener = allowReuse && !settings.clientCertificate ? await reuseListener(settings) : undefined;
  if (reusedListener) return reusedListener;
  const proxy = await startPrivateProxy(settings, randomBytes(32));
  observe?.(proxy.services.events);
  return proxy;
}
