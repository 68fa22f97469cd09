import assert from 'node:assert/strict';
import { once } from 'node:events';
import http2 from 'node:http2';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { startServer } from '../../../test/support/start-server.ts';
import { createAllProvidersEnv, startProxyWithEnv } from './providers.fixture.ts';

const PATH = '/v1/chat/completions';
const openResponses = [];
const provider = await startServer((request, response, body) => {
  response.writeHead(429, { 'retry-after': '7', 'x-got': `${request.headers['x-mine']} ${body.length}` });
  if (!request.url.endsWith('?hold')) return response.end('all');
  openResponses.push(response);
  response.write('first');
});
const proxy = await startProxyWithEnv(createAllProvidersEnv(provider));
const session = http2.connect(proxy.url);
after(() => Promise.all([session.destroy(), proxy.close(), provider.close()]));

const postRequest = (headers, body = '{}', clientSession = session) =>
  clientSession.request({ ':method': 'POST', ...headers }).end(body);
const openPausedStream = async (clientSession) => {
  const stream = postRequest({ ':path': `${PATH}?hold` }, '{}', clientSession).setEncoding('utf8');
  assert.deepEqual(await once(stream, 'data'), ['first']);
  return stream.pause();
};

test('concurrent streams are served with their bodies, status and headers', async () => {
  const sizes = [2, 3_000_000, 100];
  const responses = sizes.map(async (size) => {
    const stream = postRequest({ ':path': PATH, 'x-mine': 'yes' }, 'x'.repeat(size));
    const [headers] = await once(stream, 'response');
    return [headers[':status'], headers['retry-after'], headers['x-got'], await text(stream)];
  });
  assert.deepEqual(
    await Promise.all(responses),
    sizes.map((size) => [429, '7', `yes ${size}`, 'all']),
  );
});

test('the Host and Origin checks apply to HTTP/2 requests', async () => {
  for (const headers of [{ ':authority': 'evil.example' }, { origin: 'https://evil.example' }]) {
    const [responseHeaders] = await once(postRequest({ ':path': PATH, ...headers }).resume(), 'response');
    assert.equal(responseHeaders[':status'], 403);
  }
});

test("a client cancellation closes the provider's stream", async () => {
  (await openPausedStream()).close(http2.constants.NGHTTP2_CANCEL);
  await once(openResponses.pop(), 'close');
});

test('a stream that the provider aborts fails on the client', async () => {
  const stream = await openPausedStream();
  openResponses.pop().destroy();
  await assert.rejects(text(stream), { code: 'ERR_HTTP2_STREAM_ERROR' });
});

test('an active stream completes while the proxy drains', async () => {
  const closingProxy = await startProxyWithEnv(createAllProvidersEnv(provider));
  const stream = await openPausedStream(http2.connect(closingProxy.url));
  const closed = closingProxy.close(600_000);
  openResponses.pop().end('last');
  assert.equal(await text(stream), 'last');
  await closed;
});
