// The Anthropic Messages API, also as used by Bedrock's Invoke and Vertex's rawPredict.

import type { JsonObject } from '../util/is-record.ts';
import { FNV_OFFSET_BASIS, updateFnvHash } from '../util/update-fnv-hash.ts';
import {
  coerceNumber,
  coerceObject,
  coerceObjectArray,
  coerceString,
  createAssistantEntry,
  createUserEntries,
  extractResultParts,
  getIndexedObjects,
  type ItemPart,
  type ProviderApiFormat,
  type ResponseOutput,
  tryParseJson,
} from './api-format.ts';

const KNOWN_BLOCK_TYPES = new Set<unknown>([
  'text',
  'image',
  'document',
  'search_result',
  'tool_reference',
  'container_upload',
  'browser_state',
]);

/** Not from node:crypto, because the middleware's adapters import this file and use only web APIs. */
const computeChecksum = (text: string) => (updateFnvHash(FNV_OFFSET_BASIS, text) >>> 0).toString(36);
const isKnownBlock = (block: JsonObject) => KNOWN_BLOCK_TYPES.has(block.type);

function parseToolChange({ type, tool }: JsonObject): ItemPart[] {
  if (type !== 'tool_addition' && type !== 'tool_removal') return [];
  const { name, definition } = coerceObject(tool);
  return [
    { kind: 'tools', names: [coerceString(name ?? coerceObject(definition).name)], isRemoved: type === 'tool_removal' },
  ];
}

function parseCompaction({ content, encrypted_content, signature, tool_changes }: JsonObject): ItemPart[] {
  // The API ignores a compaction that failed, which has no summary.
  if (content === null && !encrypted_content && !signature) return [];
  const id = computeChecksum(coerceString(signature || encrypted_content || content));
  return [{ kind: 'horizon', id }, ...coerceObjectArray(tool_changes).flatMap(parseToolChange)];
}

function parseAssistantBlock(block: JsonObject): ItemPart[] {
  if (block.type === 'text') return [createAssistantEntry(coerceString(block.text))];
  if (block.type === 'compaction') return parseCompaction(block);
  // The result of a programmatic call goes to the model's code. Omitting the call makes its result pass through.
  const isDirect = (coerceObject(block.caller).type ?? 'direct') === 'direct';
  return block.type === 'tool_use' && isDirect
    ? [{ kind: 'call', id: coerceString(block.id), name: coerceString(block.name), input: block.input }]
    : [];
}

function parseUserBlock(block: JsonObject, index: number): ItemPart[] {
  if (block.type === 'text') return createUserEntries(coerceString(block.text));
  if (block.type !== 'tool_result') return isKnownBlock(block) ? [] : [{ kind: 'unknown' }];
  const isError = block.is_error === true || block.status === 'failed';
  return [
    { kind: 'answer', id: coerceString(block.tool_use_id) },
    // The API accepts only text in a result that is flagged as an error.
    ...extractResultParts(block.content, ['content', index, 'content'], isKnownBlock, {
      isError,
      takesImages: !isError,
    }),
  ];
}

/** Reassembles a streamed message, limited to the fields that `readItem` uses. */
function createOutputReader(): (event: JsonObject) => ResponseOutput | undefined {
  const blocks = new Map<unknown, { block: JsonObject; text: string; json: string }>();
  let id = '';
  return (event) => {
    const { type, index } = event;
    const pendingBlock = blocks.get(index);
    if (type === 'message') return { ids: [coerceString(event.id)], items: [event] };
    if (type === 'message_start') id = coerceString(coerceObject(event.message).id);
    if (type === 'content_block_start')
      blocks.set(index, { block: coerceObject(event.content_block), text: '', json: '' });
    if (type === 'content_block_delta' && pendingBlock) {
      pendingBlock.text += coerceString(coerceObject(event.delta).text);
      pendingBlock.json += coerceString(coerceObject(event.delta).partial_json);
    }
    if (type !== 'message_stop') return undefined;
    const content = [...blocks.values()].map(({ block, text, json }) => ({
      ...block,
      text,
      input: json ? tryParseJson(json) : block.input,
    }));
    return { ids: [id], items: [{ role: 'assistant', content }] };
  };
}

export const anthropic: ProviderApiFormat = {
  name: 'anthropic',
  historyKey: 'messages',

  readItem({ role, content }) {
    const blocks = getIndexedObjects(typeof content === 'string' ? [{ type: 'text', text: content }] : content);
    if (role === 'assistant')
      return [createAssistantEntry(), ...blocks.flatMap(([, block]) => parseAssistantBlock(block))];
    return blocks.flatMap(([index, block]) =>
      role === 'user' ? parseUserBlock(block, index) : parseToolChange(block),
    );
  },

  findBoundThinking: ({ content }) => ({
    containerPath: ['content'],
    members: getIndexedObjects(content)
      .filter(([, { type }]) => type === 'thinking' || type === 'redacted_thinking')
      .map(([index, { signature, data, thinking }]) => [index, coerceString(signature || data || thinking)]),
  }),

  readEnvelope(getField) {
    const toolChoice = coerceObject(getField('tool_choice'));
    const thread = coerceObject(getField('thread'));
    return {
      model: coerceString(getField('model')),
      toolNames: coerceObjectArray(getField('tools')).map((tool) => coerceString(tool.name)),
      allowedTools: toolChoice.type === 'none' || toolChoice.type === 'tool' ? [] : undefined,
      forgetful: coerceObjectArray(coerceObject(getField('context_management')).edits).some((edit) =>
        coerceString(edit.type).startsWith('clear_tool_uses'),
      ),
      previousResponseId: coerceString(thread.previous_message_id) || undefined,
      inheritsTools: true,
      isStoredByProvider: 'type' in thread,
    };
  },

  createOutputReader,

  readUsage(reply) {
    const usage = coerceObject(reply.usage ?? coerceObject(reply.message).usage);
    return {
      inputTokens: coerceNumber(usage.input_tokens),
      cacheReadTokens: coerceNumber(usage.cache_read_input_tokens),
      cacheWriteTokens: coerceNumber(usage.cache_creation_input_tokens),
      cacheWrite1hTokens: coerceNumber(coerceObject(usage.cache_creation).ephemeral_1h_input_tokens),
      outputTokens: coerceNumber(usage.output_tokens),
    };
  },

  blockBuilders: {
    text: (text) => ({ type: 'text', text }),
    image: (data) => ({ type: 'image', source: { type: 'base64', media_type: 'image/png', data } }),
  },

  breakpoints: {
    key: 'cache_control',
    marker: { cache_control: { type: 'ephemeral' } },
    isBlock: false,
    excludedMessageKey: 'clear_at',
    canFollowBlock({ type, text, tool_use_id }, isDirectCall) {
      // The API rejects a breakpoint on the result of a call that code execution made.
      if (type === 'tool_result') return isDirectCall(tool_use_id);
      return type === 'text' ? coerceString(text).trim() !== '' : type === 'image' || type === 'document';
    },
  },
};
