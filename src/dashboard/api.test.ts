import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createSourceFile, findHandle, RETRIEVE_TOOL } from '../../test/support/conversation.ts';
import { loadSettings } from '../config/settings.ts';
import { createReadTurn, createToolTurn, openPolicyHarness } from '../policy/compress-conversation.fixture.ts';
import { compressConversation, createCompressionContext } from '../policy/compress-conversation.ts';
import { createRequestRecord } from '../reports/requests.fixture.ts';
import { readTotals } from '../reports/totals.ts';
import { recordRequest } from '../store/requests.ts';
import { createApi } from './api.ts';

const MINUTE_MS = 60_000;

async function openApi() {
  const harness = await openPolicyHarness();
  const settings = await loadSettings({ CAVEMAN_HOME: harness.home });
  return { ...harness, settings, api: createApi(harness.store, settings, new AbortController().signal) };
}

test('cached totals equal those of the store, for a period that starts inside a bucket and after a late row', async () => {
  await using fixture = await openApi();
  const { store, settings, api } = fixture;
  const startMs = new Date(2026, 9, 20, 12).getTime();
  for (const minutes of [[0, 4, 6, 14, 16, 200], [201], [7, 20]]) {
    for (const minute of minutes)
      recordRequest(store, createRequestRecord({ at: startMs + minute * MINUTE_MS, session: `session ${minute % 2}` }));
    const expected = await readTotals(store, settings, startMs + 5 * MINUTE_MS);
    assert.deepEqual((await api.overview({ period: '2026-10-20T12:05' })).totals, expected);
  }
});

test('an evicted result is found by its content, and linked with the retrieve of its stub', async () => {
  await using fixture = await openApi();
  const { store, settings, api } = fixture;
  const context = createCompressionContext(store, settings);
  const entries = [{ kind: 'user', text: 'Read everything.' }];
  async function sendTurn(turn, now) {
    entries.push(...turn);
    const { decisions, checkpoints } = await compressConversation(
      context,
      { entries: [...entries], retrieve: 'callable', model: 'claude-sonnet-4-5' },
      { mode: 'compress', shouldAnnotate: true, checkpoints: { policy: 'auto', now, cacheTtlMs: 5 * MINUTE_MS } },
    );
    checkpoints.recordResponse();
    return decisions.get(entries[2]);
  }
  for (let index = 0; index < 30; index++)
    await sendTurn(createReadTurn(createSourceFile(`name${index}x`), `/app/file${index}.ts`), index);
  entries.push({ kind: 'assistant', text: 'Done.' }, { kind: 'user', text: 'Go on.' });
  const handle = findHandle((await sendTurn([], 120 * MINUTE_MS)).replacement.text);
  await sendTurn(
    createToolTurn(createSourceFile('name0x'), { name: RETRIEVE_TOOL, input: { handle } }),
    121 * MINUTE_MS,
  );
  await store.writeQueue.flush();

  const { results } = await api.results({ search: 'function name0x7(', retrieved: '1' });
  assert.deepEqual(
    results.map(({ subject }) => subject),
    ['/app/file0.ts'],
  );
  const { stubHandle, retrieves } = await api.result({ id: String(results[0].id) });
  assert.equal(stubHandle, handle);
  assert.equal((await api.result({ id: String(retrieves[0].id) })).retrievedResult.id, results[0].id);
});
