import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { loadSettings } from '../config/settings.ts';
import { openStore } from '../store/open-store.ts';
import { recordRequest } from '../store/requests.ts';

/**
 * A request to a model that costs $3 a million input tokens, $3.75 written, $0.30 read and $15 of output. Its token
 * scale is 1.3.
 */
export const createRequestRecord = (fields = {}) => ({
  at: Date.UTC(2026, 9, 20, 12),
  run: 'run',
  session: 'session',
  agent: 'claude',
  provider: 'anthropic',
  model: 'claude-sonnet-4-5',
  mode: 'compress',
  status: 200,
  inputTokens: 0,
  cacheReadTokens: 100_000,
  cacheWriteTokens: 10_000,
  outputTokens: 1000,
  savedNewTokens: 2000,
  savedOldTokens: 20_000,
  retrieveCallTokens: 0,
  onlyRetrieves: false,
  reasons: { shortened: 1 },
  retrieved: {},
  ...fields,
});

export const createCheckpointSavings = (fields = {}) => ({
  isWithdrawn: false,
  evictedResults: 40,
  savedResultTokens: 50_000,
  savedThinkingTokens: 35_000,
  rewrittenTokens: 0,
  ...fields,
});

export async function createStoreWithRequests(requests, home = createTempDirectory()) {
  const store = await openStore(await loadSettings({ CAVEMAN_HOME: home }));
  for (const fields of requests) recordRequest(store, createRequestRecord(fields));
  await store.writeQueue.flush();
  return store;
}
