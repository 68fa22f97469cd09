// Conformance tests for every adapter with its real framework. Only the model provider is mocked.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { createNoisyLog } from '../../support/conversation.ts';
import { createTestScope, findScopedHandle, startRuntime } from '../../support/middleware-protocol.ts';
import { getAnthropicToolResults, startMockAnthropic } from '../../support/mock-anthropic.ts';
import { getGeminiToolResults, startMockGemini } from '../../support/mock-gemini.ts';
import { getOpenAiToolResults, startMockOpenAi } from '../../support/mock-openai.ts';
import { createRandomId } from '../../support/mock-provider.ts';
import { spawnProxy } from '../../support/spawn-proxy.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';
import { createPackedProject } from './packed-project.ts';

process.env.MASTRA_TELEMETRY_DISABLED = '1';

const MOCKS = {
  anthropic: [startMockAnthropic, getAnthropicToolResults],
  openai: [startMockOpenAi, getOpenAiToolResults],
  gemini: [startMockGemini, getGeminiToolResults],
};
const DEADLINE_MS = 60_000;
const TEXT_ONLY_ADAPTERS = ['anthropic', 'mcp'];

const createLog = (seed) => createNoisyLog(seed, 300);
const historyTexts = Object.fromEntries(
  ['system', 'user', 'reasoning', 'result', 'error', 'protected'].map((name, index) => [name, createLog(index + 10)]),
);
const readLogs = async ({ service }) => createLog(Number(service));
const escapeJsonString = (text) => JSON.stringify(text).slice(1, -1);

const createToolCall = (name, input) => ({ type: 'tool_use', id: createRandomId('call'), name, input });
const createLogsTurn = (seed) => () => createToolCall('logs', { service: `${seed}` });
const createRetrieveTurn = (selectResult) => (results) =>
  createToolCall('caveman_retrieve', { handle: findScopedHandle(selectResult(results)) });

/**
 * Runs `runJob` against a mock model that plays `turns` and then replies "done". Each turn receives the tool results in
 * its request.
 */
async function runConversation(provider, runJob, turns, caveman, job = {}) {
  const [startMock, getToolResults] = MOCKS[provider];
  const resultsByRequest = [];
  await using mock = await startMock(async (request) => {
    const serverSideResults = request.thread?.type === 'continue' ? resultsByRequest.at(-1) : [];
    const turn =
      turns[
        resultsByRequest.push(
          [...serverSideResults, ...getToolResults(request).values()].map((text) => text.trimEnd()),
        ) - 1
      ];
    return [(await turn?.(resultsByRequest.at(-1))) ?? { type: 'text', text: 'done' }].flat();
  });
  const outcome = await runJob({
    caveman: { scope: createTestScope(), protect: ['vault'], ...caveman },
    url: mock.url,
    historyTexts,
    readLogs,
    name: 'logs',
    ...job,
  });
  assert.deepEqual(mock.rejected, []);
  return {
    ...outcome,
    resultsByRequest,
    finalResults: resultsByRequest.at(-1),
    requests: mock.requests.map(({ json }) => json),
  };
}

/** `historyRewriters` names the frameworks that reorder the history passed to them and drop its error flags. */
export async function defineAdapterSuite(frameworks, historyRewriters = []) {
  const project = await createPackedProject(frameworks, 'test/frameworks/drivers');
  const importDriver = (name) => import(pathToFileURL(join(project, `${name}.ts`)));
  const { createMiddlewareRuntime, PROVIDERS } = await importDriver('index');
  const drivers = Object.fromEntries(
    await Promise.all(Object.keys(PROVIDERS).map(async (name) => [name, await importDriver(name)])),
  );
  const server = await startRuntime();
  after(() => server.close());

  function createClientRuntime(t, options = { endpoint: server.url }) {
    const reports = [];
    const runtime = createMiddlewareRuntime({
      deadlineMs: DEADLINE_MS,
      onReport: (report) => reports.push(report),
      ...options,
    });
    t.after(() => runtime.close());
    return { runtime, getOutcomes: () => reports.map(({ status, reason }) => `${status} ${reason}`) };
  }

  for (const [name, driver] of Object.entries(drivers)) {
    const rewritesHistory = historyRewriters.includes(name);
    const runWithProvider = (runJob, turns, caveman, job) =>
      runConversation(PROVIDERS[name], runJob, turns, caveman, {
        ...(rewritesHistory && { historyTexts: { ...historyTexts, error: 'failed' } }),
        ...job,
      });

    async function assertCompressesAndRetrieves(runJob, { runtime, getOutcomes }, job) {
      const { answer, stored, finalResults } = await runWithProvider(
        runJob,
        [createLogsTurn(1), createRetrieveTurn((results) => results.at(-1))],
        { runtime },
        job,
      );
      const [compressed, retrieved] = finalResults.slice(-2);
      assert.equal(answer, 'done');
      assert.ok(compressed.length < createLog(1).length / 4 && compressed.includes('payment 1 failed'));
      assert.equal(retrieved, createLog(1));
      assert.ok(JSON.stringify(stored).includes(escapeJsonString(createLog(1))));
      assert.doesNotMatch(JSON.stringify(stored), /\[caveman: shortened;/);
      assert.deepEqual(getOutcomes(), [
        'applied eligible',
        `applied ${rewritesHistory ? 'epoch_changed' : 'eligible'}`,
        'reused reused',
      ]);
    }

    describe(name, () => {
      for (const stream of [false, true]) {
        const streamLabel = stream ? 'streamed' : 'not streamed';
        test(`${streamLabel}, over HTTP: the model receives the compressed result and retrieves the original`, (t) =>
          assertCompressesAndRetrieves(driver.runJob, createClientRuntime(t), { stream }));

        test(`${streamLabel}, embedded: the model receives the compressed result and retrieves the original`, (t) =>
          assertCompressesAndRetrieves(driver.runJob, createClientRuntime(t, { home: createTempDirectory() }), {
            stream,
          }));

        test(`${streamLabel}: only successful tool results and the tool list change`, async (t) => {
          const runFirstTurn = (options) =>
            runWithProvider(driver.runJob, [], { runtime: createClientRuntime(t, options).runtime }, { stream });
          const [off, record, on] = [
            await runFirstTurn({ mode: 'off' }),
            await runFirstTurn({ mode: 'record', endpoint: server.url }),
            await runFirstTurn(),
          ];
          assert.deepEqual(record.requests, off.requests);
          assert.doesNotMatch(JSON.stringify(off.requests), /caveman/);
          assert.ok(findScopedHandle(on.finalResults[0]));
          const restored = JSON.parse(
            JSON.stringify(on.requests[0]).replace(
              escapeJsonString(on.finalResults[0]),
              escapeJsonString(historyTexts.result),
            ),
          );
          assert.deepEqual({ ...restored, tools: restored.tools.slice(0, -1) }, off.requests[0]);
        });
      }

      test('after the runtime is killed, the history stays append-only and originals remain retrievable', async (t) => {
        await using proxy = await spawnProxy({
          CAVEMAN_HOME: createTempDirectory(),
          CAVEMAN_LISTEN: '127.0.0.1:0',
          CAVEMAN_MIDDLEWARE_DEADLINE_MS: `${DEADLINE_MS}`,
        });
        const { runtime, getOutcomes } = createClientRuntime(t, { endpoint: proxy.url });
        const killAndRequestLogs = () => proxy.kill().then(createLogsTurn(2));
        const { resultsByRequest, finalResults } = await runWithProvider(
          driver.runJob,
          [createLogsTurn(1), killAndRequestLogs, createRetrieveTurn((results) => results.at(-2))],
          {
            runtime,
          },
        );
        for (const results of resultsByRequest) assert.deepEqual(finalResults.slice(0, results.length), results);
        assert.deepEqual(finalResults.slice(-2), [createLog(2), createLog(1)]);
        assert.deepEqual(getOutcomes().slice(2), ['skipped runtime_unavailable', 'skipped runtime_unavailable']);
      });

      test('a handle from another scope or an expired scope returns an error, and the run continues', async (t) => {
        const { runtime } = createClientRuntime(t);
        const other = await runWithProvider(driver.runJob, [createLogsTurn(1)], { runtime });
        const expireScopes = () =>
          server.services.store.sql.query('UPDATE scopes SET ends_at = ?', [Date.now()]).then(() => {});
        const turns = [
          createRetrieveTurn(() => other.finalResults.at(-1)),
          (results) => expireScopes().then(() => createRetrieveTurn(() => results[0])(results)),
        ];
        const { answer, finalResults } = await runWithProvider(driver.runJob, turns, { runtime });
        assert.equal(answer, 'done');
        assert.match(finalResults.at(-2), /not_found.*Do not retry/);
        assert.match(finalResults.at(-1), /expired.*Do not retry/);
      });

      test("an application's own caveman_retrieve tool is not replaced, and no text is omitted", async (t) => {
        const { runtime, getOutcomes } = createClientRuntime(t);
        const turns = [() => createToolCall('caveman_retrieve', { service: '1' })];
        const { finalResults } = await runWithProvider(driver.runJob, turns, { runtime }, { name: 'caveman_retrieve' });
        assert.deepEqual([findScopedHandle(finalResults[0]), finalResults.at(-1)], [undefined, createLog(1)]);
        assert.match(getOutcomes()[0], /recovery_name_conflict/);
      });

      if (!TEXT_ONLY_ADAPTERS.includes(name)) {
        test('an object result is compressed as JSON', async (t) => {
          const value = {
            orders: Array.from({ length: 400 }, (_, id) => ({
              id,
              state: id === 77 ? 'failed' : 'paid',
              total: id % 9,
            })),
          };
          const { finalResults, stored } = await runWithProvider(
            driver.runJob,
            [createLogsTurn(1)],
            { runtime: createClientRuntime(t).runtime },
            { readLogs: async () => value },
          );
          assert.match(finalResults.at(-1), /^\[caveman.*failed/s);
          assert.ok(finalResults.at(-1).length < JSON.stringify(value).length / 2);
          assert.doesNotMatch(JSON.stringify(stored), /\[caveman/);
        });
      }

      const retrieveTurn = (results) =>
        createToolCall('caveman_retrieve', { handle: findScopedHandle(results[0]), lines: '1' });
      for (const stream of driver.hasStepLimit ? [false, true] : []) {
        test(`${stream ? 'streamed' : 'not streamed'}: up to 8 retrieves do not count toward the step limit`, async (t) => {
          const { runtime } = createClientRuntime(t);
          const runWithLimit = (turns) => runWithProvider(driver.runJob, turns, { runtime }, { stream, maxSteps: 2 });
          assert.equal((await runWithLimit([retrieveTurn, createLogsTurn(1), retrieveTurn])).answer, 'done');
          const limited = await runWithLimit([createLogsTurn(1), retrieveTurn, createLogsTurn(2), createLogsTurn(3)]);
          assert.equal(limited.requests.length, 3);
          assert.equal((await runWithLimit(Array(20).fill(retrieveTurn))).requests.length, 10);
        });
      }

      for (const [variant, [stepLimit, runJob]] of Object.entries(driver.stepLimitVariants ?? {})) {
        test(`${variant} counts every step except a retrieve`, async (t) => {
          const { runtime } = createClientRuntime(t);
          const turns = [retrieveTurn, ...Array.from({ length: 9 }, (_, index) => createLogsTurn(index + 1))];
          assert.equal((await runWithProvider(runJob, turns, { runtime }, {})).requests.length, stepLimit + 1);
        });
      }

      if (driver.runResponsesJob) {
        test('on OpenAI Responses, a result gets a marker only if store is false', async (t) => {
          const { runtime } = createClientRuntime(t);
          for (const store of [undefined, true, false]) {
            const { finalResults } = await runConversation(
              'openai',
              driver.runResponsesJob,
              [createLogsTurn(1)],
              { runtime },
              { store },
            );
            assert.equal(Boolean(findScopedHandle(finalResults.at(-1))), store === false);
            if (store !== false && !rewritesHistory) assert.equal(runtime.lastReport.reason, 'provider_state_retained');
          }
        });
      }

      for (const [variant, runJob] of Object.entries(driver.variants ?? {}))
        test(variant, (t) => assertCompressesAndRetrieves(runJob, createClientRuntime(t)));

      if (!driver.runWithoutLoop) return;
      test('without a tool loop, compression is lossless', async (t) => {
        const { runtime, getOutcomes } = createClientRuntime(t);
        const rows = Array.from({ length: 200 }, (_, id) => ({ id, customer: `customer-${id}` }));
        const result = JSON.stringify(rows, null, 2);
        const { finalResults, requests } = await runWithProvider(
          driver.runWithoutLoop,
          [],
          { runtime },
          { historyTexts: { ...historyTexts, result } },
        );
        assert.ok(
          finalResults[0].length < result.length / 2 &&
            rows.every(({ customer }) => finalResults[0].includes(customer)),
        );
        assert.doesNotMatch(JSON.stringify(requests), /caveman_retrieve/);
        assert.deepEqual(getOutcomes(), ['applied recovery_unbound']);
      });
    });
  }

  test('a Responses history stored by the provider is not modified', async (t) => {
    const { runtime, getOutcomes } = createClientRuntime(t, { endpoint: server.url, strict: true });
    const { finalResults } = await runConversation('openai', drivers.openai.continueStoredResponse, [], { runtime });
    assert.deepEqual([finalResults[0], getOutcomes().at(-1)], [historyTexts.result, 'skipped provider_state_retained']);
  });

  for (const isSerialized of [false, true])
    test(`an OpenAI agent keeps its history across a handoff and an approval${isSerialized ? ', from a saved state' : ''}`, async (t) => {
      const turns = [
        () => createToolCall('transfer_to_specialist', {}),
        (results) => [createRetrieveTurn(() => results[0])(), createLogsTurn(1)()],
        createRetrieveTurn((results) => results.at(-1)),
      ];
      const caveman = { runtime: createClientRuntime(t).runtime };
      const { answer, stored, resultsByRequest, finalResults } = await runConversation(
        'openai',
        drivers['openai-agents'].runHandoffJob,
        turns,
        caveman,
        { isSerialized },
      );
      for (const results of resultsByRequest) assert.deepEqual(finalResults.slice(0, results.length), results);
      assert.deepEqual([answer, finalResults.at(-3), finalResults.at(-1)], ['done', historyTexts.result, createLog(1)]);
      assert.doesNotMatch(stored, /\[caveman: shortened;/);
    });

  test('documents are compressed as copies, except protected ones', async (t) => {
    const options = { runtime: createClientRuntime(t).runtime, scope: createTestScope(), handlesRetrieve: true };
    const bodies = [
      [createLog(1), { source: 'a.log' }],
      [createLog(2), { caveman_protected: true }],
    ];
    const [compressed, protectedDocument] = await drivers.langchain.compressDocuments(
      options,
      bodies,
      'request 100042',
    );
    assert.deepEqual(
      [compressed.constructor.name, compressed.metadata, protectedDocument.pageContent],
      ['Document', { source: 'a.log' }, createLog(2)],
    );
    assert.match(compressed.pageContent, /request 100042/);
    assert.equal(
      await options.runtime.retrieve(options.scope, { handle: findScopedHandle(compressed.pageContent) }),
      createLog(1),
    );
  });
}
