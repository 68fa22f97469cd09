import type { ConnectOptions, Upstream } from '../agents/launcher.ts';
import type { Settings } from '../config/settings.ts';
import { getUrlHost, getUrlPort, isLoopbackHost } from '../http/addresses.ts';
import { findRunToken, getIntendedBaseUrl, readRun } from '../server/always-on-url.ts';
import { findVerifiedProxy } from '../server/proxy-challenge.ts';
import { UserError } from '../util/user-error.ts';

/**
 * Returns the user's custom upstream, or undefined if there is none. It is never a caveman proxy, because chaining to
 * one would compress and count everything twice.
 */
export async function resolveUserBaseUrl(
  upstream: Upstream,
  { userBaseUrl, shellBaseUrl }: ConnectOptions,
  { home, listen }: Settings,
): Promise<string | undefined> {
  const run = readRun(userBaseUrl, home);
  // The token may name a gateway, whose API key must not be sent to the provider's default host.
  if (!run && findRunToken(userBaseUrl))
    throw new UserError(
      `The base URL configured for ${upstream} was not created with the secret in ${home}, so its upstream is unknown. Run \`caveman disable\`, and set any base URL of yours again.`,
    );
  const baseUrl = run?.alwaysOn ? getIntendedBaseUrl(run, shellBaseUrl) : userBaseUrl;
  if (!baseUrl || findRunToken(baseUrl)) return undefined;
  const url = URL.parse(baseUrl);
  if (!url || !/^https?:$/.test(url.protocol)) {
    // The message omits `baseUrl`, which may contain a password.
    throw new UserError(
      `The base URL configured for ${upstream} is not a valid URL. Start it with http:// or https://.`,
    );
  }
  const address = { host: getUrlHost(url), port: getUrlPort(url) };
  const isListenerUrl =
    isLoopbackHost(address.host) && address.port === listen.port && (await findVerifiedProxy(home, address));
  return isListenerUrl ? undefined : baseUrl;
}
