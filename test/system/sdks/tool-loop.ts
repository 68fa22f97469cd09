// The conversation that every SDK runs through the built proxy: a command with long output, a retrieve call, and a
// final reply.
import assert from 'node:assert/strict';
import { loadSettings } from '../../../src/config/settings.ts';
import { createAllProvidersEnv } from '../../../src/server/providers/providers.fixture.ts';
import { openStore } from '../../../src/store/open-store.ts';
import { readRequests } from '../../../src/store/requests.ts';
import { createNoisyLog, findHandle } from '../../support/conversation.ts';
import { createRandomId } from '../../support/mock-provider.ts';
import { runBin } from '../../support/run-bin.ts';
import { spawnProxy } from '../../support/spawn-proxy.ts';

export const TOOLS = ['shell', 'caveman_retrieve'];
export const TASK = 'Find out why the payment failed.';
const LOG = createNoisyLog();

/**
 * Creates the mock model's script. It retrieves the handle that it receives, and replies 'exact' if it gets the
 * original.
 */
export const createModelScript = (getToolResults) => (request) => {
  const [compressed, retrieved] = getToolResults(request).values();
  const createToolUse = (name, input) => [{ type: 'tool_use', id: createRandomId('call'), name, input }];
  if (!compressed) return createToolUse('shell', { command: './deploy' });
  if (!retrieved) return createToolUse('caveman_retrieve', { handle: findHandle(compressed) });
  return [{ type: 'text', text: retrieved === LOG && compressed.length < LOG.length / 5 ? 'exact' : 'wrong' }];
};

export async function startProxyFor(provider, extra = {}) {
  const base = createAllProvidersEnv(provider);
  const env = { ...base, HOME: base.CAVEMAN_HOME, ...extra };
  return Object.assign(await spawnProxy(env), { env, provider });
}

async function runTool({ env }, { name, input }) {
  return name === 'shell' ? LOG : (await runBin('caveman', ['retrieve', input.handle], { env })).stdout;
}

/**
 * `sendTurn` is called first without arguments, then with the previous call and its `output`. It returns `{ call }` or
 * `{ text }`.
 * `expected` holds the fields that each of the three request records must have, in addition to the provider's reported
 * usage.
 */
export async function runConversation(proxy, expected, sendTurn) {
  let reply = await sendTurn();
  while (reply.call) reply = await sendTurn({ ...reply.call, output: await runTool(proxy, reply.call) });
  assert.equal(reply.text, 'exact');
  assert.deepEqual(proxy.provider.rejected, []);

  await proxy.kill('SIGTERM');
  await using store = await openStore(await loadSettings(proxy.env));
  const records = (await Array.fromAsync(readRequests(store))).filter(({ status }) => status === 200);
  assert.equal(records.length, 3);
  for (const [turn, usage] of proxy.provider.usages.entries()) {
    assert.partialDeepStrictEqual(records[turn], {
      ...expected,
      inputTokens: usage.input ?? usage.input_tokens,
      cacheReadTokens: usage.cached ?? usage.cache_read_input_tokens,
      outputTokens: usage.output ?? usage.output_tokens,
    });
  }
}
