import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createNoisyLog } from '../../../test/support/conversation.ts';
import { createTestScope, findScopedHandle } from '../../../test/support/middleware-protocol.ts';
import { createCleanEnv, runBin } from '../../../test/support/run-bin.ts';
import { createTempDirectory } from '../../../test/support/temp-directory.ts';
import { estimateTokens } from '../../engine/estimate-tokens.ts';
import { createChat } from '../../middleware/client/conversation.fixture.ts';
import { createMiddlewareRuntime } from '../../middleware/index.ts';

test('stats shows net middleware savings by namespace, also after the sessions are deleted', async () => {
  const home = createTempDirectory();
  const [runtime, recorder] = ['compress', 'record'].map((mode) => createMiddlewareRuntime({ home, mode }));
  const chat = createChat(runtime);
  const [compressed] = await chat.sendToolResult(createNoisyLog());
  const removedTokens = runtime.lastReport.tokens_before - runtime.lastReport.tokens_after;
  const input = { handle: findScopedHandle(compressed), lines: '1-20' };
  const retrievedText = await runtime.retrieve(chat.scope, input);
  await chat.sendToolResult(retrievedText, { toolName: 'caveman_retrieve', input });
  await runtime.deleteSession(chat.scope);
  await createChat(recorder, { scope: createTestScope({ namespace: 'bank' }) }).sendToolResult(createNoisyLog());
  await Promise.all([runtime.close(), recorder.close()]);

  const runStats = async (...args) =>
    (await runBin('caveman', ['stats', ...args], { env: createCleanEnv(home, { CAVEMAN_HOME: home }) })).stdout;
  assert.partialDeepStrictEqual(JSON.parse(await runStats('--json')).by.namespace, [
    { namespace: 'shop', results: 1, retrieves: 1, savedTokens: removedTokens - estimateTokens(retrievedText) },
    { namespace: 'bank', savedTokens: 0, wouldSaveTokens: recorder.lastReport.tokens_would_save },
  ]);
  const overview = await runStats();
  assert.match(overview, /^Middleware\n.*Would save.*\n *shop +1 /);
  assert.doesNotMatch(overview, /No request/);
  assert.match(await runStats('--by', 'namespace', '--csv'), /^namespace,results,.*\r\nshop,1,/);
});
