// Content-Encoding support. A request body is decoded and re-encoded; a response body is decoded on a copy.
import type { Transform } from 'node:stream';
import { promisify } from 'node:util';
import zlib from 'node:zlib';
import type { ByteLease } from '../../http/byte-budget.ts';
import { HttpError } from '../../http/http-error.ts';
import { readBody } from '../../http/read-body.ts';

/** Up to this size, synchronous coding takes a few milliseconds, and using the thread pool would double that. */
const MAX_SYNC_BYTES = 1024 * 1024;
const chunkSize = 128 * 1024;

const ENCODINGS = {
  gzip: { decode: 'unzip', encode: 'gzip', createDecoder: zlib.createUnzip, fastestOptions: { level: 1 } },
  deflate: { decode: 'unzip', encode: 'deflate', createDecoder: zlib.createUnzip, fastestOptions: { level: 1 } },
  br: {
    decode: 'brotliDecompress',
    encode: 'brotliCompress',
    createDecoder: zlib.createBrotliDecompress,
    fastestOptions: { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 1 } },
  },
  zstd: {
    decode: 'zstdDecompress',
    encode: 'zstdCompress',
    createDecoder: zlib.createZstdDecompress,
    fastestOptions: { params: { [zlib.constants.ZSTD_c_compressionLevel]: 1 } },
  },
} as const;

type Encoding = (typeof ENCODINGS)[keyof typeof ENCODINGS];
type Codec = (body: Buffer, options: object, callback: (error: Error | null, result: Buffer) => void) => void;

export const findEncoding = (header = ''): Encoding | undefined =>
  Object.entries(ENCODINGS).find(([name]) => name === header.toLowerCase())?.[1];

export const createDecoder = (header?: string): Transform | undefined => findEncoding(header)?.createDecoder();

/** Resolves to undefined if `body` is corrupt. Rejects with 413 if it decodes to more than `maxBytes`. */
export async function decodeBody(
  { decode, createDecoder }: Encoding,
  body: Buffer,
  maxBytes: number,
  lease: ByteLease,
): Promise<Buffer | undefined> {
  try {
    const decoded = zlib[`${decode}Sync`](body, { chunkSize, maxOutputLength: MAX_SYNC_BYTES });
    await lease.acquire(decoded.length);
    return decoded;
  } catch {
    const decoder = createDecoder({ chunkSize }).end(body);
    return readBody(decoder, maxBytes, lease).catch((error) => {
      decoder.destroy();
      return error instanceof HttpError ? Promise.reject(error) : undefined;
    });
  }
}

export async function encodeBody({ encode, fastestOptions }: Encoding, body: Buffer): Promise<Buffer> {
  const options = { chunkSize, ...fastestOptions };
  return body.length <= MAX_SYNC_BYTES
    ? zlib[`${encode}Sync`](body, options)
    : promisify(zlib[encode] as Codec)(body, options);
}
