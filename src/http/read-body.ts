import type { IncomingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import type { ByteLease } from './byte-budget.ts';
import { HttpError } from './http-error.ts';
import { meterUpload } from './meter-upload.ts';

const createOversizedError = (maxBytes: number) =>
  new HttpError(413, 'payload_limit', `The request body exceeds ${maxBytes / 2 ** 20} MiB. Send a smaller request.`);

const createSlowUploadError = () =>
  new HttpError(
    408,
    'request_timeout',
    'The request body arrived too slowly while other requests waited for memory. Retry the request.',
    { connection: 'close' },
  );

/**
 * Reads the body. Rejects with 413 as soon as Content-Length or the received byte count exceeds `maxBytes`. With
 * `lease`, reading pauses while the byte budget is exhausted, and a slow upload that blocks others rejects with 408.
 */
export async function readBody(
  source: Readable & { headers?: IncomingHttpHeaders },
  maxBytes: number,
  lease?: ByteLease,
): Promise<Buffer> {
  const { promise: ended, resolve, reject } = Promise.withResolvers<void>();
  const expectedBytes = Number(source.headers?.['content-length'] ?? 0);
  const chunks: Buffer[] = [];
  let byteCount = 0;
  const meterChunk =
    lease &&
    meterUpload(lease, {
      pause: () => source.pause(),
      resume: () => source.resume(),
      onTimeout: () => reject(createSlowUploadError()),
      expectedBytes,
    });

  function collectChunk(chunk: Buffer): void {
    byteCount += chunk.length;
    if (byteCount > maxBytes) reject(createOversizedError(maxBytes));
    else chunks.push(chunk);
    meterChunk?.(chunk.length);
  }

  source.on('error', reject);
  if (expectedBytes > maxBytes) reject(createOversizedError(maxBytes));
  else source.on('data', collectChunk).on('end', resolve);
  try {
    await ended;
    // A stream can end while it is paused, so the last chunk may still wait for the budget.
    await lease?.acquire(0);
    lease?.setReclaimTimeout(Number.POSITIVE_INFINITY);
    return Buffer.concat(chunks);
  } finally {
    chunks.length = 0;
    // Drain the remaining body: a client that is disconnected while sending never receives the response.
    source.off('data', collectChunk).resume();
  }
}
