import type { Settings } from '../../config/settings.ts';
import { readTextFile } from '../../util/read-text-file.ts';
import { UserError } from '../../util/user-error.ts';
import type { Cipher } from '../blob-codec.ts';
import { createCipher } from './cipher.ts';

const BASE64_KEY_PATTERN = /^[\w+/-]{43}=?$/;

/** Creates the cipher for the configured keys. An invalid key throws; there is no fallback to storing plaintext. */
export function loadCipher({ encryptionKey, encryptionKeyFile }: Settings): Cipher {
  if (encryptionKey && encryptionKeyFile) {
    throw new UserError('Set CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY or CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY_FILE, not both.');
  }
  const keyText = encryptionKeyFile ? readTextFile(encryptionKeyFile) : encryptionKey;
  const sourceName = encryptionKeyFile ?? 'CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY';
  const createKeyError = (cause: string) =>
    new UserError(`${sourceName} ${cause}. Generate a key with \`openssl rand -base64 32\`.`);
  if (keyText === undefined) throw createKeyError('does not exist');

  const encodedKeys = keyText.replace(/#.*/g, '').match(/[^\s,]+/g) ?? [];
  const [primaryKey, ...otherKeys] = encodedKeys.map((encodedKey, index) => {
    if (!BASE64_KEY_PATTERN.test(encodedKey))
      throw createKeyError(`has an invalid key at position ${index + 1}: expected 32 bytes in base64`);
    return Buffer.from(encodedKey, 'base64');
  });
  if (!primaryKey) throw createKeyError('contains no key');
  return createCipher([primaryKey, ...otherKeys]);
}
