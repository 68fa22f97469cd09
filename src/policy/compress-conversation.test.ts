import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import * as fc from 'fast-check';
import {
  addLineNumbers,
  createNoisyLog,
  createSourceFile,
  findHandle,
  RETRIEVE_TOOL,
} from '../../test/support/conversation.ts';
import { readOriginal } from '../store/originals.ts';
import { pruneStore } from '../store/prune.ts';
import { getStoreUsage } from '../store/quota.ts';
import { createReadTurn, createToolTurn, openPolicyHarness } from './compress-conversation.fixture.ts';

const createRetrieveTurn = (handle, text) => createToolTurn(text, { name: RETRIEVE_TOOL, input: { handle } });

describe('Stable history', () => {
  const outputs = [
    createNoisyLog(1, 200),
    createNoisyLog(2, 200),
    addLineNumbers(createSourceFile()),
    createSourceFile(),
    'ok',
  ];
  const step = fc.record({
    output: fc.constantFrom(...outputs),
    tool: fc.constantFrom('Bash', 'Read'),
    repeatsId: fc.boolean(),
    mode: fc.constantFrom('compress', 'compress', 'record'),
    fault: fc.constantFrom('none', 'none', 'restart', 'upgrade', 'down', 'late', 'full', 'replica', 'prune'),
    isRetried: fc.boolean(),
  });

  test('earlier results never change and every handle resolves, under any sequence of faults', async () => {
    const property = fc.asyncProperty(fc.array(step, { minLength: 2, maxLength: 8 }), async (steps) => {
      await using harnesses = new AsyncDisposableStack();
      let harness = harnesses.use(await openPolicyHarness());
      const history = [];
      let previousTexts = [];
      for (const { output, tool, repeatsId, mode, fault, isRetried } of steps) {
        const env = {
          upgrade: { CAVEMAN_DISABLED_TRANSFORMS: 'repeats,select' },
          full: { CAVEMAN_CCR_MAX_BYTES: '1' },
        }[fault];
        await harness.store.writeQueue.flush();
        if (['restart', 'upgrade', 'full', 'replica'].includes(fault))
          harness = harnesses.use(await openPolicyHarness(env, harness.home));
        if (fault === 'prune') await pruneStore(harness.store, Date.now(), true);
        const input = tool === 'Read' ? { file_path: 'a.ts' } : { command: `make ${history.length}` };
        history.push(...createToolTurn(output, { name: tool, input, id: repeatsId ? 'call_0' : undefined }));

        harness.isStoreDown = fault === 'down';
        const { texts } = await harness.compressHistory(history, {
          mode,
          deadlineMs: fault === 'late' ? 0 : undefined,
        });
        harness.isStoreDown = false;
        assert.deepEqual(texts.slice(0, -1), previousTexts);
        if (mode === 'record' || fault === 'down' || fault === 'late') assert.equal(texts.at(-1), output);
        if (isRetried) assert.deepEqual((await harness.compressHistory(history)).texts, texts);
        for (const [index, text] of texts.entries()) {
          const handle = findHandle(text.split('\n', 1)[0]);
          if (handle) assert.equal(await readOriginal(harness.store, '', handle), history[2 * index + 1].text);
        }
        previousTexts = texts;
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  test('two processes that decide one result concurrently send the same replacement', async () => {
    await using first = await openPolicyHarness();
    await using second = await openPolicyHarness({}, first.home);
    const history = createToolTurn(createNoisyLog());
    const [firstOutcome, secondOutcome] = await Promise.all([
      first.compressHistory(history),
      second.compressHistory(history),
    ]);
    assert.ok(findHandle(firstOutcome.lastText));
    assert.equal(firstOutcome.lastText, secondOutcome.lastText);
  });

  test('a result that the model saw without the proxy stays unmodified, also after the client rewinds to it', async () => {
    await using harness = await openPolicyHarness();
    const history = createToolTurn(createNoisyLog());
    assert.equal(
      (await harness.compressHistory([...history, { kind: 'assistant', text: 'Done.' }])).lastText,
      createNoisyLog(),
    );
    assert.equal((await harness.compressHistory(history)).lastText, createNoisyLog());
  });

  test('the same text from a different call gets its own decision', async () => {
    await using harness = await openPolicyHarness();
    const asLog = await harness.compressHistory(
      createToolTurn(createNoisyLog(), { id: 'call_0', input: { command: 'make' } }),
    );
    const asFile = await harness.compressHistory(
      createToolTurn(createNoisyLog(), { id: 'call_0', name: 'Read', input: { file_path: 'a.ts' } }),
    );
    assert.ok(findHandle(asLog.lastText));
    assert.equal(asFile.lastText, createNoisyLog());
  });

  test('with the store down, an uncached result passes through and is counted; its replacement returns with the store', async () => {
    await using before = await openPolicyHarness();
    const history = createToolTurn(createNoisyLog());
    const { lastText } = await before.compressHistory(history);
    await using after = await openPolicyHarness({}, before.home);
    history.push(...createToolTurn('ok'));
    after.isStoreDown = true;
    const { texts, savings } = await after.compressHistory(history);
    assert.deepEqual([texts[0], savings.reasons.unknown_history], [createNoisyLog(), 1]);
    after.isStoreDown = false;
    assert.equal((await after.compressHistory(history)).texts[0], lastText);
  });

  test('a dry run returns the replacement and stores nothing', async () => {
    await using harness = await openPolicyHarness();
    const history = createToolTurn(createNoisyLog());
    assert.ok(findHandle((await harness.compressHistory(history, { dryRun: true })).lastText));
    await harness.store.writeQueue.flush();
    assert.deepEqual(await harness.store.sql.query('SELECT key FROM decisions UNION SELECT handle FROM originals'), []);
  });

  test('a back-reference is recomputed when the client drops its source, and each branch keeps its replacement', async () => {
    await using harness = await openPolicyHarness();
    const listing = addLineNumbers(createSourceFile());
    const [first, repeated] = [createReadTurn(listing), createReadTurn(listing)];
    await harness.compressHistory(first);
    const backReferenced = (await harness.compressHistory([...first, ...repeated])).lastText;
    assert.match(backReferenced, /\[caveman: lines 2-179 same as lines 2-179 of earlier Read \/app\/total\.ts\]/);

    const cleared = [first[0], { ...first[1], text: '[cleared]' }, ...repeated, ...createToolTurn('ok')];
    const recomputed = (await harness.compressHistory(cleared)).texts[1];
    assert.equal(recomputed, listing.replace(/^ +/gm, ''));
    assert.equal(
      (await harness.compressHistory([...first, ...repeated, ...createToolTurn('ok')])).texts[1],
      backReferenced,
    );
    assert.equal((await harness.compressHistory(cleared)).texts[1], recomputed);
  });

  test('a back-reference in a kept turn is unchanged after each compaction that has an id', async () => {
    await using harness = await openPolicyHarness();
    const listing = addLineNumbers(createSourceFile());
    const [source, kept, reread, repeated] = Array.from({ length: 4 }, () => createReadTurn(listing));
    const [firstBoundary, secondBoundary] = ['a', 'b'].map((id) => ({ kind: 'horizon', id }));
    const reply = { kind: 'assistant', text: 'Done.' };
    const { lastText: unreferenced } = await harness.compressHistory(source);
    const { lastText: backReferenced } = await harness.compressHistory([...source, ...kept]);
    assert.match(backReferenced, /same as lines 2-179 of earlier Read/);

    const compacted = [firstBoundary, ...kept, ...createToolTurn('ok'), ...reread];
    assert.deepEqual((await harness.compressHistory(compacted)).texts, [backReferenced, 'ok', unreferenced]);
    const { lastText: laterReference } = await harness.compressHistory([...compacted, ...repeated]);
    assert.match(laterReference, /same as lines 2-179 of 2nd Read/);
    await using restarted = await openPolicyHarness({}, harness.home);
    assert.equal((await restarted.compressHistory([secondBoundary, ...repeated, reply])).lastText, laterReference);

    // No compaction removed this source, so the back-reference is recomputed.
    const { lastText } = await restarted.compressHistory([firstBoundary, ...repeated, reply]);
    assert.equal(lastText, unreferenced);
    assert.equal((await restarted.compressHistory([{ kind: 'horizon' }, ...kept, reply])).lastText, unreferenced);
  });

  test('no back-reference crosses a compaction boundary or targets results that the provider may evict', async () => {
    await using harness = await openPolicyHarness();
    const listing = addLineNumbers(createSourceFile());
    assert.match(
      (await harness.compressHistory([...createReadTurn(listing), ...createReadTurn(listing, 'b.ts')])).lastText,
      /caveman/,
    );
    assert.doesNotMatch(
      (await harness.compressHistory([...createReadTurn(listing), { kind: 'horizon' }, ...createReadTurn(listing)]))
        .lastText,
      /caveman/,
    );
    assert.doesNotMatch(
      (await harness.compressHistory([...createReadTurn(listing), ...createReadTurn(listing)], { forgetful: true }))
        .lastText,
      /caveman/,
    );
  });
});

describe('Recoverability', () => {
  test('a full store keeps its handles, and a new result gets a lossless replacement only if that fits', async () => {
    await using unlimited = await openPolicyHarness();
    const handle = findHandle((await unlimited.compressHistory(createToolTurn(createNoisyLog(1)))).lastText);
    const coloredLog = `\x1b[32m${createNoisyLog(2).replaceAll('\n', '\x1b[0m\n\x1b[32m')}`;
    await using measured = await openPolicyHarness();
    await measured.compressHistory(createToolTurn(coloredLog), { retrieve: 'absent' });
    const maxBytes = (await getStoreUsage(unlimited.store)).bytes + (await getStoreUsage(measured.store)).bytes;
    await using full = await openPolicyHarness({ CAVEMAN_CCR_MAX_BYTES: String(maxBytes) }, unlimited.home);
    const { lastText, savings } = await full.compressHistory(createToolTurn(coloredLog));
    assert.deepEqual(savings.reasons, { store_full: 1 });
    assert.ok(!findHandle(lastText) && !lastText.includes('\x1b'));
    assert.partialDeepStrictEqual(await full.compressHistory(createToolTurn(coloredLog)), {
      lastText: coloredLog,
      savings: { reasons: { store_full: 1 } },
    });
    assert.equal(await readOriginal(full.store, '', handle), createNoisyLog(1));
  });

  test('a large result is compressed on a worker, and passes through permanently if the deadline is exceeded', async () => {
    await using harness = await openPolicyHarness();
    const large = createNoisyLog(3, 20_000);
    const timedOutTurn = createToolTurn(large);
    assert.deepEqual((await harness.compressHistory(timedOutTurn, { deadlineMs: 2 })).savings.reasons, { deadline: 1 });
    assert.equal((await harness.compressHistory(timedOutTurn)).lastText, large);
    const { lastText } = await harness.compressHistory(createToolTurn(large), { deadlineMs: 120_000 });
    assert.equal(await readOriginal(harness.store, '', findHandle(lastText)), large);
  });

  test('a handle resolves only for its owner', async () => {
    await using harness = await openPolicyHarness();
    const handle = findHandle(
      (await harness.compressHistory(createToolTurn(createNoisyLog()), { owner: 'one' })).lastText,
    );
    assert.equal(await readOriginal(harness.store, 'one', handle), createNoisyLog());
    assert.equal(await readOriginal(harness.store, 'two', handle), undefined);
  });
});

describe('No tool, no loss', () => {
  for (const retrieve of ['absent', 'blocked']) {
    test(`nothing is omitted when the retrieve tool is ${retrieve}`, async () => {
      await using harness = await openPolicyHarness();
      const { lastText, decision } = await harness.compressHistory(createToolTurn(createNoisyLog()), { retrieve });
      assert.deepEqual([findHandle(lastText), decision.lossy], [undefined, false]);
      for (let request = 0; request < 600; request += 37)
        if (request !== 300) assert.ok(lastText.includes(`${request} in`));
    });
  }

  test('a marker that the model has seen is replayed after the retrieve tool is removed', async () => {
    await using harness = await openPolicyHarness();
    const history = createToolTurn(createNoisyLog());
    const { lastText } = await harness.compressHistory(history);
    history.push(...createToolTurn(createNoisyLog(1)));
    for (const retrieve of ['absent', 'blocked']) {
      const { texts } = await harness.compressHistory(history, { retrieve });
      assert.deepEqual([texts[0], findHandle(texts[1])], [lastText, undefined]);
    }
  });

  test('a new result sent both with and without the retrieve tool keeps a replacement for each case', async () => {
    await using harness = await openPolicyHarness();
    const history = createToolTurn(createNoisyLog());
    const [lossyText, losslessText] = [
      (await harness.compressHistory(history)).lastText,
      (await harness.compressHistory(history, { retrieve: 'absent' })).lastText,
    ];
    assert.ok(findHandle(lossyText) && !findHandle(losslessText));
    history.push(...createToolTurn('ok'));
    assert.equal((await harness.compressHistory(history)).texts[0], lossyText);
    assert.equal((await harness.compressHistory(history, { retrieve: 'absent' })).texts[0], losslessText);
  });
});

describe('Verbatim reads', () => {
  test('a file read keeps every line and line number, even if it looks like a log', async () => {
    await using harness = await openPolicyHarness();
    const { lastText } = await harness.compressHistory(
      createReadTurn(addLineNumbers(createNoisyLog()).replaceAll('\t', '→'), 'notes.txt'),
    );
    assert.equal(
      lastText,
      createNoisyLog()
        .split('\n')
        .map((line, index) => `${index + 1}\t${line}`)
        .join('\n'),
    );
  });

  test('a file that a script printed as escaped JSON is unescaped and deduplicated', async () => {
    await using harness = await openPolicyHarness();
    const file = `${createSourceFile()}\nconst quoted = "a\\\\b\\n";\n`.replaceAll(
      'items.reduce',
      'get("items").reduce',
    );
    const createPrintTurn = () =>
      createToolTurn(JSON.stringify({ chunk_id: 'e51d70', exit_code: 0, output: file }), {
        name: 'exec',
        input: 'text(await tools.exec_command({"cmd":"cat total.ts"}))',
      });
    const first = createPrintTurn();
    await harness.compressHistory(first);
    const { texts } = await harness.compressHistory([...first, ...createToolTurn('ok'), ...createPrintTurn()]);
    assert.equal(texts[0], `{"chunk_id":"e51d70","exit_code":0,"output": [caveman: unescaped below]}\n${file}`);
    assert.match(texts[2], /\[caveman: \d+ lines same as in output of earlier exec/);
  });

  test('a log file read is compressed lossily', async () => {
    await using harness = await openPolicyHarness();
    const { lastText } = await harness.compressHistory(
      createReadTurn(addLineNumbers(createNoisyLog()), '/var/app.log'),
    );
    assert.ok(findHandle(lastText));
    assert.match(lastText, /connection refused by ledger/);
  });

  test('an error result is compressed losslessly at most', async () => {
    await using harness = await openPolicyHarness();
    assert.equal(
      (await harness.compressHistory(createToolTurn(createNoisyLog(), { isError: true }))).decision.lossy,
      false,
    );
  });

  test('retrieved text and short results pass through', async () => {
    await using harness = await openPolicyHarness();
    assert.equal(
      (await harness.compressHistory(createRetrieveTurn('ccr_0123456789abcd', createNoisyLog()))).lastText,
      createNoisyLog(),
    );
    assert.equal(
      (
        await harness.compressHistory(
          createToolTurn(createNoisyLog(), { input: { command: 'caveman retrieve ccr_0123456789abcd' } }),
        )
      ).lastText,
      createNoisyLog(),
    );
    assert.equal((await harness.compressHistory(createToolTurn('\x1b[32mok\x1b[0m'))).lastText, '\x1b[32mok\x1b[0m');
  });

  test('the result of an immediately repeated call passes through', async () => {
    await using harness = await openPolicyHarness();
    const createRunTurn = (description) =>
      createToolTurn(createNoisyLog(), { input: { command: 'make test', description } });
    const history = createRunTurn('Run the tests');
    assert.ok(findHandle((await harness.compressHistory(history)).lastText));
    assert.equal(
      (await harness.compressHistory([...history, ...createRunTurn('Run them again')])).lastText,
      createNoisyLog(),
    );
    assert.notEqual(
      (await harness.compressHistory([...history, ...createToolTurn('edited'), ...createRunTurn('Check the fix')]))
        .lastText,
      createNoisyLog(),
    );
  });

  test('a format with a high retrieval rate is no longer compressed lossily', async () => {
    await using harness = await openPolicyHarness();
    const history = [];
    for (const seed of [1, 2]) {
      history.push(...createToolTurn(createNoisyLog(seed)));
      history.push(
        ...createRetrieveTurn(findHandle((await harness.compressHistory(history)).lastText), createNoisyLog(seed)),
      );
      assert.deepEqual((await harness.compressHistory(history)).savings.retrieved, { log: 1 });
    }
    const { decision } = await harness.compressHistory([...history, ...createToolTurn(createNoisyLog(3))]);
    assert.deepEqual([decision.reason, decision.lossy], ['backed_off', false]);
  });
});

describe('Savings are net', () => {
  test('incremental processing gives the same savings as processing the full history', async () => {
    await using harness = await openPolicyHarness();
    const history = [];
    for (const next of [
      createToolTurn(createNoisyLog()),
      createReadTurn(addLineNumbers(createSourceFile())),
      createRetrieveTurn('ccr_0123456789abcd', createNoisyLog()),
      createToolTurn('ok'),
    ]) {
      history.push(...next);
      assert.deepEqual(
        await harness.compressHistory(history),
        await harness.compressHistory(history, { conversationKey: undefined }),
      );
    }
  });

  test('a retrieve call costs more than the replacement saved', async () => {
    await using harness = await openPolicyHarness();
    const history = createToolTurn(createNoisyLog());
    const first = await harness.compressHistory(history);
    assert.ok(first.savings.savedNewTokens > 0 && first.savings.savedOldTokens < 0);
    const { savings } = await harness.compressHistory([
      ...history,
      ...createRetrieveTurn(findHandle(first.lastText), createNoisyLog()),
    ]);
    assert.ok(savings.savedNewTokens + savings.savedOldTokens < 0);
    assert.equal(savings.onlyRetrieves, true);
  });

  test('record mode measures savings without modifying results', async () => {
    await using harness = await openPolicyHarness();
    const history = createToolTurn(createNoisyLog());
    const { lastText, savings } = await harness.compressHistory(history, { mode: 'record' });
    assert.ok(lastText === createNoisyLog() && savings.savedNewTokens > 0);
    assert.ok((await harness.compressHistory([...history, ...createToolTurn('ok')])).savings.savedOldTokens <= 0);
  });
});
