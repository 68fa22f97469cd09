import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { anthropic } from './anthropic.ts';
import { bedrockConverse } from './bedrock-converse.ts';
import { gemini } from './gemini.ts';
import { openaiChat } from './openai-chat.ts';
import { openaiResponses } from './openai-responses.ts';
import { parseRequest } from './parse-request.ts';
import { createThinkingEdits, isThinkingDropped } from './remove-thinking.ts';
import { applyEdits } from './splice.ts';

/** Removes the thinking of the first `messageCount` messages. */
function removeThinking(apiFormat, messages, messageCount = messages.length, indent = 0) {
  const body = Buffer.from(JSON.stringify({ [apiFormat.historyKey]: messages }, null, indent));
  const request = parseRequest(body, apiFormat, { session: crypto.randomUUID() });
  const entryCount = request.items.slice(0, messageCount).flatMap(({ entries }) => entries).length;
  return JSON.parse(applyEdits(body, createThinkingEdits(request, entryCount)))[apiFormat.historyKey];
}

const BLOCK_FORMATS = [
  {
    apiFormat: anthropic,
    createText: (text) => ({ type: 'text', text }),
    thinkingBlocks: [
      { type: 'thinking', thinking: '"],', signature: 'abcd' },
      { type: 'redacted_thinking', data: 'abcd' },
    ],
  },
  {
    apiFormat: bedrockConverse,
    createText: (text) => ({ text }),
    thinkingBlocks: [
      { reasoningContent: { reasoningText: { text: '"],', signature: 'abcd' } } },
      { reasoningContent: { redactedContent: 'abcd' } },
    ],
  },
];

for (const { apiFormat, createText, thinkingBlocks } of BLOCK_FORMATS) {
  test(`${apiFormat.name}: exactly the earlier thinking is removed, with any message that it leaves empty`, () => {
    const reply = fc.array(fc.oneof(fc.constantFrom(...thinkingBlocks), fc.string().map(createText)), {
      minLength: 1,
      maxLength: 5,
    });
    const user = { role: 'user', content: [createText('Go on.')] };
    const property = fc.property(
      fc.array(reply, { maxLength: 5 }),
      fc.nat(5),
      fc.nat(2),
      (replies, turnCount, indent) => {
        const messages = [user, ...replies.flatMap((content) => [{ role: 'assistant', content }, user])];
        const expected = messages
          .map(({ role, content }, index) => ({
            role,
            content: content.filter((block) => index > 2 * turnCount || !thinkingBlocks.includes(block)),
          }))
          .filter(({ content }) => content.length > 0);
        assert.deepEqual(removeThinking(apiFormat, messages, 2 * turnCount + 1, indent), expected);
      },
    );
    fc.assert(property, { seed: 1 });
  });
}

test("a gateway's fields for Claude's thinking are removed, and other providers' reasoning is not", () => {
  const user = { role: 'user', content: 'Go on.' };
  const reply = { role: 'assistant', content: 'Done.' };
  const otherReply = {
    ...reply,
    reasoning_content: 'Hm.',
    reasoning_details: [{ format: 'google-gemini-v1', data: 'abcd' }],
  };
  const claudeReplies = [
    { thinking_blocks: [{ type: 'thinking', signature: 'abcd' }], ...reply },
    { ...reply, reasoning_details: [{ format: 'anthropic-claude-v1', signature: 'abcd' }] },
  ];
  assert.deepEqual(removeThinking(openaiChat, [...claudeReplies, otherReply, user]), [reply, reply, otherReply, user]);
  for (const [apiFormat, item] of [
    [openaiResponses, { type: 'reasoning', encrypted_content: 'abcd' }],
    [gemini, { role: 'model', parts: [{ text: 'Hm.', thought: true, thoughtSignature: 'abcd' }] }],
  ])
    assert.deepEqual(removeThinking(apiFormat, [item, user]), [item, user]);
});

test('earlier thinking counts as billed unless the model or the request has the provider drop it', () => {
  const createClearing = (keep) => ({ edits: [{ type: 'clear_thinking_20251015', keep }] });
  for (const [model, context_management, expected] of [
    ['claude-sonnet-4-5-20250929', undefined, true],
    ['claude-opus-4-20250514', undefined, true],
    ['claude-opus-4-5', undefined, false],
    ['us.anthropic.claude-sonnet-5-6', undefined, false],
    ['claude-haiku-4-5', createClearing('all'), false],
    ['claude-opus-5-6', createClearing({ type: 'thinking_turns', value: 1 }), true],
  ]) {
    const body = Buffer.from(JSON.stringify({ model, context_management, messages: [] }));
    assert.equal(isThinkingDropped(parseRequest(body, anthropic)), expected, model);
  }
});
