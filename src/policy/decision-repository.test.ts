import assert from 'node:assert/strict';
import { copyFileSync, renameSync, rmSync } from 'node:fs';
import { describe, test } from 'node:test';
import { addLineNumbers, createNoisyLog, createSourceFile, findHandle } from '../../test/support/conversation.ts';
import { findDecisions, saveDecision } from '../store/decisions.ts';
import { getStorePath } from '../store/open-store.ts';
import { readOriginal } from '../store/originals.ts';
import { pruneStore } from '../store/prune.ts';
import { Database } from '../util/sqlite-database.ts';
import { createReadTurn, createToolTurn, openPolicyHarness } from './compress-conversation.fixture.ts';
import { assignDecisionKeys } from './decision-keys.ts';

const REPLY = { kind: 'assistant', text: 'Done.' };

function lockStore({ home }) {
  const database = new Database(getStorePath(home));
  database.exec('BEGIN IMMEDIATE');
  return database;
}

describe('a store that is lost under a live process', () => {
  const faults = {
    deleted: (path) => rmSync(path),
    'deleted with its sidecars': (path) => ['', '-wal', '-shm'].map((suffix) => rmSync(path + suffix)),
    'replaced by a rename': (path, otherPath) => renameSync(otherPath, path),
    async 'overwritten while idle'(path, otherPath, store) {
      await store.sql.query('PRAGMA wal_checkpoint(TRUNCATE)');
      copyFileSync(otherPath, path);
    },
  };
  for (const [name, injectFault] of Object.entries(faults)) {
    test(`${name}: the next request stores its whole conversation again`, async () => {
      const other = await openPolicyHarness();
      await other.compressHistory(createToolTurn(createNoisyLog(9)));
      await other[Symbol.asyncDispose]();
      await using harness = await openPolicyHarness();
      const history = [];
      for (const turn of [createToolTurn(createNoisyLog(1)), createReadTurn(addLineNumbers(createSourceFile()))]) {
        history.push(...turn);
        await harness.compressHistory(history);
      }
      await harness.store.writeQueue.flush();
      await injectFault(getStorePath(harness.home), getStorePath(other.home), harness.store);

      history.push(...createToolTurn(createNoisyLog(2)));
      const { texts } = await harness.compressHistory(history);
      await using restarted = await openPolicyHarness({}, harness.home);
      assert.equal(await readOriginal(restarted.store, '', findHandle(texts[0])), createNoisyLog(1));
      assert.equal(await readOriginal(restarted.store, '', findHandle(texts[2])), createNoisyLog(2));
      assert.deepEqual((await restarted.compressHistory([...history, REPLY])).texts, texts);
      assert.equal((await restarted.store.sql.query('PRAGMA integrity_check'))[0].integrity_check, 'ok');
    });
  }

  test('a process that opens the path first does not use the stale log', async () => {
    await using harness = await openPolicyHarness();
    const history = createToolTurn(createNoisyLog(1));
    const { lastText } = await harness.compressHistory(history);
    rmSync(getStorePath(harness.home));
    await using other = await openPolicyHarness({}, harness.home);
    const otherHandle = findHandle((await other.compressHistory(createToolTurn(createNoisyLog(2)))).lastText);
    await harness.compressHistory([...history, REPLY]);
    assert.equal(await readOriginal(other.store, '', findHandle(lastText)), createNoisyLog(1));
    assert.equal(await readOriginal(harness.store, '', otherHandle), createNoisyLog(2));
  });
});

test("the passthroughs of a very large turn are stored in batches, and another process's decision still wins", async (t) => {
  await using harness = await openPolicyHarness();
  await using other = await openPolicyHarness({}, harness.home);
  const turns = Array.from({ length: 600 }, (_, index) => createToolTurn(createNoisyLog(index, index < 599 ? 5 : 200)));
  const history = [0, 1].flatMap((entryIndex) => turns.map((turn) => turn[entryIndex]));
  const { mock: transactionMock } = t.mock.method(harness.store.sql, 'transaction');
  const { enqueue, flush } = harness.store.writeQueue;
  let otherResponse;
  t.mock.method(harness.store.writeQueue, 'enqueue', (write, options) => {
    otherResponse ??= other.compressHistory(turns.at(-1));
    enqueue(write, options);
  });
  t.mock.method(harness.store.writeQueue, 'flush', () => otherResponse.then(flush));

  const { lastText } = await harness.compressHistory(history, { deadlineMs: 0 });
  assert.ok(findHandle(lastText));
  assert.equal(lastText, (await otherResponse).lastText);
  assert.ok(transactionMock.callCount() < 150);
  assert.equal((await other.store.sql.query('SELECT count(*) AS row_count FROM decisions'))[0].row_count, 600);
});

describe('repeating call ids', () => {
  const turn = createToolTurn(createNoisyLog(), { id: 'call_0', input: { command: 'make' } });
  const createHistory = (question) => [{ kind: 'user', text: question }, ...turn];
  const getKeyedResult = (entries) => assignDecisionKeys({ entries }).at(-1);

  test('conversations with the same calls and different questions share no decision', async () => {
    await using harness = await openPolicyHarness();
    const first = await harness.compressHistory(createHistory('Why did it fail?'));
    const second = await harness.compressHistory(createHistory('How long did request 417 take?'));
    assert.notEqual(findHandle(second.lastText), findHandle(first.lastText));
    assert.match(second.lastText, /request 417 in/);
    assert.equal(
      (await harness.compressHistory(createHistory('Is it slow?'), { mode: 'record' })).lastText,
      createNoisyLog(),
    );
    assert.equal((await harness.compressHistory(createHistory('Why did it fail?'))).lastText, first.lastText);
  });

  test("a key does not depend on Gemini CLI's session context, which changes on resume", () => {
    const [monday, tuesday] = ['Monday', 'Tuesday'].map((day) =>
      getKeyedResult([{ kind: 'user', text: `<session_context>\nToday is ${day}` }, ...createHistory('Why?')]),
    );
    assert.equal(monday.key, tuesday.key);
  });

  test('a format-1 decision is replayed where the model has seen it, and for one conversation only where it is new', async () => {
    await using harness = await openPolicyHarness();
    const { decision } = await harness.compressHistory(createToolTurn(createNoisyLog()));
    const formatOneDecision = { ...decision, key: getKeyedResult(turn).contentKey, replacement: { text: 'format 1' } };
    await saveDecision(harness.store, { owner: '', session: '', agent: '', tool: '' }, formatOneDecision);
    const compressQuestion = async (question, suffix = [], options = {}) =>
      (await harness.compressHistory([...createHistory(question), ...suffix], options)).lastText;

    assert.equal(await compressQuestion('recorded', [], { mode: 'record' }), createNoisyLog());
    for (const suffix of [[], [], [REPLY]]) assert.equal(await compressQuestion('first', suffix), 'format 1');
    const secondText = await compressQuestion('second');
    assert.ok(findHandle(secondText));
    assert.equal(await compressQuestion('second', [REPLY]), secondText);
    assert.equal(await compressQuestion('third', [REPLY]), 'format 1');
  });
});

describe('an outage', () => {
  test('a result that passed through under a lock stays so in another process, although its write was lost', async () => {
    await using other = await openPolicyHarness();
    await other.store.sql.query('SELECT 1');
    const history = createToolTurn(createNoisyLog());
    {
      using _lock = lockStore(other);
      await using stopped = await openPolicyHarness({}, other.home);
      assert.equal((await stopped.compressHistory(history)).lastText, createNoisyLog());
    }
    assert.equal((await other.compressHistory(history)).lastText, createNoisyLog());
  });

  test('a retry while the store is unreadable does not erase the decision, and flags it', async () => {
    await using before = await openPolicyHarness();
    const history = createToolTurn(createNoisyLog());
    const { lastText, decision } = await before.compressHistory(history);
    await using after = await openPolicyHarness({}, before.home);
    after.isStoreDown = true;
    assert.equal((await after.compressHistory(history)).lastText, createNoisyLog());
    after.isStoreDown = false;
    assert.partialDeepStrictEqual(await after.compressHistory([...history, REPLY]), {
      lastText,
      decision: { isUnreproducible: true },
    });
    assert.equal((await findDecisions(after.store, '', [decision.key]))[0].replacement.text, lastText);
  });
});

describe('a prune', () => {
  const history = createToolTurn(createNoisyLog());

  test('is undone by a process that still has the conversation', async () => {
    await using harness = await openPolicyHarness();
    const { lastText } = await harness.compressHistory(history);
    await pruneStore(harness.store, Date.now(), true);
    assert.equal((await harness.compressHistory([...history, REPLY])).lastText, lastText);
    await using restarted = await openPolicyHarness({}, harness.home);
    assert.equal((await restarted.compressHistory([...history, REPLY])).lastText, lastText);
  });

  test('is final for every process once one has sent the result without its replacement', async () => {
    await using harness = await openPolicyHarness();
    await harness.compressHistory(history);
    await pruneStore(harness.store, Date.now(), true);
    await using replica = await openPolicyHarness({}, harness.home);
    const { lastText, decision } = await replica.compressHistory([...history, REPLY]);
    assert.equal(decision.isUnreproducible, true);
    assert.equal((await harness.compressHistory([...history, REPLY])).lastText, lastText);
  });

  test('keeps an old replacement that a request has used since the cutoff', async (t) => {
    t.mock.timers.enable({ apis: ['Date'], now: 0 });
    await using harness = await openPolicyHarness();
    const readTurn = createReadTurn(addLineNumbers(createSourceFile()));
    await harness.compressHistory(readTurn);
    t.mock.timers.setTime(86_400_000);
    await harness.compressHistory([...readTurn, REPLY]);
    assert.equal((await pruneStore(harness.store, 1000, true)).deleted.replacements, 0);
  });
});
