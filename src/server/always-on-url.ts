// The base URL that `caveman enable` writes into an agent's settings. Its run token records the URL that it replaced.
import { getUrlHost, isLoopbackHost } from '../http/addresses.ts';
import { deriveHomeKey } from './derive-home-key.ts';
import { decryptRunToken, RUN_PREFIX, type Run } from './run-token.ts';

/** Returns the token in `baseUrl` if that is the URL of a run on this machine. */
export function findRunToken(baseUrl: unknown): string | undefined {
  const url = typeof baseUrl === 'string' ? URL.parse(baseUrl) : null;
  return url && isLoopbackHost(getUrlHost(url)) ? RUN_PREFIX.exec(url.pathname)?.[1] : undefined;
}

/** Returns undefined unless `baseUrl` was created with the secret in `home`. */
export function readRun(baseUrl: unknown, home: string): Run | undefined {
  const token = findRunToken(baseUrl);
  return token ? decryptRunToken(token, deriveHomeKey(home, 'run')) : undefined;
}

/** Returns undefined unless `caveman enable` created `baseUrl` with the secret in `home`. */
export function readAlwaysOnRun(baseUrl: unknown, home: string): Run | undefined {
  const run = readRun(baseUrl, home);
  return run?.alwaysOn ? run : undefined;
}

/**
 * Returns the base URL that the agent would use if it were not enabled, or undefined for the provider's default.
 * `shellBaseUrl` is the value of the agent's environment variable: '' if it is unset, and undefined if it is unknown.
 */
export function getIntendedBaseUrl({ upstreams, alwaysOn }: Run, shellBaseUrl: string | undefined): string | undefined {
  const [chainedUrl] = Object.values(upstreams);
  const followsShell = shellBaseUrl !== undefined && !alwaysOn?.overridesShell && !findRunToken(shellBaseUrl);
  return followsShell ? shellBaseUrl || undefined : chainedUrl;
}

/**
 * Returns `value` unless it is the URL of a run. For one that `caveman enable` created, returns the base URL that it
 * replaced in `source`, or undefined if there was none.
 */
export function restoreBaseUrl<T>(value: T, source: 'settings' | 'shell', home: string): T | string | undefined {
  if (!findRunToken(value)) return value;
  const run = readAlwaysOnRun(value, home);
  return run?.alwaysOn?.overridesShell === (source === 'settings') ? getIntendedBaseUrl(run, undefined) : undefined;
}
