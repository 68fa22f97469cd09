import { hkdfSync, randomBytes, randomUUID } from 'node:crypto';
import { linkSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { enforcePrivateFile, writePrivateFile } from '../util/private-file.ts';
import { getErrorCode } from '../util/user-error.ts';

/**
 * Derives a 32-byte key for `purpose` from the secret file in `home`, which is created on first use. Only processes
 * that can read `home` can derive it.
 */
export function deriveHomeKey(home: string, purpose: string): Buffer {
  const path = join(home, 'caveman-ts.secret');
  if (!enforcePrivateFile(path)) {
    const tempPath = `${path}.${randomUUID()}`;
    writePrivateFile(tempPath, randomBytes(32));
    try {
      // Unlike rename, link fails if `path` exists, so the first of two racing processes wins.
      linkSync(tempPath, path);
    } catch (error) {
      if (getErrorCode(error) !== 'EEXIST') throw error;
    } finally {
      rmSync(tempPath);
    }
  }
  return Buffer.from(hkdfSync('sha256', readFileSync(path), '', purpose, 32));
}
