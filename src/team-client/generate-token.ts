import { randomBytes } from 'node:crypto';
import { parseTokenMapEntry } from '../auth/token-map.ts';
import { hashToken } from '../auth/tokens.ts';
import { getErrorMessage, UserError } from '../util/user-error.ts';

/** Generates a token of 256 random bits, and the token map entry that authorizes it. */
export function generateToken(name: string, namespaces: string[], providers?: boolean) {
  const token = `cave_${randomBytes(32).toString('base64url')}`;
  try {
    const entry = parseTokenMapEntry({ name, namespaces, token_sha256: [hashToken(token)] });
    return {
      token,
      entry: {
        name: entry.name,
        namespaces: entry.namespaces,
        ...(providers && { providers }),
        token_sha256: entry.hashes,
      },
    };
  } catch (error) {
    throw new UserError(`Failed to generate a token: ${getErrorMessage(error)}.`);
  }
}
