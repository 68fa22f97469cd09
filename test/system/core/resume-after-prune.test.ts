// A conversation with thinking is resumed after `caveman prune`, against a provider that enforces Claude's thinking rule.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { createAnthropicRequest, createCallId, createNoisyLog, findHandle } from '../../support/conversation.ts';
import { getAnthropicToolResults, startMockAnthropic } from '../../support/mock-anthropic.ts';
import { startPostgres } from '../../support/postgres.ts';
import { createCleanEnv, runBin } from '../../support/run-bin.ts';
import { spawnProxy } from '../../support/spawn-proxy.ts';
import { createTempDirectory } from '../../support/temp-directory.ts';
import { createProxyEnv } from '../../support/test-proxy.ts';

const postgres = await startPostgres();
after(postgres[Symbol.asyncDispose]);

/** Sends `history`, and appends the reply and then the result of its call or a user message. */
async function runTurn(proxy, history) {
  const response = await proxy.post(
    createAnthropicRequest(history, { model: 'claude-sonnet-5-6', thinking: { type: 'adaptive' } }),
  );
  const { content, error } = await response.json();
  assert.equal(response.status, 200, error?.message);
  const call = content.find(({ type }) => type === 'tool_use');
  const result = call && [{ type: 'tool_result', tool_use_id: call.id, content: createNoisyLog(history.length, 200) }];
  history.push({ role: 'assistant', content }, { role: 'user', content: result ?? 'Continue.' });
}

for (const database of ['SQLite', 'Postgres']) {
  for (const [position, turnCount] of Object.entries({ 'at a user turn': 20, 'inside a tool loop': 18 })) {
    test(`on ${database}, a conversation that is pruned ${position} continues, and its history is stable again`, async () => {
      // Every fifth reply ends the tool loop.
      const createReply = ({ messages }) =>
        messages.length % 10 === 9
          ? [{ type: 'text', text: 'Done.' }]
          : [{ type: 'tool_use', id: createCallId(), name: 'Bash', input: { command: `make ${messages.length}` } }];
      await using provider = await startMockAnthropic(createReply, { thinkingTokens: 100 });
      const storeEnv = database === 'Postgres' && { CAVEMAN_MIDDLEWARE_DATABASE_URL: await postgres.createDatabase() };
      const env = createCleanEnv(createTempDirectory(), createProxyEnv(provider, { ...storeEnv }));
      const getForwardedResults = () => [...getAnthropicToolResults(provider.requests.at(-1).json)];
      const history = [];
      async function runSession(sessionTurnCount) {
        await using proxy = await spawnProxy(env);
        for (let turn = 0; turn < sessionTurnCount; turn++) await runTurn(proxy, history);
        await proxy.kill('SIGTERM');
      }

      await runSession(turnCount);
      const { stdout } = await runBin('caveman', ['prune', '--older-than', '0s'], { env });
      assert.match(stdout, /Deleted 1\d originals and 1\d replacements/);
      await runSession(1);
      const [resumedResults, rejectedCount] = [getForwardedResults(), provider.rejected.length];
      assert.ok(rejectedCount <= (turnCount % 5 === 0 ? 0 : 1));

      await runSession(6);
      assert.deepEqual(getForwardedResults().slice(0, resumedResults.length), resumedResults);
      assert.equal(provider.rejected.length, rejectedCount);
      const shortenedResults = getForwardedResults().filter(([, text]) => findHandle(text));
      for (const [id, text] of [shortenedResults[0], shortenedResults.at(-1)]) {
        const { stdout: original } = await runBin('caveman', ['retrieve', findHandle(text)], { env });
        assert.equal(original, getAnthropicToolResults({ messages: history }).get(id));
      }
    });
  }
}
