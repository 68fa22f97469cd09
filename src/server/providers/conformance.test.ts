// Verifies that the invariants hold for every provider API format, through its own route.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import zlib from 'node:zlib';
import { createNoisyLog, createSourceFile, findHandle, RETRIEVE_TOOL } from '../../../test/support/conversation.ts';
import { API_FORMAT_FIXTURES, EXPECTED_USAGE, MODEL, unwrapRequest } from '../../provider-api/api-formats.fixture.ts';
import { readOriginal } from '../../store/originals.ts';
import { OPERATOR_OWNER } from '../../store/store.ts';
import {
  createAllProvidersEnv,
  createCall,
  createTurn,
  startProxyWithEnv,
  startRecordingProvider,
  TASK,
} from './providers.fixture.ts';

const TOOLS = ['Bash', 'Read', RETRIEVE_TOOL];
const provider = await startRecordingProvider();
const env = createAllProvidersEnv(provider);
const proxy = await startProxyWithEnv(env);
// Shares only the store with `proxy`, like a restarted process or another replica.
const replica = await startProxyWithEnv(env);
after(() => Promise.all([proxy.close(), replica.close(), provider.close()]));

let seed = 0;
const createLog = () => createNoisyLog(seed++, 200);
const getLastRequest = () => provider.requests.at(-1);
const assertCompressed = (text) => assert.ok(findHandle(text) && text.includes('connection refused by ledger'), text);
const originals = new Map();

for (const [name, apiFixture] of Object.entries(API_FORMAT_FIXTURES)) {
  const buildRequest = (steps, tools = TOOLS) => apiFixture.request([TASK, ...steps], tools);
  async function getForwardedResults(request, { targetProxy = proxy, ...options } = {}) {
    await targetProxy.send(apiFixture.path, request, options);
    return apiFixture.results(JSON.parse(getLastRequest().body));
  }

  describe(name, () => {
    test('a result is compressed, and no other byte changes', async () => {
      const output = createLog();
      const body = JSON.stringify({ ...buildRequest([createTurn(createCall(output))]), future: 1 }, null, '\t').replace(
        '"future": 1',
        String.raw`"future": [1.0, 12345678901234567890, "\u00e9\/"]`,
      );
      const [forwarded] = await getForwardedResults(body);
      assertCompressed(forwarded);
      assert.equal(
        getLastRequest().body.toString(),
        body.replace(JSON.stringify(output), () => JSON.stringify(forwarded)),
      );
      assert.equal(Number(getLastRequest().headers['content-length']), getLastRequest().body.length);
      originals.set(findHandle(forwarded), output);
    });

    test('a replacement is replayed on later turns, by another process, in record mode and with a forced tool choice', async () => {
      const steps = [
        createTurn(createCall(createLog())),
        createTurn(createCall(createLog())),
        { say: 'Done.' },
        { user: 'Thanks.' },
      ];
      const first = await getForwardedResults(buildRequest(steps.slice(0, 1)));
      const bothResults = await getForwardedResults(buildRequest(steps.slice(0, 2)));
      bothResults.forEach(assertCompressed);
      assert.equal(bothResults[0], first[0]);
      assert.deepEqual(await getForwardedResults(buildRequest(steps), { targetProxy: replica }), bothResults);
      const base = proxy.runUrl({ id: 'r', agent: 'a', mode: 'record', upstreams: {} });
      assert.deepEqual(await getForwardedResults(buildRequest(steps), { base }), bothResults);
      const forcedRequest = buildRequest(steps);
      Object.assign(unwrapRequest(forcedRequest), apiFixture.forcing('Bash', forcedRequest));
      assert.deepEqual(await getForwardedResults(forcedRequest), bothResults);
    });

    test('a result that the model has seen unmodified stays unmodified', async () => {
      const output = createLog();
      assert.deepEqual(
        await getForwardedResults(buildRequest([createTurn(createCall(output)), { say: 'Done.' }, { user: 'Go on.' }])),
        [output],
      );
    });

    test('nothing is omitted unless the model can call the retrieve tool', async () => {
      const forcedRequest = buildRequest([createTurn(createCall(createLog()))]);
      Object.assign(unwrapRequest(forcedRequest), apiFixture.forcing('Bash', forcedRequest));
      for (const request of [buildRequest([createTurn(createCall(createLog()))], ['Bash']), forcedRequest]) {
        const [forwarded] = await getForwardedResults(request);
        assert.equal(findHandle(forwarded), undefined);
        assert.equal(forwarded.match(/ in \d+ ms/g).length, 199);
      }
    });

    test('parallel calls of one tool are distinguished: a printed source file stays verbatim and a log is compressed', async () => {
      for (const reorderCalls of [(calls) => calls, (calls) => calls.toReversed()]) {
        const catCall = createCall(createLog(), { input: { command: `cat fixture${seed}.py` } });
        const calls = reorderCalls([catCall, createCall(createLog())]);
        const [source, output] = reorderCalls(await getForwardedResults(buildRequest([createTurn(...calls)])));
        assert.equal(source, catCall.output);
        assertCompressed(output);
      }
    });

    test('a file that is read again becomes a back-reference', async () => {
      const text = createSourceFile(name);
      const createReadTurn = () => createTurn(createCall(text, { name: 'Read', input: { file_path: `${name}.ts` } }));
      const steps = [createReadTurn(), createTurn(createCall('ok')), createReadTurn()];
      await getForwardedResults(buildRequest(steps.slice(0, 1)));
      const [first, , repeatedRead] = await getForwardedResults(buildRequest(steps));
      assert.equal(first, text);
      assert.ok(repeatedRead.length < text.length / 4 && repeatedRead.includes(`${name}.ts`), repeatedRead);
    });

    test('a retrieved original passes through', async () => {
      const retrieved = createCall(createLog(), { name: RETRIEVE_TOOL, input: { handle: 'ccr_0123456789' } });
      assert.deepEqual(await getForwardedResults(buildRequest([createTurn(retrieved)])), [retrieved.output]);
    });

    if (apiFixture.hasErrorFlag) {
      test('nothing is omitted from an error result', async () => {
        const [forwarded] = await getForwardedResults(
          buildRequest([createTurn(createCall(createLog(), { isError: true }))]),
        );
        assert.equal(findHandle(forwarded), undefined);
      });
    }

    test('with an unknown history item, a new result passes through and an earlier one keeps its replacement', async () => {
      const steps = [createTurn(createCall(createLog())), createTurn(createCall(createLog()))];
      const [first] = await getForwardedResults(buildRequest(steps.slice(0, 1)));
      const request = buildRequest(steps);
      unwrapRequest(request)[apiFixture.apiFormat.historyKey].push(apiFixture.unknownItem);
      assert.deepEqual(await getForwardedResults(request), [first, steps[1].calls[0].output]);
    });

    test('a malformed body is forwarded unmodified', async () => {
      const body = JSON.stringify(buildRequest([createTurn(createCall(createLog()))])).slice(0, -1);
      await proxy.send(apiFixture.path, body);
      assert.equal(getLastRequest().body.toString(), body);
    });

    test('results in an encoded body are compressed, and the body keeps its Content-Encoding', async () => {
      const codecs = {
        zstd: [zlib.zstdCompressSync, zlib.zstdDecompressSync],
        gzip: [zlib.gzipSync, zlib.gunzipSync],
      };
      for (const [encoding, [encode, decode]] of Object.entries(codecs)) {
        const headers = { 'content-encoding': encoding };
        const body = encode(JSON.stringify(buildRequest([createTurn(createCall(createLog()))])));
        await proxy.send(apiFixture.path, body, { headers });
        assert.equal(getLastRequest().headers['content-encoding'], encoding);
        assertCompressed(apiFixture.results(JSON.parse(decode(getLastRequest().body)))[0]);
        for (const passthroughBody of [encode(JSON.stringify(buildRequest([]))), body.subarray(0, -9)]) {
          await proxy.send(apiFixture.path, passthroughBody, { headers });
          assert.deepEqual(getLastRequest().body, passthroughBody);
        }
      }
    });

    test('each response type is relayed unmodified, and its usage is recorded', async () => {
      for (const reply of apiFixture.replies) {
        const gzipped = { ...reply, body: zlib.gzipSync(reply.body), headers: { 'content-encoding': 'gzip' } };
        for (provider.reply of [reply, gzipped]) {
          const { bytes, record } = await proxy.send(
            apiFixture.path,
            buildRequest([createTurn(createCall(createLog()))]),
          );
          assert.deepEqual(bytes, reply.body);
          assert.partialDeepStrictEqual(record, {
            ...EXPECTED_USAGE,
            model: MODEL,
            status: 200,
            reasons: { shortened: 1 },
          });
        }
      }
    });
  });
}

test('the handle from each API format retrieves the exact original', async () => {
  assert.equal(originals.size, Object.keys(API_FORMAT_FIXTURES).length);
  for (const [handle, original] of originals) {
    assert.equal(await readOriginal(replica.services.store, OPERATOR_OWNER, handle), original);
  }
});

test('token counting and compaction get the same replacements without tools, and counting records nothing', async () => {
  const auxiliaryRoutes = [
    [API_FORMAT_FIXTURES.claude, '/v1/messages/count_tokens'],
    [API_FORMAT_FIXTURES.responses, '/v1/responses/input_tokens'],
    [API_FORMAT_FIXTURES.responses, '/v1/responses/compact'],
    [API_FORMAT_FIXTURES.gemini, '/v1/models/m:countTokens'],
    [API_FORMAT_FIXTURES.codeAssist, '/v1internal:countTokens'],
    [API_FORMAT_FIXTURES.converse, '/model/m/count-tokens', (converse) => ({ input: { converse } })],
  ];
  for (const [{ path, request, results }, auxiliaryPath, wrapBody = (body) => body] of auxiliaryRoutes) {
    const steps = [TASK, createTurn(createCall(createLog()))];
    await proxy.send(path, request(steps, TOOLS));
    const replacements = results(JSON.parse(getLastRequest().body));
    assertCompressed(replacements[0]);
    const { record } = await proxy.send(auxiliaryPath, wrapBody(request([...steps, { say: 'Done.' }], [])));
    const forwarded = JSON.parse(getLastRequest().body);
    assert.deepEqual(results(forwarded.input?.converse ?? forwarded), replacements, auxiliaryPath);
    assert.equal(Boolean(record), auxiliaryPath.endsWith('/compact'));
  }
});

test('a large encoded body is compressed, and one that decodes to over 64 MiB gets a 413', async () => {
  const { path, request, results } = API_FORMAT_FIXTURES.codex;
  const headers = { 'content-encoding': 'zstd' };
  const createPaddedBody = (bytes) =>
    zlib.zstdCompressSync(
      JSON.stringify(request([TASK, createTurn(createCall(createLog()))], TOOLS)) + ' '.repeat(bytes),
    );
  await proxy.send(path, createPaddedBody(2 ** 21), { headers });
  assertCompressed(results(JSON.parse(zlib.zstdDecompressSync(getLastRequest().body)))[0]);
  const lastRequest = getLastRequest();
  assert.equal((await proxy.send(path, createPaddedBody(2 ** 26), { headers })).status, 413);
  assert.equal(getLastRequest(), lastRequest);
});
