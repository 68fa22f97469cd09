// Losslessly encodes text as a compressed, optionally encrypted blob. The first byte has flags for the encoding of the
// rest.
import { promisify } from 'node:util';
import { constants, zstdCompress, zstdCompressSync, zstdDecompressSync } from 'node:zlib';
import { UserError } from '../util/user-error.ts';

const UTF16_FLAG = 1;
const ENCRYPTED_FLAG = 2;
const ASYNC_THRESHOLD_BYTES = 256 * 1024;
const ZSTD_OPTIONS = { params: { [constants.ZSTD_c_checksumFlag]: 1 } };

/** Authenticated encryption. A value decrypts only with the same `associatedData`: its owner and its handle or key. */
export interface Cipher {
  encrypt(plaintext: Uint8Array, associatedData: string): Uint8Array;
  decrypt(encrypted: Uint8Array, associatedData: string): Uint8Array;
}

export async function encodeBlob(
  text: string,
  associatedData: string,
  cipher: Cipher | undefined,
): Promise<Uint8Array> {
  // UTF-8 cannot hold a lone surrogate.
  const needsUtf16 = !text.isWellFormed();
  const raw = Buffer.from(text, needsUtf16 ? 'utf16le' : 'utf8');
  const options = { ...ZSTD_OPTIONS, pledgedSrcSize: raw.length };
  const compressed =
    raw.length < ASYNC_THRESHOLD_BYTES ? zstdCompressSync(raw, options) : await promisify(zstdCompress)(raw, options);
  return Buffer.concat([
    Uint8Array.of((needsUtf16 ? UTF16_FLAG : 0) | (cipher ? ENCRYPTED_FLAG : 0)),
    cipher?.encrypt(compressed, associatedData) ?? compressed,
  ]);
}

export const isEncryptedBlob = (blob: Uint8Array): boolean => Boolean((blob[0] ?? 0) & ENCRYPTED_FLAG);

export function decodeBlob(blob: Uint8Array, associatedData: string, cipher: Cipher | undefined): string {
  const flags = blob[0] ?? 0;
  const compressed = isEncryptedBlob(blob) ? cipher?.decrypt(blob.subarray(1), associatedData) : blob.subarray(1);
  if (!compressed)
    throw new UserError('This text is stored encrypted. Set CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY to its key.');
  return zstdDecompressSync(compressed).toString(flags & UTF16_FLAG ? 'utf16le' : 'utf8');
}
