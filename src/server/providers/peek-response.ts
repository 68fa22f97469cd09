// Reads the start of an error response, so that it can be inspected and still relayed unmodified.
import { Readable } from 'node:stream';
import type { ByteLease } from '../../http/byte-budget.ts';
import { decodeBody, findEncoding } from './content-encoding.ts';
import type { UpstreamResponse } from './relay-response.ts';

const MAX_ERROR_BYTES = 64 * 1024;

/** Resolves to the decoded text, and to a response that yields every byte of `upstreamResponse` again. */
export async function peekResponse(upstreamResponse: UpstreamResponse, lease: ByteLease) {
  const chunks: Buffer[] = [];
  let byteCount = 0;
  for await (const chunk of upstreamResponse.iterator({ destroyOnReturn: false })) {
    chunks.push(chunk);
    byteCount += chunk.length;
    if (byteCount > MAX_ERROR_BYTES) break;
  }
  const head = Buffer.concat(chunks);
  const { statusCode, statusMessage, headers } = upstreamResponse;
  const encoding = findEncoding(headers['content-encoding']);
  const decoded = encoding ? await decodeBody(encoding, head, MAX_ERROR_BYTES, lease).catch(() => undefined) : head;
  async function* replayBody() {
    yield head;
    yield* upstreamResponse;
  }
  const response: UpstreamResponse = Object.assign(Readable.from(replayBody()), { statusCode, statusMessage, headers });
  return { text: decoded?.toString() ?? '', response };
}
