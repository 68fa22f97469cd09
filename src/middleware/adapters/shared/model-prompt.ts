// The prompt format of the AI SDK's language models, which Mastra also uses.

import {
  coerceObject,
  coerceObjectArray,
  coerceString,
  createAssistantEntry,
  createUserEntries,
  extractResultParts,
  getIndexedObjects,
  getTextContent,
  type ItemPart,
} from '../../../provider-api/api-format.ts';
import type { JsonObject } from '../../../util/is-record.ts';
import type { HistoryFormat } from './create-adapter.ts';
import { replaceAtPath } from './replace-at-path.ts';

const parseToolCalls = (content: unknown): ItemPart[] =>
  coerceObjectArray(content)
    .filter((part) => part.type === 'tool-call' && !part.providerExecuted)
    .map((part) => ({
      kind: 'call',
      id: coerceString(part.toolCallId),
      name: coerceString(part.toolName),
      input: part.input,
    }));

/**
 * `providerToolNames` lists the tools whose JSON output the provider parses itself, so it must not be converted to
 * text.
 */
export function createModelPromptFormat(providerToolNames: string[]): HistoryFormat {
  function parseToolResult([index, part]: [number, JsonObject]): ItemPart[] {
    if (part.type !== 'tool-result') return [];
    const { type, value } = coerceObject(part.output);
    const resultHeader: ItemPart = {
      kind: 'answer',
      id: coerceString(part.toolCallId),
      name: coerceString(part.toolName),
    };
    const path = ['content', index, 'output'];
    if (type === 'json' && !providerToolNames.includes(coerceString(part.toolName))) {
      return [resultHeader, { kind: 'result', text: JSON.stringify(value) ?? '', path }];
    }
    const texts =
      type === 'text' || type === 'content'
        ? extractResultParts(value, [...path, 'value'], (item) => item.type === 'text')
        : [];
    // A result with no text still ends the assistant's turn.
    return [resultHeader, ...texts, ...createUserEntries('')];
  }

  return {
    readItem({ role, content }) {
      if (role === 'assistant') {
        return [
          createAssistantEntry(getTextContent(coerceObjectArray(content).filter((part) => part.type === 'text'))),
          ...parseToolCalls(content),
        ];
      }
      if (role === 'tool') return getIndexedObjects(content).flatMap(parseToolResult);
      return role === 'user' ? createUserEntries(getTextContent(content)) : [];
    },
    writeItem(message, path, text) {
      if (path.at(-1) !== 'output') return replaceAtPath(message, path, text);
      return replaceAtPath(replaceAtPath(message, [...path, 'type'], 'text'), [...path, 'value'], text);
    },
  };
}

/**
 * Returns an empty list if `toolChoice` forces one tool or none, which prevents retrieval; otherwise undefined (no
 * restriction).
 */
export function getAllowedTools(toolChoice: unknown): string[] | undefined {
  const type = coerceString(toolChoice) || coerceObject(toolChoice).type;
  return type === 'none' || type === 'tool' ? [] : undefined;
}

/** Returns the part of a request's envelope that follows from its model and `providerOptions`. */
export function readProviderState(model: unknown, providerOptions: unknown) {
  const providerSettings = Object.values(coerceObject(providerOptions)).map(coerceObject);
  const usesResponsesApi = coerceString(coerceObject(model).provider).endsWith('.responses');
  return {
    forgetful: providerSettings.some((entry) => entry.contextManagement || entry.truncation === 'auto'),
    previousResponseId: providerSettings
      .map((entry) => coerceString(entry.previousResponseId ?? entry.conversation))
      .find(Boolean),
    isStoredByProvider: usesResponsesApi && !providerSettings.some(({ store }) => store === false),
  };
}

export const isProviderTool = (tool: unknown): boolean => coerceString(coerceObject(tool).type).startsWith('provider');

/**
 * Wraps a JSON Schema as a Standard Schema, which the AI SDK and Mastra accept. `validate` accepts any value, because
 * the tool validates its own input.
 */
export const createStandardSchema = (schema: object) => ({
  '~standard': {
    version: 1,
    vendor: 'caveman-ts',
    validate: (value: unknown) => ({ value }),
    jsonSchema: { input: () => structuredClone(schema), output: () => structuredClone(schema) },
  },
});
