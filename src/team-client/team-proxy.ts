// Resolves the URL and token of the team proxy that this user is configured to use, if any.
import { getCavemanHome } from '../config/caveman-home.ts';
import type { Environment } from '../config/resolve-settings.ts';
import { UserError } from '../util/user-error.ts';
import { readLogin, readLoginToken } from './saved-login.ts';

export interface TeamProxy {
  /** Without a trailing slash. */
  url: string;
  /** Sent in the `x-cave-api-key` header. */
  token: string;
  /** The certificate authorities, in PEM, that were configured at login. They are trusted for `url`. */
  certificates?: string[];
}

export function parseTeamProxyUrl(input: string, sourceName: string): string {
  const url = URL.parse(input.trim());
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new UserError(
      `${sourceName} must be an HTTP or HTTPS URL without credentials, query or fragment, such as https://caveman.example.com.`,
    );
  }
  return url.href.replace(/\/+$/, '');
}

export function parseToken(input: string, sourceName: string): string {
  if (/^[!-~]+$/.test(input.trim())) return input.trim();
  throw new UserError(
    `${sourceName} must contain only visible ASCII characters, without whitespace. Copy the token again.`,
  );
}

/** Returns only the URL, which requires no keychain access. */
export const getTeamProxyUrl = (env: Environment, login = readLogin(getCavemanHome(env))): string | undefined =>
  env.CAVE_GATEWAY_URL ? parseTeamProxyUrl(env.CAVE_GATEWAY_URL, 'CAVE_GATEWAY_URL') : login?.url;

/**
 * `CAVE_GATEWAY_URL` and `CAVE_TOKEN` override the saved login. A saved token is sent only to the URL that it was saved
 * for.
 */
export async function findTeamProxy(env: Environment = process.env): Promise<TeamProxy | undefined> {
  const home = getCavemanHome(env);
  const login = readLogin(home);
  const url = getTeamProxyUrl(env, login);
  if (!url) return undefined;
  const trust = url === login?.url && login.certificates && { certificates: login.certificates };
  if (env.CAVE_TOKEN) return { url, ...trust, token: parseToken(env.CAVE_TOKEN, 'CAVE_TOKEN') };
  if (url === login?.url) return { url, ...trust, token: await readLoginToken(home, login) };
  throw new UserError(`There is no token for ${url}. Set CAVE_TOKEN, or run \`caveman login ${url}\`.`);
}
