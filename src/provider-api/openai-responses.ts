// OpenAI Responses: over HTTP, and as the `response.create` frames of its WebSocket transport.
import { isRetrieveTool } from '../policy/marker.ts';
import type { JsonObject } from '../util/is-record.ts';
import {
  coerceNumber,
  coerceObject,
  coerceObjectArray,
  coerceString,
  createAssistantEntry,
  createUserEntries,
  extractResultParts,
  getIndexedObjects,
  getTextContent,
  type ItemPart,
  type ProviderApiFormat,
  splitCachedTokens,
  type ToolChange,
  tryParseJson,
} from './api-format.ts';

const KNOWN_PART_TYPES = new Set<unknown>(['input_text', 'input_image', 'input_file', 'input_audio', 'input_video']);
/**
 * `item_reference` is included because it refers to an item that the provider stores, and only model output has such an
 * id.
 */
const ASSISTANT_ITEM_TYPE = /_call$|^(?:reasoning|program|item_reference|mcp_approval_request)$/;
const IGNORED_ITEM_TYPE =
  /_output$|^(?:agent_message|mcp_approval_response|mcp_list_tools|compaction_trigger|current_time_reminder|reasoning_deadline)$/;
const TERMINAL_EVENT_TYPES = new Set<unknown>(['response.completed', 'response.incomplete']);

const isKnownPart = (part: JsonObject) => KNOWN_PART_TYPES.has(part.type);
const getId = (value: unknown) => coerceString(value) || coerceString(coerceObject(value).id);

const getToolNames = (tools: unknown): string[] =>
  coerceObjectArray(tools)
    .flatMap((tool) => (tool.type === 'namespace' ? coerceObjectArray(tool.tools) : [tool]))
    .map((tool) => coerceString(tool.name));

const getRetrieveNamespaces = (tools: unknown): string[] =>
  coerceObjectArray(tools)
    .filter((tool) => tool.type === 'namespace' && getToolNames(tool.tools).some(isRetrieveTool))
    .map((namespace) => coerceString(namespace.name));

/** Each of `tools` is a definition or a reference. Only the definition of a namespace lists its tools. */
const createToolChange = (tools: unknown): ToolChange => ({
  kind: 'tools',
  names: getToolNames(tools),
  retrieveNamespaces: getRetrieveNamespaces(tools),
  referencedNamespaces: coerceObjectArray(tools)
    .filter((tool) => tool.type === 'namespace' && !tool.tools)
    .map((namespace) => coerceString(namespace.name)),
});

function parseToolUpdate({ add, remove, replace }: JsonObject): ToolChange[] {
  const parseEntries = (entries: unknown) =>
    createToolChange(coerceObjectArray(entries).map((entry) => entry.definition ?? entry.reference));
  return Array.isArray(replace)
    ? [{ ...parseEntries(replace), replacesAll: true }]
    : [parseEntries(add), { ...createToolChange(remove), isRemoved: true }];
}

function parseCall(item: JsonObject, name: unknown, input: unknown): ItemPart {
  // The result of a programmatic call goes to the model's program. Omitting the call makes its result pass through.
  if (coerceObject(item.caller).type === 'program') return createAssistantEntry();
  const namespace = coerceString(item.namespace);
  return {
    kind: 'call',
    id: coerceString(item.call_id),
    name: coerceString(name),
    input,
    ...(namespace && { namespace }),
  };
}

const createResultHeader = (item: JsonObject): ItemPart => ({
  kind: 'answer',
  id: coerceString(item.call_id ?? item.id),
});

const parseShellOutput = (output: unknown) =>
  getIndexedObjects(output).flatMap(([index, streams]) =>
    ['stdout', 'stderr'].flatMap((name) => extractResultParts(streams[name], ['output', index, name], isKnownPart)),
  );

function readItem(item: JsonObject): ItemPart[] {
  const type = coerceString(item.type) || (item.role ? 'message' : 'item_reference');
  switch (type) {
    case 'message':
      if (item.role === 'assistant') return [createAssistantEntry(getTextContent(item.content))];
      return item.role === 'user' ? createUserEntries(getTextContent(item.content)) : [];
    case 'function_call':
      return [parseCall(item, item.name, tryParseJson(item.arguments))];
    case 'custom_tool_call':
      return [parseCall(item, item.name, item.input)];
    case 'shell_call':
      return [parseCall(item, 'shell', { command: coerceObject(item.action).commands })];
    case 'local_shell_call':
      return [
        parseCall(item, 'shell', { command: [coerceObject(item.action).command].flat().map(coerceString).join(' ') }),
      ];
    case 'function_call_output':
    case 'custom_tool_call_output':
      return [
        createResultHeader(item),
        ...extractResultParts(item.output, ['output'], isKnownPart, { takesImages: true }),
      ];
    case 'local_shell_call_output':
      return [createResultHeader(item), ...extractResultParts(item.output, ['output'], isKnownPart)];
    case 'shell_call_output':
      return [createResultHeader(item), ...parseShellOutput(item.output)];
    case 'additional_tools':
    case 'tool_search_output':
      return [createToolChange(item.tools)];
    case 'configuration_update':
      return parseToolUpdate(coerceObject(item.tools));
    case 'compaction':
    case 'context_compaction':
      return [createAssistantEntry(), { kind: 'horizon' }];
    default:
      if (ASSISTANT_ITEM_TYPE.test(type)) return [createAssistantEntry()];
      return IGNORED_ITEM_TYPE.test(type) ? [] : [{ kind: 'unknown' }];
  }
}

export const openaiResponses: ProviderApiFormat = {
  name: 'openai-responses',
  historyKey: 'input',
  readItem,

  readEnvelope(getField) {
    const toolChoice = getField('tool_choice') ?? 'auto';
    const conversation = getId(getField('conversation'));
    return {
      model: coerceString(getField('model')),
      toolNames: getToolNames(getField('tools')),
      retrieveNamespaces: getRetrieveNamespaces(getField('tools')),
      allowedTools:
        toolChoice === 'auto' || toolChoice === 'required' ? undefined : getToolNames(coerceObject(toolChoice).tools),
      // A stored conversation can be edited through other routes.
      forgetful: getField('truncation') === 'auto' || conversation !== '',
      previousResponseId: coerceString(getField('previous_response_id')) || conversation || undefined,
      // A WebSocket connection retains its last response even when `store` is false.
      isStoredByProvider: getField('store') !== false || getField('type') === 'response.create',
    };
  },

  readUsage(reply) {
    const usage = coerceObject(reply.usage ?? coerceObject(reply.response).usage);
    const details = coerceObject(usage.input_tokens_details);
    return {
      ...splitCachedTokens(usage.input_tokens, details.cached_tokens, details.cache_write_tokens),
      outputTokens: coerceNumber(usage.output_tokens),
    };
  },

  createOutputReader() {
    // The ChatGPT backend omits the items from its last event.
    const streamedItems: JsonObject[] = [];
    return (event) => {
      if (event.type === 'response.output_item.done') streamedItems.push(coerceObject(event.item));
      const isCompleteResponse =
        event.object === 'response' && ['completed', 'incomplete'].includes(coerceString(event.status));
      if (!isCompleteResponse && !TERMINAL_EVENT_TYPES.has(event.type)) return undefined;
      const { id, conversation, output } = isCompleteResponse ? event : coerceObject(event.response);
      const ids = [id, conversation].map(getId).filter(Boolean);
      return { ids, items: streamedItems.length > 0 ? streamedItems : coerceObjectArray(output) };
    };
  },

  blockBuilders: {
    text: (text) => ({ type: 'input_text', text }),
    image: (data) => ({ type: 'input_image', image_url: `data:image/png;base64,${data}`, detail: 'high' }),
  },
};
