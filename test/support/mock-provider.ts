// Shared code of the scripted providers. They detect a request that modifies an earlier tool result, which would
// invalidate a real provider's prompt cache.
import zlib from 'node:zlib';
import { startServer } from './start-server.ts';

const DECODERS = { gzip: zlib.gunzipSync, zstd: zlib.zstdDecompressSync, br: zlib.brotliDecompressSync };

export const createOkReply = () => [{ type: 'text', text: 'ok' }];

export const createRandomId = (prefix) => `${prefix}_${crypto.randomUUID().replaceAll('-', '').slice(0, 23)}x`;

export const sendJson = (response, status, value) =>
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));

export const sendEvents = (response, events) =>
  response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.map((event) => `${event}\n\n`).join(''));

/** Returns three distinct token counts derived from `byteCount`. `input` excludes the cached tokens. */
export const createMockUsage = (byteCount, extraCachedTokens = 0) => ({
  input: 5 + (byteCount >> 4),
  cached: (byteCount >> 3) + extraCachedTokens,
  output: 20,
});

/**
 * `handleRequest` receives each request as `{ url, path, method, headers, body, json }` with `body` decoded, and the
 * response.
 * `mock.findChangedResult(results)` takes a map of results and returns the first id whose text differs from the first
 * text received.
 */
export async function startMockProvider(handleRequest) {
  const firstTextById = new Map();
  const mock = {
    requests: [],
    rejected: [],
    usages: [],
    /** Added to the cached tokens of each reported usage, to simulate a long conversation. */
    extraCachedTokens: 0,
    findChangedResult(results) {
      const [id] = [...results].find(([key, text]) => firstTextById.getOrInsert(key, text) !== text) ?? [];
      if (id !== undefined) mock.rejected.push(id);
      return id;
    },
  };
  const listener = await startServer(async ({ url, method, headers }, response, raw) => {
    const received = { url, path: url.split('?')[0], method, headers, raw, body: raw };
    mock.requests.push(received);
    try {
      received.body = DECODERS[headers['content-encoding']]?.(raw) ?? raw;
      received.json = raw.length > 0 ? JSON.parse(received.body) : undefined;
    } catch {
      return sendJson(response, 400, { error: { message: 'not JSON' } });
    }
    await handleRequest(received, response, mock);
  });
  return Object.assign(mock, listener);
}
