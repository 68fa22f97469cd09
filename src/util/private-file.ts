// Owner-only files, which are never accessed through a symlink.
import { chmodSync, closeSync, lstatSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { getErrorCode, UserError } from './user-error.ts';

const OWNER_ONLY_MODE = 0o600;

export function createPrivateDirectory(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/**
 * Throws unless `path` is a regular file or is missing, and removes group and other permissions. Returns true if the
 * file exists.
 */
export function enforcePrivateFile(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return false;
  if (!stats.isFile()) throw new UserError(`${path} is a symlink or not a regular file. Move or delete it, and retry.`);
  try {
    if (stats.mode & 0o077) chmodSync(path, OWNER_ONLY_MODE);
  } catch (error) {
    // Another process may have just removed a database's sidecar file.
    if (getErrorCode(error) !== 'ENOENT') throw error;
  }
  return true;
}

export function createPrivateFile(path: string): void {
  if (enforcePrivateFile(path)) return;
  createPrivateDirectory(dirname(path));
  try {
    closeSync(openSync(path, 'wx', OWNER_ONLY_MODE));
  } catch (error) {
    if (getErrorCode(error) !== 'EEXIST') throw error;
    enforcePrivateFile(path);
  }
}

/** Writes a temporary file and renames it, so that a reader never sees partial content. `mode` ignores the umask. */
export function writeFileAtomically(path: string, content: string | Uint8Array, mode?: number): void {
  const tempPath = `${path}.${crypto.randomUUID()}.tmp`;
  createPrivateDirectory(dirname(path));
  try {
    writeFileSync(tempPath, content, { mode: OWNER_ONLY_MODE, flag: 'wx', flush: true });
    if (mode !== undefined) chmodSync(tempPath, mode);
    renameSync(tempPath, path);
  } catch (error) {
    rmSync(tempPath, { force: true });
    throw error;
  }
}

export function writePrivateFile(path: string, content: string | Uint8Array): void {
  enforcePrivateFile(path);
  writeFileAtomically(path, content);
}
