// AES-256-GCM with associated data. An encrypted value is the key id, the nonce, the tag and the ciphertext, in that
// order.
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import { UserError } from '../../util/user-error.ts';
import type { Cipher } from '../blob-codec.ts';

const ALGORITHM = 'aes-256-gcm';
const [ID_BYTES, NONCE_BYTES, TAG_BYTES] = [4, 12, 16];
const [TAG_START, CIPHERTEXT_START] = [ID_BYTES + NONCE_BYTES, ID_BYTES + NONCE_BYTES + TAG_BYTES];

const computeKeyId = (key: Buffer) => createHmac('sha256', key).update('key id').digest().subarray(0, ID_BYTES);

/** The first of `keys` encrypts. Any of them decrypts. */
export function createCipher(keys: readonly [Buffer, ...Buffer[]]): Cipher {
  const [encryptionKey] = keys;
  const encryptionKeyId = computeKeyId(encryptionKey);
  const keyring = keys.map((key) => ({ key, id: computeKeyId(key) }));
  return {
    encrypt(plaintext, associatedData) {
      const nonce = randomBytes(NONCE_BYTES);
      const cipher = createCipheriv(ALGORITHM, encryptionKey, nonce).setAAD(Buffer.from(associatedData));
      const ciphertextParts = [cipher.update(plaintext), cipher.final()];
      return Buffer.concat([encryptionKeyId, nonce, cipher.getAuthTag(), ...ciphertextParts]);
    },
    decrypt(encrypted, associatedData) {
      const key = keyring.find(({ id }) => id.equals(encrypted.subarray(0, ID_BYTES)))?.key;
      if (!key) {
        throw new UserError(
          'This text was encrypted with a key that is no longer configured. Add that key to CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY, after the first.',
        );
      }
      try {
        const nonce = encrypted.subarray(ID_BYTES, TAG_START);
        const decipher = createDecipheriv(ALGORITHM, key, nonce, { authTagLength: TAG_BYTES });
        decipher.setAAD(Buffer.from(associatedData)).setAuthTag(encrypted.subarray(TAG_START, CIPHERTEXT_START));
        return Buffer.concat([decipher.update(encrypted.subarray(CIPHERTEXT_START)), decipher.final()]);
      } catch {
        throw new UserError(
          'Decryption failed: the stored text was modified, or moved from another owner. Restore it from a backup.',
        );
      }
    },
  };
}
