// The files around a SQLite store: its sidecars, and the disk space that is reserved for `caveman prune`.
import { randomBytes } from 'node:crypto';
import { appendFileSync, lstatSync, rmSync, type Stats } from 'node:fs';
import { createPrivateFile } from '../util/private-file.ts';

const RESERVE_INCREMENT_BYTES = 256 * 1024;
const MAX_RESERVE_BYTES = 16 * 1024 * 1024;

export const statFile = (path: string): Stats | undefined => lstatSync(path, { throwIfNoEntry: false });

export const getFileSize = (path: string): number => statFile(path)?.size ?? 0;

/** Returns the inode of each existing sidecar of the database at `path`, by the sidecar's path. */
export function getSidecarInodes(path: string): Map<string, number> {
  const inodes = new Map<string, number>();
  for (const sidecarPath of [`${path}-wal`, `${path}-shm`]) {
    const stats = statFile(sidecarPath);
    if (stats?.isFile()) inodes.set(sidecarPath, stats.ino);
  }
  return inodes;
}

/**
 * Deletes the sidecars of a database file that is gone, unless another process has already replaced them. SQLite would
 * apply them to the new file, and corrupt it.
 */
export function removeStaleSidecars(inodes: Map<string, number>): void {
  for (const [path, inode] of inodes) if (statFile(path)?.ino === inode) rmSync(path, { force: true });
}

/**
 * Keeps a file that is larger than the write-ahead log. Deleting rows needs free space, for the log and for the pages
 * that a checkpoint appends to the database file, so a prune on a full disk starts by releasing this reserve.
 */
export function growReserve(path: string): void {
  try {
    const expectedBytes = Math.min(getFileSize(`${path}-wal`) + RESERVE_INCREMENT_BYTES, MAX_RESERVE_BYTES);
    const missingBytes = expectedBytes - getFileSize(`${path}-reserve`);
    if (missingBytes <= 0) return;
    createPrivateFile(`${path}-reserve`);
    // A file system that compresses would allocate nothing for zeros.
    appendFileSync(`${path}-reserve`, randomBytes(Math.max(missingBytes, RESERVE_INCREMENT_BYTES)));
  } catch {
    // The commit has succeeded, and the next one tries again.
  }
}

export const releaseReserve = (path: string): void => rmSync(`${path}-reserve`, { force: true });
