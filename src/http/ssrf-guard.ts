// Blocks outbound requests to private, loopback and link-local addresses. A hostname is checked in the DNS lookup of
// the connection itself, so it cannot pass the check with one address and connect to another.
import { isIP, type LookupFunction } from 'node:net';
import { createHostMatcher, getUrlHost, getUrlPort, isLoopbackHost, isUnsafeAddress } from './addresses.ts';
import { HttpError } from './http-error.ts';

const createBlockedError = (url: URL) =>
  new HttpError(
    403,
    'upstream_blocked',
    `${url.hostname} is a private, loopback or link-local address. To allow it, add ${url.hostname}:${getUrlPort(url)} to CAVE_SSRF_ALLOWLIST.`,
  );

/**
 * Throws if the host of `url` is blocked without DNS resolution. Otherwise returns the filtering lookup function to
 * connect with, or undefined if the host is allowlisted.
 */
export type SsrfGuard = (url: URL) => LookupFunction | undefined;

export function createSsrfGuard(allowlist: readonly string[], dnsLookup: LookupFunction): SsrfGuard {
  const isAllowed = createHostMatcher(allowlist);
  return (url) => {
    const [host, port] = [getUrlHost(url), getUrlPort(url)];
    if (isAllowed(host, port)) return undefined;
    if (isIP(host) ? isUnsafeAddress(host) : isLoopbackHost(host)) throw createBlockedError(url);
    return (hostname, options, callback) =>
      dnsLookup(hostname, { ...options, all: true }, (error, addresses) => {
        if (error || typeof addresses === 'string') return callback(error ?? createBlockedError(url), []);
        const safeAddresses = addresses.filter(({ address }) => !isUnsafeAddress(address) || isAllowed(address, port));
        if (!safeAddresses[0]) return callback(createBlockedError(url), []);
        return options.all
          ? callback(null, safeAddresses)
          : callback(null, safeAddresses[0].address, safeAddresses[0].family);
      });
  };
}
