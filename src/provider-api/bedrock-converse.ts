// Bedrock's Converse API, which Amazon Nova also accepts through Invoke. A block is an object whose only key is its
// type.
import { isRecord, type JsonObject } from '../util/is-record.ts';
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
} from './api-format.ts';

const KNOWN_BLOCK_KEYS = ['text', 'json', 'image', 'document', 'video', 'audio', 'searchResult', 'guardContent'];

const isKnownBlock = (block: JsonObject) => 'cachePoint' in block || KNOWN_BLOCK_KEYS.some((key) => key in block);

function parseBlock(block: JsonObject, index: number, isAssistantMessage: boolean): ItemPart[] {
  const { toolUse, toolResult, text } = block;
  const toolChange = block.toolAddition ?? block.toolRemoval;
  if (isRecord(toolChange)) {
    return [
      { kind: 'tools', names: [coerceString(coerceObject(toolChange.tool).name)], isRemoved: !block.toolAddition },
    ];
  }
  if (isRecord(toolUse)) {
    return [
      { kind: 'call', id: coerceString(toolUse.toolUseId), name: coerceString(toolUse.name), input: toolUse.input },
    ];
  }
  if (isAssistantMessage) return [createAssistantEntry(coerceString(text))];
  if (isRecord(toolResult)) {
    const isError = toolResult.status === 'error';
    const path = ['content', index, 'toolResult', 'content'];
    return [
      { kind: 'answer', id: coerceString(toolResult.toolUseId) },
      ...extractResultParts(toolResult.content, path, isKnownBlock, { isError, takesImages: !isError }),
    ];
  }
  if (typeof text === 'string') return createUserEntries(text);
  return isKnownBlock(block) ? [] : [{ kind: 'unknown' }];
}

export const bedrockConverse: ProviderApiFormat = {
  name: 'bedrock-converse',
  // `count-tokens` nests the request under these keys.
  wrapperKeys: ['input', 'converse'],
  historyKey: 'messages',

  readItem: ({ role, content }) =>
    getIndexedObjects(content).flatMap(([index, block]) => parseBlock(block, index, role === 'assistant')),

  findBoundThinking: ({ content }) => ({
    containerPath: ['content'],
    members: getIndexedObjects(content)
      .filter(([, block]) => 'reasoningContent' in block)
      .map(([index, block]) => {
        const { reasoningText, redactedContent } = coerceObject(block.reasoningContent);
        const { signature, text } = coerceObject(reasoningText);
        return [index, coerceString(signature || redactedContent || text)];
      }),
  }),

  readEnvelope(getField) {
    const { tools, toolChoice } = coerceObject(getField('toolConfig'));
    return {
      toolNames: coerceObjectArray(tools).map((tool) => coerceString(coerceObject(tool.toolSpec).name)),
      allowedTools: coerceObject(toolChoice).tool ? [] : undefined,
      // Converse forwards Claude's context editing, which evicts old results, in this field.
      forgetful: 'context_management' in coerceObject(getField('additionalModelRequestFields')),
    };
  },

  readUsage(reply) {
    const usage = coerceObject(reply.usage ?? coerceObject(reply.metadata).usage);
    return {
      inputTokens: coerceNumber(usage.inputTokens),
      cacheReadTokens: coerceNumber(usage.cacheReadInputTokens ?? usage.cacheReadInputTokenCount),
      cacheWriteTokens: coerceNumber(usage.cacheWriteInputTokens ?? usage.cacheWriteInputTokenCount),
      cacheWrite1hTokens: coerceNumber(
        coerceObjectArray(usage.cacheDetails).find(({ ttl }) => ttl === '1h')?.inputTokens,
      ),
      outputTokens: coerceNumber(usage.outputTokens),
    };
  },

  blockBuilders: {
    text: (text) => ({ text }),
    image: (bytes) => ({ image: { format: 'png', source: { bytes } } }),
  },

  breakpoints: {
    key: 'cachePoint',
    marker: { cachePoint: { type: 'default' } },
    isBlock: true,
    canFollowBlock: (block) => 'toolResult' in block || 'image' in block || coerceString(block.text).trim() !== '',
  },
};
