// An HMAC challenge that lets a command verify that a listener is our proxy before sending it any credential.
import { createHmac, randomUUID } from 'node:crypto';
import { json } from 'node:stream/consumers';
import { listProtectRules } from '../config/protect-settings.ts';
import { type Address, formatAddress } from '../config/proxy-settings.ts';
import type { Settings } from '../config/settings.ts';
import { isLoopbackHost } from '../http/addresses.ts';
import { HttpError } from '../http/http-error.ts';
import { NETWORK_VARIABLE, pickVariables } from '../http/network-variables.ts';
import { http } from '../http/node-http.ts';
import { sendJson } from '../http/send-json.ts';
import { isRecord } from '../util/is-record.ts';
import { VERSION } from '../util/version.ts';
import { deriveHomeKey } from './derive-home-key.ts';
import type { Route, Services } from './route.ts';

const CHALLENGE_PATH = '/caveman/v1/proof';
const TIMEOUT_MS = 2000;

/** The HMAC covers `port`, so that another process cannot relay the challenge to a real proxy. */
const computeChallengeResponse = (home: string, nonce: string, port: number | undefined) =>
  createHmac('sha256', deriveHomeKey(home, 'proof')).update(`${port} ${nonce}`).digest('base64url');

export interface ProxyInfo {
  version: string;
  pid: number;
  mode: string;
  needsCredential: boolean;
  networkDigest: string;
  protectDigest: string;
}

/**
 * Equal for two proxies that reach providers the same way; empty if nothing is configured. It is keyed because a proxy
 * URL may contain a password.
 */
export function computeNetworkDigest({ home, env, caBundle, upstreamProxy }: Settings): string {
  const entries = Object.entries({
    ...pickVariables(env, NETWORK_VARIABLE),
    caBundle,
    upstreamProxy: upstreamProxy === 'env' ? undefined : upstreamProxy,
  }).filter(([, value]) => value);
  if (entries.length === 0) return '';
  return createHmac('sha256', deriveHomeKey(home, 'network'))
    .update(JSON.stringify(entries.sort()))
    .digest('base64url');
}

/** It is keyed because any local user can request it. */
const computeProtectDigest = (settings: Settings) =>
  createHmac('sha256', deriveHomeKey(settings.home, 'network'))
    .update(JSON.stringify(listProtectRules(settings).sort()))
    .digest('base64url');

/** Returns false if `settings` has protect rules, and the proxy was started with other ones. */
export const enforcesProtectRules = ({ protectDigest }: ProxyInfo, settings: Settings): boolean =>
  listProtectRules(settings).length === 0 || protectDigest === computeProtectDigest(settings);

export const createChallengeRoute = ({ settings, store, identity }: Services): Route => ({
  name: 'proof',
  matchesPath: (path) => path === CHALLENGE_PATH,
  async handleRequest({ request, response, query }) {
    if (!isLoopbackHost(request.socket.remoteAddress ?? '')) throw new HttpError(404, 'not_found', 'No such route.');
    // The caller is about to read the store or start a run, so flush pending writes first.
    // A query also makes this process notice a file that was deleted or replaced.
    if (store.sql.path) await store.sql.query('SELECT 1').catch(() => {});
    await store.writeQueue.flush();
    const proxyInfo: ProxyInfo = {
      version: VERSION,
      pid: process.pid,
      mode: settings.mode,
      needsCredential: identity.hasCredential,
      networkDigest: computeNetworkDigest(settings),
      protectDigest: computeProtectDigest(settings),
    };
    sendJson(response, 200, {
      ...proxyInfo,
      proof: computeChallengeResponse(settings.home, query.slice(1), request.socket.localPort),
    });
  },
});

/**
 * Returns the proxy at `address` if it proves access to the secret in `home`. Its pending writes have then been
 * flushed.
 */
export async function findVerifiedProxy(home: string, address: Address): Promise<ProxyInfo | undefined> {
  const nonce = randomUUID();
  try {
    const responseBody = await new Promise((resolve, reject) => {
      const options = { agent: false, signal: AbortSignal.timeout(TIMEOUT_MS) };
      http
        .get(`http://${formatAddress(address)}${CHALLENGE_PATH}?${nonce}`, options, (response) =>
          resolve(json(response)),
        )
        .on('error', reject);
    });
    if (!isRecord(responseBody) || responseBody.proof !== computeChallengeResponse(home, nonce, address.port))
      return undefined;
    const { proof: _, ...proxyInfo } = responseBody;
    return proxyInfo as unknown as ProxyInfo;
  } catch {
    return undefined;
  }
}
