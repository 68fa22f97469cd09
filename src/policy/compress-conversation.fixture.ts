// Builders for provider-neutral conversations, and a harness that compresses them against a temporary store.
import { createCallId } from '../../test/support/conversation.ts';
import { createTempDirectory } from '../../test/support/temp-directory.ts';
import { loadSettings } from '../config/settings.ts';
import { openStore } from '../store/open-store.ts';
import { compressConversation, createCompressionContext } from './compress-conversation.ts';

const TASK = { kind: 'user', text: 'Find out why the payment failed.' };

/** One call and its result. */
export const createToolTurn = (
  text,
  { id = createCallId(), name = 'Bash', input = { command: `./run ${id}` }, ...flags } = {},
) => [
  { kind: 'call', id, name, input },
  { kind: 'result', callId: id, text, ...flags },
];

export const createReadTurn = (text, path = '/app/total.ts') =>
  createToolTurn(text, { name: 'Read', input: { file_path: path } });

/** Opens a harness with an empty decision cache, as after a restart. Setting `isStoreDown` makes its store fail. */
export async function openPolicyHarness(env = {}, home = createTempDirectory()) {
  const settings = await loadSettings({ CAVEMAN_HOME: home, ...env });
  const store = await openStore(settings, { lockTimeoutMs: 50 });
  const harness = {
    home,
    store,
    isStoreDown: false,
    compressHistory,
    [Symbol.asyncDispose]: () => store[Symbol.asyncDispose](),
  };
  for (const method of ['query', 'transaction']) {
    const originalMethod = store.sql[method];
    store.sql[method] = (...args) =>
      harness.isStoreDown ? Promise.reject(new Error('down')) : originalMethod(...args);
  }
  const context = createCompressionContext(store, settings);
  const conversationKey = {};

  /** Returns the text that the model sees for each result. Entries are cloned, as in a client's next request. */
  async function compressHistory(
    history,
    { mode = 'compress', dryRun, deadlineMs, owner, shouldAnnotate, ...conversation } = {},
  ) {
    const entries = structuredClone([TASK, ...history]);
    const options = { mode, dryRun, deadlineMs, owner, shouldAnnotate };
    const { decisions, savings } = await compressConversation(
      context,
      { entries, retrieve: 'callable', conversationKey, ...conversation },
      options,
    );
    const results = entries.filter(({ kind }) => kind === 'result');
    const texts = results.map((result) => decisions.get(result)?.replacement?.text ?? result.text);
    return { texts, lastText: texts.at(-1), decision: decisions.get(results.at(-1)), savings };
  }
  return harness;
}
