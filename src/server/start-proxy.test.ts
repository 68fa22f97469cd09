import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import http from 'node:http';
import { buffer, text } from 'node:stream/consumers';
import { describe, test } from 'node:test';
import { brotliCompressSync } from 'node:zlib';
import {
  createAnthropicRequest,
  createNoisyLog,
  createToolExchange,
  findHandle,
} from '../../test/support/conversation.ts';
import { getAnthropicToolResults, startMockAnthropic } from '../../test/support/mock-anthropic.ts';
import { startServer } from '../../test/support/start-server.ts';
import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { startTestProxy } from '../../test/support/test-proxy.ts';
import { getStorePath } from '../store/open-store.ts';
import { readRequests } from '../store/requests.ts';
import { Database } from '../util/sqlite-database.ts';
import { findVerifiedProxy } from './proxy-challenge.ts';

const getForwardedResults = (provider) => [...getAnthropicToolResults(provider.requests.at(-1).json).values()];

/** Avoids fetch, which decodes responses and does not send every header. */
const sendRawRequest = async (url, options, body) =>
  (await once(http.request(url, { agent: false, ...options }).end(body), 'response'))[0];

async function readRequestRecords(proxy) {
  await proxy.services.store.writeQueue.flush();
  return Array.fromAsync(readRequests(proxy.services.store));
}

describe('requests', () => {
  test('a result is compressed, usage is recorded, and the OAuth token is forwarded', async () => {
    await using provider = await startMockAnthropic();
    await using proxy = await startTestProxy(provider);
    const headers = {
      authorization: 'Bearer sk-ant-oat01-made-up',
      'anthropic-beta': 'oauth-2025-04-20',
      'x-claude-code-session-id': 's1',
    };
    const recorded = once(proxy.services.events, 'request');
    const clientResponse = await proxy.post(
      createAnthropicRequest(createToolExchange(createNoisyLog()), { stream: true }),
      {
        path: '/anthropic/v1/messages?beta=true',
        headers,
      },
    );
    assert.match(await clientResponse.text(), /message_stop/);
    await recorded;

    assert.partialDeepStrictEqual(provider.requests[0], {
      url: '/v1/messages?beta=true',
      headers: { ...headers, host: provider.host },
    });
    assert.ok(
      findHandle(getForwardedResults(provider)[0]) &&
        getForwardedResults(provider)[0].includes('connection refused by ledger'),
    );
    const [{ cache_read_input_tokens: cacheReadTokens }] = provider.usages;
    assert.partialDeepStrictEqual(await readRequestRecords(proxy), [
      { session: 's1', status: 200, inputTokens: 5, cacheReadTokens, outputTokens: 20, reasons: { shortened: 1 } },
    ]);
  });

  test('count_tokens receives the replacement and records nothing', async () => {
    await using provider = await startMockAnthropic();
    await using proxy = await startTestProxy(provider);
    await (
      await proxy.post(createAnthropicRequest(createToolExchange(createNoisyLog())), {
        path: '/v1/messages/count_tokens',
      })
    ).text();
    assert.ok(findHandle(getForwardedResults(provider)[0]));
    assert.deepEqual(await readRequestRecords(proxy), []);
  });

  test('a request with Upgrade: h2c is served over HTTP/1.1', async () => {
    await using provider = await startMockAnthropic();
    await using proxy = await startTestProxy(provider);
    const options = { method: 'POST', headers: { connection: 'Upgrade', upgrade: 'h2c' } };
    assert.equal(
      (await sendRawRequest(`${proxy.url}/v1/messages`, options, JSON.stringify(createAnthropicRequest([]))))
        .statusCode,
      200,
    );
  });

  test('an unknown mode falls back to record, with a warning', async (t) => {
    const warn = t.mock.method(console, 'error', () => {});
    await using provider = await startMockAnthropic();
    await using proxy = await startTestProxy(provider, { CAVEMAN_MODE: 'agressive' });
    const body = JSON.stringify(createAnthropicRequest(createToolExchange(createNoisyLog())), null, 1);
    await proxy.post(body);
    assert.equal(String(provider.requests[0].body), body);
    assert.match(warn.mock.calls[0].arguments[0], /unknown mode "agressive", using "record"/);
  });

  const corruptions = {
    'malformed JSON': (body) => `${body} trailing`,
    'a duplicate key': (body) => body.replace('{"model"', '{"max_tokens":1,"model"'),
    'an unknown block': (body) => body.replace(/\}\]\}\]\}$/, '},{"type":"hologram"}]}]}'),
  };
  for (const [name, corruptBody] of Object.entries(corruptions)) {
    test(`with ${name}, new results pass through and earlier replacements are replayed`, async () => {
      await using provider = await startMockAnthropic();
      await using proxy = await startTestProxy(provider);
      const history = createToolExchange(createNoisyLog(1));
      await proxy.post(createAnthropicRequest(history));
      const [replacement] = getForwardedResults(provider);
      const body = corruptBody(
        JSON.stringify(createAnthropicRequest([...history, ...createToolExchange(createNoisyLog(2))])),
      );
      await proxy.post(body);
      assert.equal(
        String(provider.requests[1].body),
        body.replace(JSON.stringify(createNoisyLog(1)), () => JSON.stringify(replacement)),
      );
    });
  }

  test('a body over 64 MiB is rejected before it is read', async () => {
    await using provider = await startMockAnthropic();
    await using proxy = await startTestProxy(provider);
    const request = http.request(`${proxy.url}/v1/messages`, {
      method: 'POST',
      headers: { 'content-length': 2 ** 26 + 1 },
    });
    request.write('{');
    assert.equal((await once(request, 'response'))[0].statusCode, 413);
    request.destroy();
    assert.equal((await proxy.post(Buffer.alloc(2 ** 26 + 1))).status, 413);
    assert.deepEqual(provider.requests, []);
  });
});

describe('store failures', () => {
  test('locked: the request is forwarded, and a passthrough result stays unmodified after a restart', async () => {
    await using provider = await startMockAnthropic();
    await using proxy = await startTestProxy(provider);
    const history = createToolExchange(createNoisyLog(1));
    await proxy.post(createAnthropicRequest(history));
    await proxy.services.store.writeQueue.flush();
    using lock = new Database(getStorePath(proxy.home), { timeout: 5000 });
    lock.exec('BEGIN EXCLUSIVE');
    history.push(...createToolExchange(createNoisyLog(2)));
    await proxy.post(createAnthropicRequest(history));
    assert.equal(getForwardedResults(provider)[1], createNoisyLog(2));
    lock.exec('ROLLBACK');
    await proxy.close();

    await using restarted = await startTestProxy(provider, { CAVEMAN_HOME: proxy.home });
    assert.equal((await restarted.post(createAnthropicRequest(history))).status, 200);
    assert.deepEqual(provider.rejected, []);
  });

  test('corrupt: the request is forwarded, and the warning states the fix', async () => {
    await using provider = await startMockAnthropic();
    const home = createTempDirectory();
    writeFileSync(getStorePath(home), 'not a database '.repeat(500));
    await using proxy = await startTestProxy(provider, { CAVEMAN_HOME: home });
    const warningEvent = once(proxy.services.events, 'warning');
    assert.equal((await proxy.post(createAnthropicRequest(createToolExchange(createNoisyLog())))).status, 200);
    assert.deepEqual(getForwardedResults(provider), [createNoisyLog()]);
    assert.match((await warningEvent)[1], /Move the damaged file away/);
  });
});

describe('responses', () => {
  test("a provider's error keeps its status, headers and bytes", async () => {
    const body = brotliCompressSync('{"type":"error","error":{"type":"overloaded_error"}}');
    const headers = { 'content-encoding': 'br', 'retry-after': '7', 'anthropic-ratelimit-unified-status': 'rejected' };
    await using provider = await startServer((_, response) => response.writeHead(529, headers).end(body));
    await using proxy = await startTestProxy(provider);
    const clientResponse = await sendRawRequest(`${proxy.url}/v1/messages`, { method: 'POST' }, '{}');
    assert.partialDeepStrictEqual(
      { status: clientResponse.statusCode, ...clientResponse.headers },
      { status: 529, ...headers },
    );
    assert.deepEqual(await buffer(clientResponse), body);
  });

  test('each chunk is relayed immediately, and a client abort reaches the provider', async () => {
    const upstream = Promise.withResolvers();
    await using provider = await startServer((_, response) => {
      response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
      upstream.resolve(response);
    });
    await using proxy = await startTestProxy(provider);
    const clientResponse = await sendRawRequest(`${proxy.url}/v1/messages`, { method: 'POST' }, '{}');
    const stream = await upstream.promise;
    stream.write('event: ping\n\n');
    assert.equal(String((await once(clientResponse, 'data'))[0]), 'event: ping\n\n');
    clientResponse.destroy();
    await once(stream, 'close');
  });

  test('a stream that the provider aborts fails on the client and is not retried', async () => {
    let requestCount = 0;
    await using provider = await startServer((_, response) =>
      response.write(`data: ${++requestCount}\n\n`, () => response.destroy()),
    );
    await using proxy = await startTestProxy(provider);
    await assert.rejects(async () => (await proxy.post('{}')).text());
    assert.equal(requestCount, 1);
  });

  test('an unreachable provider returns a 502 that names its host', async () => {
    const provider = await startServer(() => {});
    await provider.close();
    await using proxy = await startTestProxy(provider);
    const clientResponse = await proxy.post('{}');
    assert.equal(clientResponse.status, 502);
    assert.match((await clientResponse.json()).error.message, new RegExp(`${provider.host} could not be reached`));
  });
});

describe('access control', () => {
  test('browser requests and non-loopback Host headers are rejected on every route', async () => {
    await using provider = await startMockAnthropic();
    await using proxy = await startTestProxy(provider);
    for (const path of ['/v1/messages', '/health/live', '/caveman/v1/proof', '/caveman/v1/middleware/capabilities']) {
      for (const headers of [
        { origin: 'https://a.example' },
        { origin: 'null' },
        { 'sec-fetch-site': 'cross-site' },
        { host: 'a.example' },
      ]) {
        const clientResponse = await sendRawRequest(proxy.url + path, { headers });
        assert.equal(clientResponse.statusCode, 403, `${path} ${await text(clientResponse)}`);
      }
    }
    assert.deepEqual(provider.requests, []);
  });

  test('a non-loopback listen address requires a credential', async () => {
    await assert.rejects(startTestProxy({}, { CAVEMAN_LISTEN: '0.0.0.0:0' }), /set CAVEMAN_AUTH_TOKEN/);
  });

  test('the challenge verifies only a proxy with the same home secret and cannot be relayed', async () => {
    await using proxy = await startTestProxy({});
    assert.equal((await findVerifiedProxy(proxy.home, proxy.address)).pid, process.pid);
    assert.equal(await findVerifiedProxy(createTempDirectory(), proxy.address), undefined);
    await using relay = await startServer(async ({ url }, response) =>
      response.end(await (await fetch(proxy.url + url)).text()),
    );
    assert.equal(
      await findVerifiedProxy(proxy.home, { host: '127.0.0.1', port: relay.server.address().port }),
      undefined,
    );
  });

  test("a run's upstream and mode apply only to that run and survive a restart", async () => {
    await using provider = await startMockAnthropic();
    await using customUpstream = await startMockAnthropic();
    const firstProxy = await startTestProxy(provider);
    const path = new URL(
      firstProxy.runUrl({
        id: 'r1',
        agent: 'claude',
        mode: 'record',
        upstreams: { anthropic: `${customUpstream.url}/llm` },
      }),
    ).pathname;
    await firstProxy.close();
    await using proxy = await startTestProxy(provider, { CAVEMAN_HOME: firstProxy.home });

    await proxy.post(createAnthropicRequest(createToolExchange(createNoisyLog())), { base: proxy.url + path });
    await proxy.post(createAnthropicRequest(createToolExchange(createNoisyLog())));
    assert.deepEqual(
      [customUpstream.requests.map(({ url }) => url), getForwardedResults(customUpstream)],
      [['/llm/v1/messages'], [createNoisyLog()]],
    );
    assert.ok(provider.requests.length === 1 && findHandle(getForwardedResults(provider)[0]));

    await using unrelatedProxy = await startTestProxy(provider);
    assert.equal((await unrelatedProxy.post('{}', { base: unrelatedProxy.url + path })).status, 403);
  });
});
