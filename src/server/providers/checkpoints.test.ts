// Checkpoints on the Anthropic route, against a provider that rejects thinking whose history has changed.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { createNoisyLog, findHandle, RETRIEVE_TOOL } from '../../../test/support/conversation.ts';
import { getAnthropicToolResults } from '../../../test/support/mock-anthropic.ts';
import { createTempDirectory } from '../../../test/support/temp-directory.ts';
import { readOriginal } from '../../store/originals.ts';
import { pruneStore } from '../../store/prune.ts';
import { OPERATOR_OWNER } from '../../store/store.ts';
import {
  appendUserText,
  buildRequest,
  countStubs,
  countThinking,
  createExpiredHistory,
  createFileRead,
  createFileReads,
  isStub,
  serializeMessages,
  startCheckpointRig,
  TWO_HOURS_MS,
} from './checkpoints.fixture.ts';

const getResults = (request) => [...getAnthropicToolResults(request).values()];
const assertExtends = (request, { messages }) =>
  assert.equal(serializeMessages(request.messages.slice(0, messages.length)), serializeMessages(messages));
const findBreakpointIndexes = ({ messages }) =>
  messages.flatMap(({ content }, index) => (content.some((block) => block.cache_control) ? index : []));
const rejectStubs = (request) => (countStubs(request) > 0 ? 'unexpected content' : undefined);

describe('after the cache has expired', () => {
  test('old results become stubs whose originals are stored, and only they and thinking change', async () => {
    await using rig = await startCheckpointRig();
    const history = await createExpiredHistory(rig);
    const before = rig.provider.requests.at(-1).json;
    const { forwarded, record } = await rig.send(history);

    const [originals, results] = [getResults({ messages: history }), getResults(forwarded)];
    assert.deepEqual(results.slice(12), getResults(before).slice(12));
    assert.match(
      results[0],
      /^\[caveman: Read module\d+x\.ts, 120 lines, removed for age; use caveman_retrieve handle=ccr_\w{14}]$/,
    );
    for (const [index, stub] of results.slice(0, 12).entries())
      assert.equal(await readOriginal(rig.proxy.services.store, OPERATOR_OWNER, findHandle(stub)), originals[index]);
    const getOtherBlocks = (messages) =>
      messages.map(({ content }) => content.filter(({ type }) => type !== 'thinking' && type !== 'tool_result'));
    assert.equal(serializeMessages(getOtherBlocks(forwarded.messages)), serializeMessages(getOtherBlocks(history)));
    assert.equal(countThinking(forwarded), 0);
    assert.deepEqual(findBreakpointIndexes(forwarded), [6, history.length - 1]);
    assert.partialDeepStrictEqual(record.checkpoint, {
      cause: 'expired',
      evictedResults: 12,
      savedThinkingTokens: 700,
      rewrittenTokens: 0,
    });
  });

  test('it is replayed after a restart, by a replica, in every mode, without the tool and in a token count', async () => {
    await using rig = await startCheckpointRig();
    const first = await rig.send(await createExpiredHistory(rig));
    let { history } = first;
    for (const [env, fields] of [[{}], [{ CAVEMAN_MODE: 'record' }], [{ CAVEMAN_CHECKPOINTS: 'off' }]]) {
      await rig.restartProxy(env);
      const response = await rig.runTurn(history, createFileReads(1), fields);
      assertExtends(response.forwarded, first.forwarded);
      assert.equal(response.record.checkpoint.cause, undefined);
      history = response.history;
    }
    const proxy = await rig.startProxy();
    assertExtends((await rig.send(appendUserText(history), { proxy })).forwarded, first.forwarded);
    assertExtends(
      (await rig.send(appendUserText(history), { path: '/v1/messages/count_tokens' })).forwarded,
      first.forwarded,
    );
    assert.deepEqual(rig.provider.rejected, []);
    assertExtends((await rig.send(appendUserText(first.history), { tools: [] })).forwarded, first.forwarded);
  });

  test('a token count makes no checkpoint and does not prevent one', async () => {
    await using rig = await startCheckpointRig();
    const history = await createExpiredHistory(rig);
    assert.equal(countStubs((await rig.send(history, { path: '/v1/messages/count_tokens' })).forwarded), 0);
    assert.equal(countStubs((await rig.send(history)).forwarded), 12);
  });

  test('a change of model empties the cache too, also across a restart', async () => {
    await using rig = await startCheckpointRig();
    const { history } = await rig.runTurn([], createFileReads(24));
    await rig.restartProxy();
    assert.equal((await rig.send(appendUserText(history))).record.checkpoint, undefined);
    assert.equal(
      (await rig.send(appendUserText(history), { model: 'claude-sonnet-5-6' })).record.checkpoint.cause,
      'expired',
    );
  });

  const clearing = { context_management: { edits: [{ type: 'clear_tool_uses_20250919' }] } };
  for (const [name, { env, fields, extraCall }] of Object.entries({
    'in record mode': { env: { CAVEMAN_MODE: 'record' } },
    'when turned off': { env: { CAVEMAN_CHECKPOINTS: 'off' } },
    'when the store is full': { env: { CAVEMAN_CCR_MAX_BYTES: '2000' } },
    'when the model cannot call the retrieve tool': { fields: { tool_choice: { type: 'none' } } },
    'when the provider clears results': { fields: clearing },
    'when the client clears results': {
      extraCall: { ...createFileRead(), output: '[Old tool result content cleared]' },
    },
  })) {
    test(`none is made ${name}`, async () => {
      await using rig = await startCheckpointRig(env);
      const history = await createExpiredHistory(rig, createFileReads(24).concat(extraCall ?? []));
      const { forwarded, status } = await rig.send(history, fields);
      assert.deepEqual(
        [status, countStubs(forwarded), countThinking(forwarded)],
        [200, 0, countThinking({ messages: history })],
      );
    });
  }

  test('none is made inside a tool loop that has thinking', async () => {
    await using rig = await startCheckpointRig();
    const { history } = await rig.runTurn([], createFileReads(24));
    const inLoop = await rig.send(appendUserText(history), { calls: createFileReads(1) });
    rig.advanceClock(TWO_HOURS_MS);
    assert.equal((await rig.send(inLoop.history)).record.checkpoint, undefined);
  });

  test('none is made once the model has retrieved a third of the evicted results', async () => {
    await using rig = await startCheckpointRig();
    const reads = createFileReads(24);
    const first = await rig.send(await createExpiredHistory(rig, reads));
    const retrieves = getResults(first.forwarded)
      .slice(0, 5)
      .map((stub, index) => ({
        name: RETRIEVE_TOOL,
        input: { handle: findHandle(stub) },
        output: reads[index].output,
      }));
    const { history } = await rig.runTurn(first.history, [...retrieves, ...createFileReads(16)]);
    assert.deepEqual(rig.proxy.records.find(({ retrieved }) => retrieved.evicted).retrieved, { evicted: 4 });
    rig.advanceClock(TWO_HOURS_MS);
    assert.equal(countStubs((await rig.send(appendUserText(history))).forwarded), 12);
  });

  test('the last read of a file that is being edited stays, and a superseded one does not', async () => {
    await using rig = await startCheckpointRig();
    const [superseded, other] = createFileReads(2);
    const edit = { name: 'Edit', input: superseded.input, output: 'The file has been updated.' };
    const calls = [superseded, { ...other, input: superseded.input }, ...createFileReads(21), edit];
    const { forwarded } = await rig.send(await createExpiredHistory(rig, calls));
    assert.deepEqual(getResults(forwarded).slice(0, 3).map(isStub), [true, false, true]);
  });

  test('a failed read or an "unchanged" note does not supersede the read that has the content', async () => {
    await using rig = await startCheckpointRig();
    const reads = createFileReads(23);
    const calls = [
      ...reads,
      { ...reads[0], output: 'File unchanged since last read.' },
      { ...reads[1], output: 'The offset is past the end of the file.', fields: { is_error: true } },
    ];
    const { forwarded } = await rig.send(await createExpiredHistory(rig, calls));
    assert.deepEqual(getResults(forwarded).slice(0, 3).map(isStub), [false, false, true]);
  });

  test('none is made for a side request, whose last turn the client does not cache', async () => {
    await using rig = await startCheckpointRig();
    const history = await createExpiredHistory(rig);
    const request = buildRequest(history.slice(0, -1), { metadata: {} });
    await rig.proxy.send('/v1/messages', { ...request, messages: appendUserText(request.messages) });
    assert.equal(countStubs(rig.provider.requests.at(-1).json), 0);
  });

  test('instructions, reports, answers, other blocks and the sources of kept back-references stay', async () => {
    await using rig = await startCheckpointRig();
    const createCall = (fields) => ({ ...createFileRead(), ...fields });
    const [source, mixed] = createFileReads(2);
    const toolReference = { type: 'tool_reference', tool_name: 'Bash' };
    const kept = [
      ...['Agent', 'Skill', 'AskUserQuestion', 'ExitPlanMode'].map((name) => createCall({ name })),
      createCall({ input: { file_path: '/app/CLAUDE.md' } }),
      createCall({ name: 'Bash', input: { command: 'cat .claude/skills/deploy/steps.md' } }),
      createCall({
        output: `The user doesn't want to proceed. The user said:\n${createFileRead().output}`,
        fields: { is_error: true },
      }),
      createCall({ output: `${createFileRead().output}\n<system-reminder>The user sent: stop.</system-reminder>` }),
      source,
    ];
    const mixedCall = { ...mixed, output: [toolReference, { type: 'text', text: mixed.output }] };
    const history = await createExpiredHistory(rig, [mixedCall, ...kept, ...createFileReads(26), source]);
    const before = getResults(rig.provider.requests.at(-1).json);
    const { forwarded } = await rig.send(history);
    assert.match(before.at(-1), /same as/);
    assert.deepEqual(getResults(forwarded).slice(1, kept.length + 1), before.slice(1, kept.length + 1));
    const [reference, { text }] = forwarded.messages[2].content[0].content;
    assert.deepEqual([reference, isStub(text)], [toolReference, true]);
  });

  test('a repeated read of an evicted file arrives whole, and an "unchanged" note gets its handle', async () => {
    await using rig = await startCheckpointRig();
    const reads = createFileReads(24);
    const first = await rig.send(await createExpiredHistory(rig, reads));
    const note = 'Wasted call — file unchanged since your last Read. Refer to that earlier tool_result instead.';
    const calls = [reads[0], { ...reads[1], output: note }, { ...reads[23], output: note }];
    const { forwarded, history } = await rig.runTurn(first.history, calls);
    const results = getResults(forwarded);
    assert.equal(results.at(-3).match(/export function/g).length, 40);
    assert.ok(results.at(-2).startsWith(note));
    assert.equal(findHandle(results.at(-2)), findHandle(results[1]));
    assert.equal(results.at(-1), note);
    await rig.restartProxy();
    assertExtends((await rig.send(appendUserText(history))).forwarded, forwarded);
  });
});

describe('branches', () => {
  test('a retry of a request that had no checkpoint gets none, so both branches stay valid', async () => {
    await using rig = await startCheckpointRig();
    const fork = appendUserText((await rig.runTurn([], createFileReads(24))).history);
    const branch = await rig.send(fork);
    await rig.restartProxy();
    rig.advanceClock(TWO_HOURS_MS);
    assert.equal(countStubs((await rig.send(fork)).forwarded), 0);
    const rewound = await rig.send(appendUserText(fork.slice(0, -1)));
    assert.equal(countStubs(rewound.forwarded), 12);
    const resumed = await rig.send(appendUserText(branch.history), { tool_choice: { type: 'none' } });
    assertExtends(resumed.forwarded, branch.forwarded);
    assert.deepEqual(rig.provider.rejected, []);
  });

  test('replicas that disagree about one position send the same history', async () => {
    await using rig = await startCheckpointRig();
    const replica = await rig.startProxy({ CAVEMAN_CHECKPOINTS: 'off' });
    for (const proxies of [
      [rig.proxy, replica],
      [replica, rig.proxy],
    ]) {
      const history = await createExpiredHistory(rig);
      const [first, second] = await Promise.all(proxies.map((proxy) => rig.send(history, { proxy })));
      assertExtends(first.forwarded, second.forwarded);
    }
  });
});

describe('a 400 response', () => {
  test('withdraws the checkpoint for good, and the client gets the response to the request without it', async () => {
    await using rig = await startCheckpointRig();
    const history = await createExpiredHistory(rig);
    rig.provider.findError = rejectStubs;
    const response = await rig.send(history);
    assert.deepEqual([response.status, ...response.attempts.map(countStubs)], [200, 12, 0]);
    assert.partialDeepStrictEqual(response.record.checkpoint, {
      cause: 'expired',
      isWithdrawn: true,
      evictedResults: 0,
      savedResultTokens: 0,
    });

    await rig.restartProxy();
    const later = await rig.runTurn(response.history, createFileReads(24));
    rig.advanceClock(TWO_HOURS_MS);
    for (const messages of [history, appendUserText(later.history)])
      assert.deepEqual((await rig.send(messages)).attempts.map(countStubs), [0]);
  });

  test('that also comes without the checkpoint is relayed as it is, and prevents no later checkpoint', async () => {
    await using rig = await startCheckpointRig();
    const history = await createExpiredHistory(rig);
    rig.provider.findError = (request) => `max_tokens: too large, with ${countStubs(request)} stubs`;
    const { status, reply, attempts } = await rig.send(history);
    assert.deepEqual([status, reply.error.message, attempts.length], [400, 'max_tokens: too large, with 0 stubs', 2]);

    rig.provider.findError = undefined;
    await rig.restartProxy();
    const retry = await rig.send(history);
    rig.advanceClock(TWO_HOURS_MS);
    const later = await rig.send(appendUserText(retry.history));
    assert.deepEqual([countStubs(retry.forwarded), later.status, countStubs(later.forwarded)], [0, 200, 12]);
  });

  test('after the byte budget has reclaimed the body becomes a 503, and the retry has no checkpoint', async (t) => {
    await using rig = await startCheckpointRig();
    const history = await createExpiredHistory(rig);
    const { byteBudget } = rig.proxy.services;
    const lease = byteBudget.createLease();
    const { mock: timeoutMock } = t.mock.method(lease, 'setReclaimTimeout');
    t.mock.method(byteBudget, 'createLease', () => lease, { times: 1 });
    rig.provider.findError = (request) => {
      const [, onReclaim] = timeoutMock.calls.at(-1).arguments;
      onReclaim();
      return rejectStubs(request);
    };
    assert.equal((await rig.send(history)).status, 503);
    const { status, attempts } = await rig.send(history);
    assert.deepEqual([status, ...attempts.map(countStubs)], [200, 0]);
  });

  test('does not withdraw a checkpoint that the provider has accepted', async () => {
    await using rig = await startCheckpointRig();
    const history = await createExpiredHistory(rig);
    const accepted = await rig.send(history);
    rig.provider.findError = () => 'max_tokens: too large';
    assert.equal((await rig.send(history)).attempts.length, 1);
    rig.provider.findError = undefined;
    assertExtends((await rig.send(appendUserText(accepted.history))).forwarded, accepted.forwarded);
  });

  test("for the client's own change of the history is relayed", async () => {
    await using rig = await startCheckpointRig();
    const { history } = await rig.runTurn([], createFileReads(4));
    const { status, attempts } = await rig.send(appendUserText(history), { system: 'Another prompt.' });
    assert.deepEqual([status, attempts.length], [400, 1]);
  });
});

describe('a history that cannot be reproduced', () => {
  const createLogCall = (seed) => ({ name: 'Bash', input: { command: `./run ${seed}` }, output: createNoisyLog(seed) });

  test('is repaired after the store is lost, also inside a tool loop', async () => {
    await using rig = await startCheckpointRig();
    const first = await rig.send(await createExpiredHistory(rig), { calls: [createLogCall(1)] });
    const { history } = await rig.send(first.history, { calls: [createLogCall(2)] });
    rig.home = createTempDirectory();
    await rig.restartProxy();
    const repaired = await rig.send(history);
    assert.deepEqual([repaired.status, repaired.attempts.length, repaired.record.checkpoint.cause], [200, 2, 'repair']);
    assert.equal(countStubs(repaired.forwarded), 12);
    await rig.restartProxy();
    assertExtends((await rig.runTurn(repaired.history, createFileReads(1))).forwarded, repaired.forwarded);
    assert.equal(rig.provider.rejected.length, 1);
  });

  for (const [name, output] of [
    ['a result that has only an image', [{ type: 'image', source: { type: 'base64', data: 'AAAA' } }]],
    ['a message that has only a reminder', undefined],
  ]) {
    test(`is repaired in a request that ends in ${name}`, async () => {
      await using rig = await startCheckpointRig();
      const turn = await rig.runTurn([], createFileReads(4));
      const calls = output ? [{ name: 'Screenshot', input: {}, output }] : [];
      const { history } = await rig.send(appendUserText(turn.history), { calls });
      await rig.restartProxy({ CAVEMAN_HOME: createTempDirectory() });
      const messages = output ? history : appendUserText(history, '<system-reminder>A task ended.</system-reminder>');
      const response = await rig.send(messages);
      assert.deepEqual([response.status, response.attempts.length], [200, 2]);
      assert.equal((await rig.send(appendUserText(response.history))).attempts.length, 1);
    });
  }

  test('is repaired while the store is down, and again when it is back', async () => {
    await using rig = await startCheckpointRig();
    const first = await rig.send(await createExpiredHistory(rig));
    rig.proxy.isStoreDown = true;
    const remembered = await rig.runTurn(first.history, []);
    assertExtends(remembered.forwarded, first.forwarded);
    rig.proxy.isStoreDown = false;

    await rig.restartProxy();
    rig.proxy.isStoreDown = true;
    const repaired = await rig.runTurn(remembered.history, []);
    assert.deepEqual([repaired.record.checkpoint.cause, countStubs(repaired.forwarded)], ['repair', 0]);
    assert.ok(repaired.record.reasons.unknown_history > 0);
    rig.proxy.isStoreDown = false;
    const restored = await rig.runTurn(repaired.history, []);
    assert.deepEqual(
      [restored.record.checkpoint.cause, restored.attempts.length, countStubs(restored.forwarded)],
      ['repair', 1, 12],
    );
  });

  test('is repaired before the provider sees it, after a prune', async () => {
    await using rig = await startCheckpointRig();
    const { history } = await rig.runTurn([], [createLogCall(1)]);
    await pruneStore(rig.proxy.services.store, Date.now(), true);
    await rig.restartProxy();
    const repaired = await rig.send(appendUserText(history));
    assert.deepEqual([repaired.record.checkpoint.cause, countThinking(repaired.forwarded)], ['repair', 0]);
    const { forwarded, record } = await rig.send(appendUserText(repaired.history));
    assert.deepEqual([record.checkpoint.cause, countThinking(forwarded), rig.provider.rejected], [undefined, 1, []]);
  });

  test('needs no repair if a running proxy can store its checkpoint again', async () => {
    await using rig = await startCheckpointRig();
    const first = await rig.send(await createExpiredHistory(rig));
    const second = await rig.runTurn(first.history, []);
    const { sql, writeQueue } = rig.proxy.services.store;
    await writeQueue.flush();
    await sql.query('DELETE FROM positions');
    const third = await rig.runTurn(second.history, []);
    await rig.restartProxy();
    assertExtends((await rig.runTurn(third.history, [])).forwarded, third.forwarded);
    assert.deepEqual(rig.provider.rejected, []);
  });

  test('after a prune, the stubs are unchanged and their originals are stored again', async () => {
    await using rig = await startCheckpointRig();
    const history = await createExpiredHistory(rig);
    const first = await rig.send(history);
    await pruneStore(rig.proxy.services.store, Date.now(), true);
    await rig.restartProxy();
    const { forwarded, attempts } = await rig.send(appendUserText(first.history));
    assert.equal(attempts.length, 1);
    const [stub] = getResults(forwarded);
    assert.equal(stub, getResults(first.forwarded)[0]);
    assert.equal(
      await readOriginal(rig.proxy.services.store, OPERATOR_OWNER, findHandle(stub)),
      getResults({ messages: history })[0],
    );
  });
});

describe('while the cache is warm', () => {
  /** Runs turns of two large reads each, and resolves to the responses that made a checkpoint. */
  async function collectCheckpoints(rig, turnCount) {
    const responses = [];
    for (let [turn, history] = [0, []]; turn < turnCount; turn++) {
      const response = await rig.send(appendUserText(history), { calls: [createFileRead(60), createFileRead(60)] });
      if (response.record.checkpoint?.cause) responses.push(response);
      ({ history } = await rig.send(response.history));
    }
    return responses;
  }

  test('a checkpoint waits until it pays, and the next one finds the evicted region behind a breakpoint', async () => {
    await using rig = await startCheckpointRig();
    const [first, second] = await collectCheckpoints(rig, 56);
    assert.equal(first.record.checkpoint.cause, 'warm');
    assert.ok(first.forwarded.messages.length > 4 * 20);
    const [evictedEnd] = findBreakpointIndexes(first.forwarded);
    assert.equal(
      evictedEnd,
      first.forwarded.messages.findLastIndex(({ content }) => isStub(content[0].content)),
    );
    assertExtends(second.forwarded, { messages: first.forwarded.messages.slice(0, evictedEnd + 1) });
    assert.deepEqual(
      [findBreakpointIndexes(second.forwarded)[0], findBreakpointIndexes(second.forwarded).length],
      [evictedEnd, 3],
    );
    assert.deepEqual(rig.provider.rejected, []);
  });

  test('the `expired` policy makes none', async () => {
    await using rig = await startCheckpointRig({ CAVEMAN_CHECKPOINTS: 'expired' });
    assert.deepEqual(await collectCheckpoints(rig, 36), []);
  });

  test('a turn of many calls gets a breakpoint at the end of the previous request', async () => {
    await using rig = await startCheckpointRig();
    const { forwarded } = await rig.runTurn([], createFileReads(20), { batchSize: 10 });
    assert.deepEqual(findBreakpointIndexes(forwarded), [2, 4]);
  });
});
