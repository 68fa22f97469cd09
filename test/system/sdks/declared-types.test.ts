// Fails when an installed SDK declares a block or item type that is not classified here. To classify one, read its
// declaration, handle it in src/provider-api, and add it to the list for the parts that it then produces.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { parseSync } from 'oxc-parser';
import { anthropic } from '../../../src/provider-api/anthropic.ts';
import { bedrockConverse } from '../../../src/provider-api/bedrock-converse.ts';
import { gemini } from '../../../src/provider-api/gemini.ts';
import { openaiChat } from '../../../src/provider-api/openai-chat.ts';
import { openaiResponses } from '../../../src/provider-api/openai-responses.ts';

/** Returns the types and interfaces of a declaration file by qualified name. */
function readDeclarations(url) {
  const declarations = new Map();
  function addStatements(statements, prefix) {
    for (const statement of statements) {
      const node = statement.declaration ?? statement;
      if (node.type === 'TSModuleDeclaration') addStatements(node.body.body, `${prefix}${node.id.name}.`);
      if (node.type === 'TSTypeAliasDeclaration') declarations.set(prefix + node.id.name, node.typeAnnotation);
      if (node.type === 'TSInterfaceDeclaration') declarations.set(prefix + node.id.name, node.body);
    }
  }
  addStatements(parseSync('types.d.ts', readFileSync(url, 'utf8')).program.body, '');
  return declarations;
}

const getTypeName = (node) => (node.left ? `${getTypeName(node.left)}.${node.right.name}` : node.name);

/** Resolves references, unions and arrays to the interfaces and literals in them. */
function resolveType(declarations, node) {
  if (node.type === 'TSUnionType') return node.types.flatMap((member) => resolveType(declarations, member));
  if (node.type !== 'TSTypeReference') return [node];
  const name = getTypeName(node.typeName).replace(/^\w+API\./, '');
  const target = name === 'Array' ? node.typeArguments.params[0] : declarations.get(name);
  assert.ok(target, `${name} is not declared in the same file`);
  return resolveType(declarations, target);
}

/** Follows `path`, a type name and then property names, and returns the interfaces and literals at its end. */
function resolvePath(declarations, path) {
  const [typeName, ...propertyNames] = path;
  return propertyNames.reduce(
    (nodes, propertyName) =>
      nodes
        .flatMap((node) => node.body?.filter(({ key }) => key?.name === propertyName) ?? [])
        .flatMap((property) => resolveType(declarations, property.typeAnnotation.typeAnnotation)),
    resolveType(declarations, declarations.get(typeName)),
  );
}

const getLiterals = (nodes) => nodes.flatMap((node) => node.literal?.value ?? []);
const getPropertyNames = (nodes) =>
  nodes
    .flatMap((node) => node.body)
    .filter((property) => property.typeAnnotation.typeAnnotation.type !== 'TSNeverKeyword')
    .flatMap(({ key }) => (key.name === '$unknown' ? [] : key.name));

/** Each of these returns pairs of a declaration file and a path in it. */
const inAnthropicSdk = (typeName, ...rest) => [
  ['@anthropic-ai/sdk/resources/messages/messages.d.ts', [typeName, ...rest]],
  ['@anthropic-ai/sdk/resources/beta/messages/messages.d.ts', [`Beta${typeName}`, ...rest]],
];
const inResponsesSdk = (typeName, ...rest) => [
  ['openai/resources/responses/responses.d.ts', [typeName, ...rest]],
  ['openai/resources/beta/responses/responses.d.ts', [`Beta${typeName}`, ...rest]],
];
const inChatSdk = (...path) => [['openai/resources/chat/completions/completions.d.ts', path]];
const inBedrockSdk = (...path) => [['@aws-sdk/client-bedrock-runtime/dist-types/models/models_0.d.ts', path]];

const ANTHROPIC_ASSISTANT_BLOCKS = `thinking redacted_thinking server_tool_use mcp_tool_use mcp_tool_result
  mcp_tool_listing fallback web_search_tool_result web_fetch_tool_result advisor_tool_result code_execution_tool_result
  bash_code_execution_tool_result text_editor_code_execution_tool_result tool_search_tool_result`;

/** `expected` maps the kinds of the parts that `readType` returns to the types that produce them. */
const CLASSIFICATIONS = {
  'Anthropic roles': {
    sources: inAnthropicSdk('MessageParam', 'role'),
    readType: (role) => anthropic.readItem({ role, content: [] }),
    expected: { '': 'user system', assistant: 'assistant' },
  },
  'Anthropic blocks': {
    sources: inAnthropicSdk('ContentBlockParam', 'type'),
    readType(type) {
      const isAssistantBlock = [...ANTHROPIC_ASSISTANT_BLOCKS.split(/\s+/), 'tool_use', 'compaction'].includes(type);
      const role = isAssistantBlock ? 'assistant' : /^tool_(?:addition|removal)$/.test(type) ? 'system' : 'user';
      return anthropic.readItem({ role, content: [{ type }] });
    },
    expected: {
      '': 'image document search_result container_upload',
      user: 'text',
      answer: 'tool_result',
      tools: 'tool_addition tool_removal',
      assistant: ANTHROPIC_ASSISTANT_BLOCKS,
      'assistant call': 'tool_use',
      'assistant horizon': 'compaction',
    },
  },
  'Anthropic result blocks': {
    sources: inAnthropicSdk('ToolResultBlockParam', 'content', 'type'),
    readType: (type) => anthropic.readItem({ role: 'user', content: [{ type: 'tool_result', content: [{ type }] }] }),
    expected: { answer: 'text image document search_result tool_reference browser_state' },
  },
  'Responses items': {
    sources: [...inResponsesSdk('ResponseInputItem', 'type'), ...inResponsesSdk('ResponseOutputItem', 'type')],
    readType: (type) => openaiResponses.readItem({ type }),
    expected: {
      '': `message agent_message compaction_trigger current_time_reminder reasoning_deadline mcp_list_tools
        mcp_approval_response computer_call_output apply_patch_call_output multi_agent_call_output clock_call_output
        program_output video_metadata_call_output video_read_call_output`,
      call: 'function_call custom_tool_call shell_call local_shell_call',
      answer: 'function_call_output custom_tool_call_output shell_call_output local_shell_call_output',
      tools: 'additional_tools tool_search_output configuration_update',
      assistant: `reasoning program item_reference mcp_approval_request mcp_call file_search_call web_search_call
        computer_call tool_search_call image_generation_call code_interpreter_call apply_patch_call multi_agent_call
        clock_call video_metadata_call video_read_call`,
      // Codex sends `context_compaction`, which the SDK does not declare.
      'assistant horizon': 'compaction context_compaction',
    },
  },
  'Responses result parts': {
    sources: [
      ...inResponsesSdk('ResponseFunctionCallOutputItem', 'type'),
      ...inResponsesSdk('ResponseInputContent', 'type'),
    ],
    readType: (type) => openaiResponses.readItem({ type: 'function_call_output', output: [{ type }] }),
    expected: { answer: 'input_text input_image input_file input_audio' },
  },
  'Chat roles': {
    sources: inChatSdk('ChatCompletionMessageParam', 'role'),
    readType: (role) => openaiChat.readItem({ role }),
    expected: { '': 'system developer', user: 'user', assistant: 'assistant', answer: 'tool function' },
  },
  'Chat parts': {
    sources: inChatSdk('ChatCompletionContentPart', 'type'),
    readType: (type) => openaiChat.readItem({ role: 'tool', content: [{ type }] }),
    expected: { answer: 'text image_url input_audio file' },
  },
  'Converse blocks': {
    sources: inBedrockSdk('ContentBlock'),
    getNames: getPropertyNames,
    readType(key) {
      const role = ['reasoningContent', 'citationsContent'].includes(key) ? 'assistant' : 'user';
      return bedrockConverse.readItem({ role, content: [{ [key]: key === 'text' ? '' : {} }] });
    },
    expected: {
      '': 'image document video audio searchResult guardContent cachePoint',
      user: 'text',
      call: 'toolUse',
      answer: 'toolResult',
      tools: 'toolAddition toolRemoval',
      assistant: 'reasoningContent citationsContent',
    },
  },
  'Converse result blocks': {
    sources: inBedrockSdk('ToolResultContentBlock'),
    getNames: getPropertyNames,
    readType: (key) => bedrockConverse.readItem({ content: [{ toolResult: { content: [{ [key]: {} }] } }] }),
    expected: { answer: 'text json image document video searchResult' },
  },
  'Gemini parts': {
    sources: [['@google/genai/dist/genai.d.ts', ['Part']]],
    // The excluded fields annotate a part's content.
    getNames: (nodes) =>
      getPropertyNames(nodes).filter((name) => !/Metadata$|^thought|^media(?:Resolution|Processing)$/.test(name)),
    readType: (key) => gemini.readItem({ role: 'user', parts: [{ [key]: key === 'text' ? '' : {} }] }),
    expected: {
      '': 'inlineData fileData toolCall toolResponse executableCode codeExecutionResult audioTranscription',
      user: 'text',
      call: 'functionCall',
      answer: 'functionResponse',
    },
  },
};

const declarationsByFile = new Map();

for (const [name, { sources, getNames = getLiterals, readType, expected }] of Object.entries(CLASSIFICATIONS)) {
  test(`${name}: every type that the SDK declares is classified`, () => {
    const classifiedTypes = new Set();
    for (const [expectedKinds, types] of Object.entries(expected)) {
      for (const type of types.split(/\s+/)) {
        classifiedTypes.add(type);
        assert.equal([...new Set(readType(type).map(({ kind }) => kind))].join(' '), expectedKinds, type);
      }
    }
    for (const [file, path] of sources) {
      const [sdksUrl, frameworksUrl] = ['sdks', 'frameworks'].map(
        (directory) => new URL(`../../${directory}/node_modules/${file}`, import.meta.url),
      );
      for (const { href } of existsSync(frameworksUrl) ? [sdksUrl, frameworksUrl] : [sdksUrl]) {
        const declarations = declarationsByFile.getOrInsertComputed(href, () => readDeclarations(new URL(href)));
        const declaredTypes = new Set(getNames(resolvePath(declarations, path)));
        assert.ok(declaredTypes.size > 0, `${path} resolves to no type in ${href}`);
        assert.deepEqual([...declaredTypes.difference(classifiedTypes)], [], `unclassified in ${href}`);
      }
    }
  });
}
