import { UserError } from '../util/user-error.ts';

const HAS_SCHEME = /^[a-z][\w+.-]*:(?!\d+([/?#]|$))/i;
const LOCAL_HOST = /^(([\w.-]+\.)?localhost|[\d.]+|\[.*\]|[\w-]+(?=:))([:/?#]|$)/i;

export const isHttpUrl = (url: string): boolean => /^https?:/.test(url);

/**
 * Parses `input`, adding a missing scheme as a browser's address bar does. Throws a UserError unless the scheme is http
 * or https.
 */
export function parseHttpUrl(input: string): URL {
  const text = input.trim();
  const scheme = HAS_SCHEME.test(text) ? '' : LOCAL_HOST.test(text) ? 'http://' : 'https://';
  const url = scheme && !/^[^/]*[.:]|^localhost/i.test(text) ? null : URL.parse(scheme + text);
  if (url && isHttpUrl(url.href) && !text.startsWith('.')) return url;
  throw new UserError('Only http and https addresses, or the reference of a link to one, can be opened.');
}
