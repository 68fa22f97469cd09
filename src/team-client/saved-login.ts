// Storage for `caveman login`: the URL in an owner-only file, and the token in the OS keychain or, failing that, in the
// same file.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseRecord } from '../util/parse-record.ts';
import { enforcePrivateFile, writePrivateFile } from '../util/private-file.ts';
import { readTextFile } from '../util/read-text-file.ts';
import { UserError } from '../util/user-error.ts';

const LOGIN_FILE_FORMAT = 'caveman-ts-login/1';
const KEYCHAIN_SERVICE = 'caveman-ts';

export interface SavedLogin {
  url: string;
  /** Absent if the token is in the keychain. */
  token?: string;
  certificates?: string[];
}

export const getLoginPath = (home: string): string => join(home, 'credentials');

async function openKeychainEntry(home: string) {
  const { AsyncEntry } = await import('@napi-rs/keyring');
  // The alternative on Linux, the kernel keyring, does not persist across reboots.
  return new AsyncEntry(KEYCHAIN_SERVICE, home, { linux: { store: 'secret-service' } });
}

/** Returns undefined if the file is missing or belongs to another program. */
export function readLogin(home: string): SavedLogin | undefined {
  const source = enforcePrivateFile(getLoginPath(home)) && readTextFile(getLoginPath(home));
  const saved = parseRecord(source || '');
  if (saved?.format !== LOGIN_FILE_FORMAT) return undefined;
  return {
    url: String(saved.url),
    token: typeof saved.token === 'string' ? saved.token : undefined,
    certificates: Array.isArray(saved.certificates) ? saved.certificates.map(String) : undefined,
  };
}

export async function readLoginToken(home: string, login: SavedLogin): Promise<string> {
  const readFromKeychain = () => openKeychainEntry(home).then((entry) => entry.getPassword());
  const token = login.token ?? (await readFromKeychain().catch(() => null));
  if (token) return token;
  throw new UserError(
    `Failed to read the token for ${login.url} from the keychain. Unlock the keychain, set CAVE_TOKEN, or run \`caveman login ${login.url}\` again.`,
  );
}

/** Resolves to the location where the token was stored. */
export async function saveLogin(
  home: string,
  url: string,
  token: string,
  certificates?: string[],
): Promise<'keychain' | 'file'> {
  const path = getLoginPath(home);
  if (existsSync(path) && !readLogin(home)) {
    throw new UserError(`${path} belongs to another program. Move it, or set CAVEMAN_HOME to another directory.`);
  }
  const tokenLocation = await openKeychainEntry(home)
    .then((entry) => entry.setPassword(token))
    .then(
      () => 'keychain' as const,
      () => 'file' as const,
    );
  writePrivateFile(
    path,
    `${JSON.stringify({ format: LOGIN_FILE_FORMAT, url, token: tokenLocation === 'file' ? token : undefined, certificates })}\n`,
  );
  return tokenLocation;
}

/**
 * Resolves to the URL of the removed login and whether its token was also deleted, or to undefined if there was no
 * login.
 */
export async function removeLogin(home: string): Promise<{ url: string; tokenRemoved: boolean } | undefined> {
  const login = readLogin(home);
  if (!login) return undefined;
  const isKeychainEntryDeleted = await openKeychainEntry(home)
    .then((entry) => entry.deletePassword())
    .then(
      () => true,
      () => false,
    );
  rmSync(getLoginPath(home));
  return { url: login.url, tokenRemoved: isKeychainEntryDeleted || login.token !== undefined };
}
