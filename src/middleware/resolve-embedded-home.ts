import { accessSync, constants, lstatSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { getCavemanHome } from '../config/caveman-home.ts';
import { createPrivateDirectory } from '../util/private-file.ts';
import { UserError } from '../util/user-error.ts';

/** All processes of one user share the directory. Any user can create its path first, so its owner is verified. */
function createTemporaryHome(): string {
  const userId = process.getuid?.();
  const path = join(tmpdir(), `caveman-ts-${userId ?? 'user'}`);
  createPrivateDirectory(path);
  const stats = lstatSync(path);
  if (stats.isDirectory() && (userId === undefined || (stats.uid === userId && !(stats.mode & 0o077)))) return path;
  throw new UserError(`${path} is not a private directory of this user. Set \`home\` or CAVEMAN_HOME.`);
}

/** Falls back to a temporary directory only if the default home is not writable, as on serverless platforms. */
export function resolveEmbeddedHome(configuredHome = process.env.CAVEMAN_HOME): { home: string; isTemporary: boolean } {
  if (configuredHome) return { home: configuredHome, isTemporary: false };
  try {
    const home = getCavemanHome(process.env);
    createPrivateDirectory(home);
    accessSync(home, constants.W_OK);
    return { home, isTemporary: false };
  } catch {
    return { home: createTemporaryHome(), isTemporary: true };
  }
}
