import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { API_FORMAT_FIXTURES, unwrapRequest } from './api-formats.fixture.ts';
import { createBreakpointEdits } from './cache-breakpoints.ts';
import { parseRequest } from './parse-request.ts';
import { applyEdits, createResultEdits } from './splice.ts';

const propertyOptions = { seed: 5, numRuns: 60 };
const TOOLS = ['run', 'caveman_retrieve'];
const text = fc.string({ unit: fc.constantFrom(...'"\\{}[],:\n\0é😀ab', '\ud800'), maxLength: 12 });
const call = fc.record({
  id: fc.constantFrom('a', 'b', 'c', ''),
  name: fc.constantFrom('run', 'read'),
  input: fc.record({ command: text }, { noNullPrototype: true }),
  output: text,
});
const step = fc.oneof(fc.record({ user: text }), fc.record({ say: text, calls: fc.array(call, { maxLength: 3 }) }));
const transcript = fc.array(step, { maxLength: 6 });

const encodeRequest = (request, space) => Buffer.from(JSON.stringify(request, null, space));
const getResults = ({ conversation }) => conversation.entries.filter(({ kind }) => kind === 'result');
const getCalls = (steps) => steps.flatMap(({ calls = [] }) => calls);
const applyReplacements = (parsed, getReplacement) =>
  applyEdits(
    parsed.body,
    createResultEdits(
      parsed,
      new Map(getResults(parsed).map((result, index) => [result, { replacement: getReplacement(result, index) }])),
    ),
  );

let sessionCount = 0;
const parseUncached = (body, apiFormat) => parseRequest(body, apiFormat, { session: `fresh ${sessionCount++}` });
const summarizeRequest = ({ conversation: { conversationKey, ...conversation }, items, isWellFormed }) => ({
  conversation,
  items,
  isWellFormed,
});

for (const [name, { apiFormat, request }] of Object.entries(API_FORMAT_FIXTURES)) {
  test(`${name}: each result is paired with its call, even if ids are duplicated or missing`, async () => {
    await fc.assert(
      fc.property(transcript, fc.constantFrom('', 'same'), (steps, id) => {
        const stepsWithSharedId = steps.map((step) => ({
          ...step,
          calls: step.calls?.map((call) => ({ ...call, id })),
        }));
        const calls = new Map();
        const pairs = parseUncached(
          encodeRequest(request(stepsWithSharedId, TOOLS)),
          apiFormat,
        ).conversation.entries.flatMap((entry) => {
          if (entry.kind === 'call') calls.set(entry.id, entry);
          return entry.kind === 'result' ? [[calls.get(entry.callId), entry.text]] : [];
        });
        assert.deepEqual(
          pairs.map(([{ input }, output]) => [typeof input === 'string' ? JSON.parse(input) : input, output]),
          getCalls(steps).map(({ input, output }) => [input, output]),
        );
      }),
      propertyOptions,
    );
  });

  test(`${name}: the body is unchanged without replacements, and otherwise differs only in results`, async () => {
    await fc.assert(
      fc.property(transcript, text, fc.constantFrom('', '\t'), (steps, replacement, space) => {
        const parsed = parseRequest(encodeRequest(request(steps, TOOLS), space), apiFormat);
        assert.equal(
          applyReplacements(parsed, () => undefined),
          parsed.body,
        );
        const spliced = applyReplacements(parsed, (_, index) => (index % 2 ? undefined : { text: replacement }));
        for (const [index, call] of getCalls(steps).entries()) if (index % 2 === 0) call.output = replacement;
        assert.deepEqual(spliced, encodeRequest(request(steps, TOOLS), space));
      }),
      propertyOptions,
    );
  });

  test(`${name}: cached and uncached parsing agree when a history grows, shrinks, branches or is corrupted`, async () => {
    const change = fc.record({ keep: fc.nat(8), add: transcript, corruption: fc.option(fc.nat(), { freq: 2 }) });
    await fc.assert(
      fc.property(fc.array(change, { maxLength: 6 }), (changes) => {
        let steps = [];
        for (const { keep, add, corruption } of changes) {
          steps = [...steps.slice(0, keep), ...add];
          const body = encodeRequest(request([{ user: 'one' }, { say: 'two' }, { user: 'three' }, ...steps], TOOLS));
          if (corruption !== null) body[corruption % body.length] = '"}],\\\xff1'.charCodeAt(corruption % 7);
          assert.deepEqual(
            summarizeRequest(parseRequest(body, apiFormat)),
            summarizeRequest(parseUncached(body, apiFormat)),
          );
        }
      }),
      propertyOptions,
    );
  });

  test(`${name}: an arbitrary value at any position parses without an error, and the output is valid JSON`, async () => {
    await fc.assert(
      fc.property(transcript, fc.nat(80), fc.jsonValue({ maxDepth: 2 }), (steps, position, randomValue) => {
        let visitedCount = 0;
        const body = JSON.stringify(request(steps, TOOLS), (_, value) =>
          visitedCount++ === position ? randomValue : value,
        );
        const parsed = parseRequest(Buffer.from(body), apiFormat);
        JSON.parse(applyReplacements(parsed, () => ({ text: 'short', images: ['cG5n'] })));
        JSON.parse(
          applyEdits(
            parsed.body,
            createBreakpointEdits({ ...parsed, conversation: { ...parsed.conversation, model: 'claude-opus-5' } }),
          ),
        );
      }),
      { ...propertyOptions, numRuns: 200 },
    );
  });

  const createSampleRequest = (output = 'OUTPUT') =>
    request([{ user: 'go' }, { calls: [{ id: 'a', name: 'run', input: { deep: 'DEEP' }, output }] }], TOOLS);

  test(`${name}: a value nested 100,000 levels deep is skipped`, () => {
    const deep = '['.repeat(100_000) + ']'.repeat(100_000);
    const sampleRequest = createSampleRequest();
    unwrapRequest(sampleRequest).extra = 'DEEP';
    const body = JSON.stringify(sampleRequest).replace(/(\\?)"DEEP\1"/g, deep);
    const spliced = applyReplacements(parseRequest(Buffer.from(body), apiFormat), () => ({ text: 'short' }));
    assert.ok(spliced.toString() === body.replace('OUTPUT', 'short'));
  });

  test(`${name}: a request with a BOM is parsed, and the BOM is preserved`, () => {
    const parsed = parseRequest(Buffer.from(`\uFEFF${JSON.stringify(createSampleRequest())}\r\n`), apiFormat);
    assert.partialDeepStrictEqual(parsed.conversation, { retrieve: 'callable', opaque: false });
    assert.equal(
      applyReplacements(parsed, () => ({ text: 'short' })).toString(),
      `\uFEFF${JSON.stringify(createSampleRequest('short'))}\r\n`,
    );
  });

  test(`${name}: a result with invalid UTF-8 or a duplicate key is opaque`, () => {
    const body = JSON.stringify(createSampleRequest());
    const invalid = Buffer.from(body.replace('OUTPUT', 'OUT\xff'), 'latin1');
    const duplicateKeyBody = Buffer.from(body.replace(/"\w+":"OUTPUT"/, '$&,$&'));
    for (const bytes of [invalid, duplicateKeyBody])
      assert.equal(getResults(parseRequest(bytes, apiFormat))[0].opaque, true);
  });

  test(`${name}: a malformed request, or one with a duplicate field, is opaque and keeps earlier replacements`, () => {
    const body = JSON.stringify(createSampleRequest());
    const duplicateKeyBody = body.replace(`"${apiFormat.historyKey}":`, '$&[],$&');
    for (const malformedBody of [duplicateKeyBody, `${body}x`, body.slice(0, -1), `[${body}]`, '']) {
      const { conversation } = parseRequest(Buffer.from(malformedBody), apiFormat);
      assert.equal(conversation.opaque, true);
      assert.notEqual(conversation.retrieve, 'absent');
    }
  });
}

test('items from the previous request are not parsed again', () => {
  const { request, apiFormat } = API_FORMAT_FIXTURES.chat;
  const steps = Array.from({ length: 9 }, (_, index) => ({
    calls: [{ id: `${index}`, name: 'run', input: {}, output: 'x' }],
  }));
  const [previous, current] = [8, 9].map((count) =>
    parseRequest(encodeRequest(request(steps.slice(0, count), TOOLS)), apiFormat),
  );
  assert.equal(current.items.filter((item) => !previous.items.includes(item)).length, 2);
  assert.equal(current.conversation.conversationKey, previous.conversation.conversationKey);
});

test('a number that gains a digit is parsed again', () => {
  for (const last of ['1', '12']) {
    assert.equal(
      parseRequest(Buffer.from(`{"messages":[{},{},{},${last}]}`), API_FORMAT_FIXTURES.chat.apiFormat).isWellFormed,
      true,
    );
  }
});
