import assert from 'node:assert/strict';
import { test } from 'node:test';
import { API_FORMAT_FIXTURES } from '../../provider-api/api-formats.fixture.ts';
import { isSubscriptionRequest } from './headers.ts';
import { createAllProvidersEnv, startProxyWithEnv, startRecordingProvider, TASK } from './providers.fixture.ts';

test("a request is recorded as a subscription's only if it has a login's headers", async (t) => {
  const provider = await startRecordingProvider();
  const proxy = await startProxyWithEnv(createAllProvidersEnv(provider));
  t.after(() => Promise.all([proxy.close(), provider.close()]));
  const { claude, codex } = API_FORMAT_FIXTURES;
  for (const [{ path, request }, headers, expected] of [
    [claude, { 'anthropic-beta': 'claude-code-20250219,oauth-2025-04-20' }, true],
    [claude, { 'anthropic-beta': 'claude-code-20250219' }, false],
    [claude, {}, false],
    [codex, { 'chatgpt-account-id': 'made-up' }, true],
    [codex, {}, false],
  ]) {
    const { record } = await proxy.send(path, request([TASK], []), { headers });
    assert.equal(record.isSubscription, expected, `${path} ${JSON.stringify(headers)}`);
  }
});

test('every Code Assist request is under a Google login', () => {
  assert.equal(isSubscriptionRequest({ headers: {} }, 'code_assist'), true);
  assert.equal(isSubscriptionRequest({ headers: {} }, 'gemini'), false);
});
