// The published Python clients, unchanged, against our runtime.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import { createNoisyLog, createSourceFile } from '../../support/conversation.ts';
import { findScopedHandle, startRuntime } from '../../support/middleware-protocol.ts';
import { getAnthropicToolResults, startMockAnthropic } from '../../support/mock-anthropic.ts';
import { getOpenAiToolResults, startMockOpenAi } from '../../support/mock-openai.ts';
import { createRandomId } from '../../support/mock-provider.ts';
import { createCleanEnv } from '../../support/run-bin.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';
import { ROOT } from './packed-project.ts';

const token = 'a-made-up-token-of-enough-bytes';
const server = await startRuntime({ CAVEMAN_AUTH_TOKEN: token });
after(() => server.close());
const rejectedRequests = [];
server.services.events.on('audit', (entry) => entry.status === 400 && rejectedRequests.push(entry));

const rows = JSON.stringify(
  Array.from({ length: 60 }, (_, id) => ({ id, customer: `Zoë ${id} 🚀`, paid: true })),
  null,
  4,
);
const outputs = [createNoisyLog(1), rows, createSourceFile()];

async function runPythonClient(job) {
  const execution = promisify(execFile)(
    join(ROOT, '.cache/middleware-python/bin/python'),
    [join(import.meta.dirname, 'python-client.py')],
    { env: createCleanEnv(createTempDirectory()) },
  );
  execution.child.stdin.end(
    JSON.stringify({ runtime: server.url, token, session: `chat ${crypto.randomUUID()}`, outputs, ...job }),
  );
  return JSON.parse((await execution).stdout);
}

test('the SDK optimizes, pages, searches and deletes', async () => {
  const { plans, originals, excerpts, deletion, afterwards } = await runPythonClient({ client: 'sdk' });
  assert.deepEqual(plans, [
    ['optimized', 'eligible', [false]],
    ['optimized', 'eligible', [true, false]],
    ['bypassed', 'epoch_changed', []],
  ]);
  assert.deepEqual(originals, outputs.slice(0, 2));
  assert.match(excerpts[0], /refused by ledger/);
  assert.deepEqual([deletion.deleted.originals, afterwards], [2, ['deleted', 'deleted']]);
});

test('the SDK accepts the plans of record mode', async () => {
  const { plans } = await runPythonClient({ client: 'sdk', mode: 'record' });
  assert.deepEqual(plans[1], ['record', 'record', []]);
});

for (const [client, startMock, getToolResults] of [
  ['langchain', startMockAnthropic, getAnthropicToolResults],
  ['anthropic', startMockAnthropic, getAnthropicToolResults],
  ['openai', startMockOpenAi, getOpenAiToolResults],
]) {
  test(`the ${client} adapter compresses and retrieves`, async () => {
    let receivedResults;
    await using provider = await startMock((request) => {
      receivedResults = [...getToolResults(request).values()];
      const [name, input] =
        receivedResults.length === 0
          ? ['logs', { service: '0' }]
          : ['caveman_retrieve', { handle: findScopedHandle(receivedResults[0]) }];
      return [
        receivedResults.length < 2
          ? { type: 'tool_use', id: createRandomId('call'), name, input }
          : { type: 'text', text: 'done' },
      ];
    });
    const { answer, reports } = await runPythonClient({ client, provider: provider.url });
    assert.deepEqual([answer, reports.map(({ status }) => status)], ['done', ['skipped', 'applied', 'reused']]);
    assert.ok(receivedResults[0].length < outputs[0].length / 4);
    assert.equal(JSON.parse(receivedResults[1]).text, outputs[0]);
    assert.deepEqual([provider.rejected, rejectedRequests], [[], []]);
  });
}

test('receipts from the Python clients are recorded', async () => {
  assert.ok((await server.services.store.sql.query('SELECT * FROM receipts')).length > 0);
});
