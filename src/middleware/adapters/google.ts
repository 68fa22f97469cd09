import { MIN_COMPRESSIBLE_CHARS } from '../../policy/conversation.ts';
import { RETRIEVE_TOOL_NAME } from '../../policy/marker.ts';
import { coerceObject, coerceObjectArray, getIndexedObjects, type ItemPart } from '../../provider-api/api-format.ts';
import { gemini } from '../../provider-api/gemini.ts';
import type { JsonObject } from '../../util/is-record.ts';
import {
  type Adapter,
  type AdapterOptions,
  type CustomLoopOptions,
  createAdapter,
  type HistoryFormat,
} from './shared/create-adapter.ts';
import { createOverrideProxy, unwrapTarget } from './shared/override-proxy.ts';
import { replaceAtPath } from './shared/replace-at-path.ts';
import { countExemptSteps, MAX_RETRIEVE_STEPS } from './shared/step-limit.ts';

interface CallableTool extends JsonObject {
  tool(): Promise<JsonObject>;
  callTool(calls: JsonObject[]): Promise<JsonObject[]>;
}

type GenerateMethod = (params: JsonObject) => Promise<unknown>;

interface Client {
  apiClient: { getDefaultHeaders?(): Record<string, string> };
  models: Record<string, GenerateMethod>;
  chats: object;
}

/**
 * A function response with no long string is structured data and is compressed as JSON. One that has `parts` is not,
 * because it may reference them.
 */
function parsePart(role: unknown, index: number, part: JsonObject): ItemPart[] {
  const itemParts = gemini.readItem({ role, parts: [part] });
  const { response, parts } = coerceObject(part.functionResponse);
  if (
    !response ||
    parts ||
    itemParts.some((item) => item.kind === 'result' && item.text.length >= MIN_COMPRESSIBLE_CHARS)
  ) {
    return itemParts.map((item) => (item.kind === 'result' ? { ...item, path: item.path.with(1, index) } : item));
  }
  const jsonResult = { text: JSON.stringify(response), isError: Boolean(coerceObject(response).error) };
  return [
    ...itemParts.filter(({ kind }) => kind !== 'result'),
    { kind: 'result', ...jsonResult, path: ['parts', index, 'functionResponse', 'response'] },
  ];
}

const contentsFormat: HistoryFormat = {
  readItem: ({ role, parts }) => getIndexedObjects(parts).flatMap(([index, part]) => parsePart(role, index, part)),
  writeItem: (content, path, text) => replaceAtPath(content, path, path.length === 4 ? { output: text } : text),
};

const DEFAULT_MAX_REMOTE_CALLS = 10;

/** The state of one tool loop. The SDK's limit is raised by `MAX_RETRIEVE_STEPS`, and the adapter enforces `limit`. */
interface Run {
  limit: number;
  /** The last entry is the current step. */
  toolNamesByStep: unknown[][];
  lastResponse?: unknown;
}

/** Ends a tool loop that is not streamed. `contents` is its history. */
class StepLimitReached extends Error {
  contents: unknown;
}

const runsByRetrieveDeclaration = new WeakMap<object, Run>();

function hasReachedLimit({ limit, toolNamesByStep }: Run): boolean {
  const completedSteps = toolNamesByStep.slice(0, -1);
  return completedSteps.length - countExemptSteps(completedSteps) >= limit;
}

const isCallableTool = (tool: JsonObject): tool is CallableTool => typeof tool.callTool === 'function';
const isRetrieveCall = (call: JsonObject) => call.name === RETRIEVE_TOOL_NAME;
const constructLike = <Instance extends object>(instance: Instance, ...constructorArguments: unknown[]): Instance =>
  Reflect.construct(instance.constructor, constructorArguments);

function createCallableRetrieveTool(adapter: Adapter, run: Run): CallableTool {
  const { name, description, parameters, execute } = adapter.createRetrieveTool();
  const declaration = { name, description, parametersJsonSchema: parameters };
  runsByRetrieveDeclaration.set(declaration, run);
  async function executeCall({ id, args }: JsonObject) {
    run.toolNamesByStep.at(-1)?.push(name);
    const { text, isError } = await execute(args);
    return {
      functionResponse: { ...(id !== undefined && { id }), name, response: { [isError ? 'error' : 'output']: text } },
    };
  }
  return {
    tool: async () => ({ functionDeclarations: [declaration] }),
    callTool: (calls) => Promise.all(calls.filter(isRetrieveCall).map(executeCall)),
  };
}

/** The SDK passes every call to every tool, and the application's tools do not expect `caveman_retrieve` calls. */
const excludeRetrieveCalls = (tool: CallableTool, run: Run) =>
  createOverrideProxy(tool, {
    async callTool(calls: JsonObject[]) {
      const userCalls = calls.filter((call) => !isRetrieveCall(call));
      // A streamed loop makes one more model call at its limit, and ends when that call yields no function response.
      if (userCalls.length === 0 || hasReachedLimit(run)) return [];
      run.toolNamesByStep.at(-1)?.push(...userCalls.map(({ name }) => name));
      return tool.callTool(userCalls);
    },
  });

/** The SDK executes tools only if they are callable and automatic function calling is enabled. */
async function runWithRetrieveTool(runLoop: GenerateMethod, params: JsonObject, adapter: Adapter): Promise<unknown> {
  const config = coerceObject(params.config);
  const tools = coerceObjectArray(config.tools);
  const loopConfig = coerceObject(config.automaticFunctionCalling);
  const limit = Number(loopConfig.maximumRemoteCalls ?? DEFAULT_MAX_REMOTE_CALLS);
  if (!adapter.shouldRegisterTool || loopConfig.disable || !(limit > 0) || !tools.some(isCallableTool))
    return runLoop(params);
  const toolDefinitions = await Promise.all(tools.filter(isCallableTool).map((tool) => tool.tool()));
  if (toolDefinitions.some((tool) => coerceObjectArray(tool.functionDeclarations).some(isRetrieveCall)))
    return runLoop(params);
  const run: Run = { limit, toolNamesByStep: [] };
  const userTools = tools.map((tool) => (isCallableTool(tool) ? excludeRetrieveCalls(tool, run) : tool));
  const wrappedConfig = {
    ...config,
    tools: [...userTools, createCallableRetrieveTool(adapter, run)],
    automaticFunctionCalling: { ...loopConfig, maximumRemoteCalls: limit + MAX_RETRIEVE_STEPS },
  };
  return runLoop({ ...params, config: wrappedConfig }).catch((error) => {
    if (!(error instanceof StepLimitReached)) throw error;
    if (!loopConfig.ignoreCallHistory) coerceObject(run.lastResponse).automaticFunctionCallingHistory = error.contents;
    return run.lastResponse;
  });
}

/**
 * Compresses function responses in `models` and `chats`. A call with callable tools gets `caveman_retrieve`; other
 * calls get only lossless replacements.
 *
 * @param nativeClient - A `GoogleGenAI` client. It is not mutated.
 * @param options - The runtime, the conversation's scope and the tools to protect.
 * @returns A wrapper with the same type as the client.
 * @throws {MiddlewareError} `invalid_option` if `options.runtime` is missing. Later calls throw a `MiddlewareError`
 *   only if the runtime is `strict`.
 */
export function withCavemanGoogle<Native extends { models: object; chats: object }>(
  nativeClient: Native,
  options: AdapterOptions & CustomLoopOptions,
): Native {
  const client = unwrapTarget(nativeClient) as unknown as Client;
  const userAgent = client.apiClient?.getDefaultHeaders?.()['User-Agent'];
  const adapter = createAdapter('google', options, ['@google/genai'], userAgent);
  // The SDK binds its tool loop to the `models` instance at construction, so the step methods can be replaced only on a
  // new instance.
  const models = constructLike(client.models, client.apiClient);

  for (const method of ['generateContent', 'generateContentStream']) {
    const [runLoop, runStep] = [models[method]?.bind(models), models[`${method}Internal`]?.bind(models)];
    if (!runLoop || !runStep) return nativeClient;
    models[method] = (params) => runWithRetrieveTool(runLoop, params, adapter);
    models[`${method}Internal`] = async (params) => {
      const config = coerceObject(params.config);
      const functionDeclarations = coerceObjectArray(config.tools).flatMap((tool) =>
        coerceObjectArray(tool.functionDeclarations),
      );
      const run = functionDeclarations.map((declaration) => runsByRetrieveDeclaration.get(declaration)).find(Boolean);
      // A request that follows no tool call continues the current step.
      if (run?.toolNamesByStep.at(-1)?.length !== 0) run?.toolNamesByStep.push([]);
      if (run && method === 'generateContent' && hasReachedLimit(run))
        throw Object.assign(new StepLimitReached(), { contents: params.contents });
      const compressedContents = await adapter.compressHistory(params.contents, {
        context: undefined,
        format: contentsFormat,
        getEnvelope: () => gemini.readEnvelope((name) => config[name]),
        canExecuteRetrieve: options.handlesRetrieve || run !== undefined,
        signal: config.abortSignal as AbortSignal | undefined,
      });
      const response = await runStep({ ...params, contents: compressedContents });
      if (run) run.lastResponse = response;
      return response;
    };
  }
  return createOverrideProxy(client, {
    models,
    chats: constructLike(client.chats, models, client.apiClient),
  }) as unknown as Native;
}
