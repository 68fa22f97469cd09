// Gemini's generateContent: for the Gemini API and Vertex, and inside the Code Assist envelope.
import { isRecord, type JsonObject } from '../util/is-record.ts';
import {
  coerceNumber,
  coerceObject,
  coerceObjectArray,
  coerceString,
  createAssistantEntry,
  createUserEntries,
  getIndexedObjects,
  type ItemPart,
  type ProviderApiFormat,
  splitCachedTokens,
} from './api-format.ts';
import type { JsonPath } from './json-scan.ts';

/**
 * A function response is an arbitrary object. Strings that are nested deeper, or nested and shorter, are treated as
 * data.
 */
const MAX_TEXT_DEPTH = 4;
const MIN_NESTED_CHARS = 200;
const KNOWN_PART_KEY =
  /^(?:text|(?:inline|file)_?data|tool_?(?:call|response)|executable_?code|code_?execution_?result|audio_?transcription)$/i;
const BINARY_KEYS = new Set<unknown>(['data', 'blob']);

/** Returns the spelling of `camelCaseKey` in `object`: the API accepts each field in camel case or snake case. */
function resolveKey(object: JsonObject, camelCaseKey: string): string {
  return camelCaseKey in object ? camelCaseKey : camelCaseKey.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

const getMember = (object: unknown, camelCaseKey: string) =>
  coerceObject(object)[resolveKey(coerceObject(object), camelCaseKey)];

function* findResultTexts(value: unknown, path: JsonPath, depth = 0): Generator<{ text: string; path: JsonPath }> {
  if (typeof value === 'string') {
    if (depth === 1 || (value.length >= MIN_NESTED_CHARS && !BINARY_KEYS.has(path.at(-1)))) yield { text: value, path };
  } else if (depth < MAX_TEXT_DEPTH && (Array.isArray(value) || isRecord(value))) {
    for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      yield* findResultTexts(child, [...path, key], depth + 1);
    }
  }
}

function parsePart(part: JsonObject, index: number, isModelMessage: boolean): ItemPart[] {
  const [call, responseKey] = [getMember(part, 'functionCall'), resolveKey(part, 'functionResponse')];
  const functionResponse = part[responseKey];
  if (isRecord(call))
    return [{ kind: 'call', id: coerceString(call.id), name: coerceString(call.name), input: call.args }];
  if (isRecord(functionResponse)) {
    const isError = Boolean(coerceObject(functionResponse.response).error);
    const texts = findResultTexts(coerceObject(functionResponse.response), ['parts', index, responseKey, 'response']);
    return [
      { kind: 'answer', id: coerceString(functionResponse.id), name: coerceString(functionResponse.name) },
      ...texts.map((located): ItemPart => ({ kind: 'result', isError, ...located })),
    ];
  }
  if (isModelMessage) return [createAssistantEntry(part.thought ? '' : coerceString(part.text))];
  if (typeof part.text === 'string') return createUserEntries(part.text);
  return Object.keys(part).some((key) => KNOWN_PART_KEY.test(key)) ? [] : [{ kind: 'unknown' }];
}

const createGeminiFormat = (wrapperKeys: string[]): ProviderApiFormat => ({
  name: 'gemini',
  wrapperKeys,
  historyKey: 'contents',

  readItem: ({ role, parts }) =>
    getIndexedObjects(parts).flatMap(([index, part]) => parsePart(part, index, role === 'model')),

  readEnvelope(getField) {
    const callingConfig = getMember(getField('toolConfig') ?? getField('tool_config'), 'functionCallingConfig');
    const allowed = [getMember(callingConfig, 'allowedFunctionNames') ?? []].flat().map(coerceString);
    const isCallingDisabled = coerceString(coerceObject(callingConfig).mode).toUpperCase() === 'NONE';
    return {
      model: coerceString(getField('model')).replace(/^models\//, ''),
      toolNames: [getField('tools')]
        .flat()
        .flatMap((tool) => coerceObjectArray(getMember(tool, 'functionDeclarations')))
        .map((declaration) => coerceString(declaration.name)),
      allowedTools: isCallingDisabled ? [] : allowed.length > 0 ? allowed : undefined,
    };
  },

  readUsage(reply) {
    const usage = coerceObject(reply.usageMetadata ?? coerceObject(reply.response).usageMetadata);
    const sumTokenCounts = (main: unknown, extra: unknown) =>
      main === undefined && extra === undefined ? undefined : (coerceNumber(main) ?? 0) + (coerceNumber(extra) ?? 0);
    return {
      ...splitCachedTokens(
        sumTokenCounts(usage.promptTokenCount, usage.toolUsePromptTokenCount),
        usage.cachedContentTokenCount,
      ),
      outputTokens: sumTokenCounts(usage.candidatesTokenCount, usage.thoughtsTokenCount),
    };
  },
});

/** `countTokens` may wrap the request. */
export const gemini = createGeminiFormat(['generateContentRequest']);
export const codeAssist = createGeminiFormat(['request']);
