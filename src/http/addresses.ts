// Blocked IP ranges and host list matching.
import { BlockList, isIP } from 'node:net';

// 198.18.0.0/15 is omitted on purpose: VPN clients assign its addresses to public hosts.
const LOOPBACK_RANGES = ['127.0.0.0/8', '::1/128'];
const UNSAFE_RANGES = [
  ...LOOPBACK_RANGES,
  ...['0.0.0.0/8', '10.0.0.0/8', '100.64.0.0/10', '169.254.0.0/16', '172.16.0.0/12', '192.0.0.0/24', '192.168.0.0/16'],
  ...['168.63.129.16/32', '224.0.0.0/3'],
  ...['::/96', '64:ff9b::/96', '64:ff9b:1::/48', '2001::/32', '2002::/16', 'fc00::/7', 'fe80::/9', 'ff00::/8'],
];

const getAddressFamily = (address: string) => (isIP(address) === 6 ? 'ipv6' : 'ipv4');
const getAddressBitLength = (address: string) => (isIP(address) === 6 ? 128 : 32);

function createRangeMatcher(ranges: readonly string[]): (address: string) => boolean {
  const blockList = new BlockList();
  for (const range of ranges) {
    const [address = '', prefixLength] = range.split('/');
    blockList.addSubnet(address, Number(prefixLength ?? getAddressBitLength(address)), getAddressFamily(address));
  }
  return (address) => isIP(address) !== 0 && blockList.check(address, getAddressFamily(address));
}

export const isUnsafeAddress = createRangeMatcher(UNSAFE_RANGES);
const isLoopbackAddress = createRangeMatcher(LOOPBACK_RANGES);

export const isLoopbackHost = (host: string): boolean =>
  host === '127.0.0.1' || /(?:^|\.)localhost\.?$/i.test(host) || isLoopbackAddress(host);

export const getUrlHost = (url: URL): string => url.hostname.replace(/^\[|\]$/g, '');
export const getUrlPort = (url: URL): number => Number(url.port) || (url.protocol === 'https:' ? 443 : 80);

function isIpRange(entry: string): boolean {
  const [, address = '', prefixLength = 0] = /^([^/]+)(?:\/(\d+))?$/.exec(entry) ?? [];
  return isIP(address) !== 0 && Number(prefixLength) <= getAddressBitLength(address);
}

/**
 * Matches `entries` such as `host`, `host:port`, `[::1]:80` and `10.0.0.0/8`. `matchSubdomains` enables `NO_PROXY`
 * semantics.
 */
export function createHostMatcher(
  entries: readonly string[],
  matchSubdomains = false,
): (host: string, port: number) => boolean {
  const isInRanges = createRangeMatcher(entries.filter(isIpRange));
  const hostEntries = entries.flatMap((entry) => {
    const hostPattern = matchSubdomains ? entry.replace(/^\*?\./, '') : entry;
    const url = isIpRange(entry)
      ? null
      : URL.parse(hostPattern.includes('://') ? hostPattern : `http://${hostPattern}`);
    return url?.pathname === '/' || (url && entry.includes('://'))
      ? { host: getUrlHost(url), port: /:\d+\/?$|:\/\//.test(entry) ? getUrlPort(url) : undefined }
      : [];
  });
  return (host, port) =>
    (matchSubdomains && entries.includes('*')) ||
    hostEntries.some(
      (entry) =>
        (entry.port ?? port) === port && (entry.host === host || (matchSubdomains && host.endsWith(`.${entry.host}`))),
    ) ||
    isInRanges(host);
}
