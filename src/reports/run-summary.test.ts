import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createCheckpointSavings, createStoreWithRequests } from './requests.fixture.ts';
import { summarizeRun } from './run-summary.ts';

async function summarizeRequests(...requests) {
  await using store = await createStoreWithRequests(requests);
  return await summarizeRun(store, { prices: {} }, 'run', 0);
}

test('the summary includes only the requests of the given run', async () => {
  assert.equal(
    await summarizeRequests({ reasons: { shortened: 2, compacted: 1, short: 4 } }, { run: 'other' }),
    '1 request saved 20.6% of the input bill ($0.02, 28.6K input tokens net), estimated. Compressed 3 results. Details: `caveman dashboard`.',
  );
  assert.equal(await summarizeRequests({ run: 'other' }), 'No request to a model went through the proxy.');
  assert.equal(await summarizeRequests({ status: 401 }), '1 request failed, and none succeeded.');
});

test('record mode is reported as a potential saving', async () => {
  assert.match(await summarizeRequests({ mode: 'record' }), /^1 request in record mode would save 26.0%/);
});

test('a run with no compressed result reports its loss and the main reason', async () => {
  const line = await summarizeRequests({
    savedNewTokens: 0,
    savedOldTokens: -130,
    reasons: { short: 9, opaque: 2, error: 1 },
  });
  assert.match(
    line,
    /cost more than was saved: -0.1% .*-169 input tokens.* Nothing was shortened: the request was not fully understood\. Details/,
  );
});

test('a store failure is reported with its remediation', async () => {
  assert.match(await summarizeRequests({ reasons: { store_full: 1 } }), /caveman prune/);
  assert.match(await summarizeRequests({ reasons: { store_down: 2 } }), /2 results passed through.*caveman doctor/);
  assert.match(await summarizeRequests({ reasons: { unknown_history: 2 } }), /as their originals.*caveman doctor/);
});

test('a subscription user is told of usage and context, and of no bill', async () => {
  assert.equal(
    await summarizeRequests({ isSubscription: true, savedNewTokens: 0, reasons: { compacted: 1 } }),
    '1 request saved 10.4% of the input usage and 19.1% of the context (26K input tokens net), estimated. Compressed 1 result. Details: `caveman dashboard`.',
  );
});

test('checkpoints are counted with their rewrites, and a rejected one is reported', async () => {
  assert.match(
    await summarizeRequests({ checkpoint: createCheckpointSavings({ cause: 'warm', rewrittenTokens: 9000 }) }),
    /estimated\. 1 checkpoint evicted 40 results and rewrote 9,000 cached tokens\./,
  );
  assert.match(
    await summarizeRequests({ checkpoint: createCheckpointSavings({ cause: 'warm', isWithdrawn: true }) }),
    /estimated\..* The provider rejected 1 checkpoint,/,
  );
});
