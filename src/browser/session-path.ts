import { join } from 'node:path';
import { UserError } from '../util/user-error.ts';

/** Returns the path prefix of the session's profile directories, lock files and address file. */
export function getSessionPathPrefix(home: string, session: string): string {
  if (!/^[\w-]{1,64}$/.test(session))
    throw new UserError('Invalid session name. Use 1 to 64 letters, digits, "-" or "_".');
  return join(home, 'browser', session.toLowerCase());
}
