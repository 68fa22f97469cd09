// Populates a home directory with a month of synthetic usage. Results pass through the real compression policy; token
// usage is synthetic.
import { loadSettings } from '../../../src/config/settings.ts';
import { loadMemorySettings } from '../../../src/memory/load-memory-settings.ts';
import { runWithMemory } from '../../../src/memory/run-with-memory.ts';
import { saveNote } from '../../../src/memory/save-note.ts';
import { compressConversation, createCompressionContext } from '../../../src/policy/compress-conversation.ts';
import { enqueueSessionAnnotation } from '../../../src/store/annotations.ts';
import { openStore } from '../../../src/store/open-store.ts';
import { recordRequest } from '../../../src/store/requests.ts';
import {
  addLineNumbers,
  createCallId,
  createNoisyLog,
  createSourceFile,
  RETRIEVE_TOOL,
} from '../../support/conversation.ts';

const DAY_MS = 86_400_000;
const AGENTS = [
  ['claude', 'anthropic', 'claude-sonnet-5'],
  ['codex', 'openai', 'gpt-5.5'],
  ['claude', 'anthropic', 'claude-opus-5-5'],
];
const TASKS = [
  ['/projects/shop', 'Find out why the partial refund failed.'],
  ['/projects/ledger', 'Round each invoice once, and add a test for half cents.'],
  ['/projects/shop', 'The checkout page times out under load. Profile it and fix the slowest query.'],
  ['/projects/site', 'Upgrade the router and fix what breaks.'],
];
const generateLines = (count, createLine) => Array.from({ length: count }, (_, index) => createLine(index)).join('\n');

const createTestOutput = (seed) =>
  `${generateLines(140, (index) => `tests/test_orders.py::test_total_case_${seed}_${index} PASSED [${String(Math.round(index / 1.41)).padStart(3)}%]`)}
tests/test_refunds.py::test_partial_refund FAILED [100%]

=================================== FAILURES ===================================
_____________________________ test_partial_refund ______________________________
    def test_partial_refund():
>       assert refund(order, 40).remaining == 60
E       AssertionError: assert 100 == 60
tests/test_refunds.py:31: AssertionError
========================= 1 failed, 140 passed in 4.${seed}s =========================`;

const createOrders = (seed) =>
  Array.from({ length: 30 }, (_, id) => ({
    id: seed * 100 + id,
    status: id % 9 ? 'paid' : 'refunded',
    cents: 990 + id * 37,
    currency: 'EUR',
  }));

const createCalls = (seed) => [
  ['Read', { file_path: `/shop/total${seed}.ts` }, addLineNumbers(createSourceFile(`total${seed}x`, 90))],
  ['Bash', { command: 'git status --short' }, ' M src/total.ts'],
  [
    'Bash',
    { command: 'rg -n refund src' },
    generateLines(
      40,
      (index) =>
        `src/billing/refund${index >> 3}.ts:${index * 7 + seed}:  const refund${index} = await ledger.refund(order.lines[${index}]);`,
    ),
  ],
  ['Bash', { command: 'curl -s localhost:3000/orders' }, JSON.stringify(createOrders(seed), null, 2)],
  ['Read', { file_path: `/shop/tax${seed}.ts` }, createSourceFile(`tax${seed}x`, 110)],
  ['Bash', { command: 'pytest -v' }, createTestOutput(seed)],
  ['Bash', { command: 'docker logs shop' }, createNoisyLog(seed, 90)],
  ['Edit', { file_path: '/shop/refund.ts' }, 'The file has been updated.'],
];

/** Compresses the conversation after each call in `turns`, and records one request per call. */
export async function recordSession(context, labels, turns, scale = 1) {
  const entries = [{ kind: 'user', text: 'Find out why the partial refund failed.' }];
  let handle = '';
  for (const [turn, [name, input, text]] of turns.entries()) {
    const id = createCallId();
    entries.push(
      { kind: 'call', id, name, input: name === RETRIEVE_TOOL ? { handle } : input },
      { kind: 'result', callId: id, text },
    );
    const { savings, decisions } = await compressConversation(
      context,
      { entries: [...entries], retrieve: 'callable' },
      { ...labels, shouldAnnotate: true },
    );
    handle = [...decisions.values()].findLast(({ lossy }) => lossy)?.handle;
    const usage = {
      inputTokens: 4,
      cacheReadTokens: Math.round(scale * (22_000 + 2500 * turn)),
      cacheWriteTokens: Math.round(scale * 2500),
      outputTokens: Math.round(scale * 180),
    };
    const saved = { savedNewTokens: savings.savedNewTokens * scale, savedOldTokens: savings.savedOldTokens * scale };
    recordRequest(context.store, { run: '', status: 200, ...labels, ...usage, ...savings, ...saved });
  }
}

export async function populateSyntheticMonth(env, populateExtra = async () => {}) {
  const settings = await loadSettings(env);
  await using store = await openStore(settings);
  const context = createCompressionContext(store, settings);
  for (let day = 29; day >= 0; day--) {
    const at = Date.now() - day * DAY_MS - 60_000;
    const sessionCount = day % 7 === 2 || day % 7 === 3 ? day % 2 : 3 + ((day * 7) % 5);
    for (let sessionIndex = 0; sessionIndex < sessionCount; sessionIndex++) {
      const [agent, provider, model] = AGENTS[(day + sessionIndex) % AGENTS.length];
      const labels = {
        at: at - sessionIndex * 1000,
        agent,
        provider,
        model,
        mode: 'compress',
        session: crypto.randomUUID(),
      };
      const [project, task] = TASKS[(day + sessionIndex) % TASKS.length];
      enqueueSessionAnnotation(store, labels.session, { project, task });
      const retrieves = day % 6 === 4 && sessionIndex === 0 ? [[RETRIEVE_TOOL, {}, createNoisyLog(day * 8, 90)]] : [];
      await recordSession(
        context,
        labels,
        [...createCalls(day * 8 + sessionIndex), ...retrieves],
        3 + ((day * 5 + sessionIndex) % 4),
      );
    }
  }
  await populateExtra(context);
  const target = { project: '/projects/shop', settings: await loadMemorySettings(env) };
  await runWithMemory(target, async (memory) => {
    await saveNote(memory, 'Refunds go through ledger.refund(). Never change order.total directly.');
    await saveNote(memory, 'The integration tests need `docker compose up ledger` first.');
    await saveNote(memory, 'Prices are whole cents. Round once, when the invoice is made.');
  });
}
