import { RunnableLambda } from '@langchain/core/runnables';
import { DynamicStructuredTool } from '@langchain/core/tools';
import { RETRIEVE_TOOL_NAME } from '../../policy/marker.ts';
import {
  coerceObject,
  coerceObjectArray,
  coerceString,
  createAssistantEntry,
  createUserEntries,
  extractResultParts,
  getTextContent,
  type ItemPart,
} from '../../provider-api/api-format.ts';
import type { JsonObject } from '../../util/is-record.ts';
import { MiddlewareError } from '../client/middleware-error.ts';
import { parseRetrieveInput, RETRIEVE_DEFINITION } from '../client/retrieve-tool.ts';
import {
  type Adapter,
  type AdapterOptions,
  type CustomLoopOptions,
  createAdapter,
  executeRetrieveOrThrow,
  type HistoryFormat,
} from './shared/create-adapter.ts';
import { createOverrideProxy, unwrapTarget } from './shared/override-proxy.ts';
import { countExemptSteps } from './shared/step-limit.ts';

const MIDDLEWARE_NAME = 'CavemanMiddleware';
const ROLES_BY_MESSAGE_TYPE: Record<string, string> = { ai: 'assistant', human: 'user' };

/** With a response format, ChatOpenAI makes every tool strict, and OpenAI refuses a strict tool with an optional field. */
const STRICT_PARAMETERS = {
  type: 'object',
  properties: {
    handle: { type: 'string' },
    lines: { type: 'string', description: 'Empty for all.' },
    query: { type: 'string', description: 'Empty for none.' },
    page: { type: 'number', description: 'From 1.' },
  },
  required: ['handle', 'lines', 'query', 'page'],
  additionalProperties: false,
};

/** The fields of a run's config that a scope function receives, such as `configurable.thread_id`. */
export interface LangChainContext {
  configurable?: { thread_id?: string; [key: string]: unknown };
  context?: unknown;
}

type Options = AdapterOptions<LangChainContext>;

const messagesFormat: HistoryFormat = {
  readItem({
    type,
    role = ROLES_BY_MESSAGE_TYPE[coerceString(type)] ?? type,
    content,
    tool_calls,
    tool_call_id,
    status,
  }) {
    if (role === 'user') return createUserEntries(getTextContent(content));
    if (role === 'tool') {
      const texts = extractResultParts(content, ['content'], (block) => block.type === 'text', {
        isError: status === 'error',
      });
      return [{ kind: 'answer', id: coerceString(tool_call_id) }, ...texts];
    }
    const calls = coerceObjectArray(tool_calls).filter((call) => call.name);
    const toCallPart = ({ id, name, args }: JsonObject): ItemPart => ({
      kind: 'call',
      id: coerceString(id),
      name: coerceString(name),
      input: args,
    });
    return role === 'assistant' ? [createAssistantEntry(getTextContent(content)), ...calls.map(toCallPart)] : [];
  },
};

const retrieveToolInstances = new WeakSet<object>();
const getToolName = (tool: JsonObject) => coerceString(tool.name ?? coerceObject(tool.function).name);
const getUserTools = (tools: unknown) => coerceObjectArray(tools).filter((tool) => !retrieveToolInstances.has(tool));
const getRunContext = ({ configurable, context }: JsonObject) => ({ configurable, context }) as LangChainContext;

/**
 * Returns the retrieve tool in a list, or an empty list if the adapter registers no tool or `userTools` already has
 * that name.
 */
function createRetrieveTools(adapter: Adapter<LangChainContext>, userTools: JsonObject[]): object[] {
  if (!adapter.shouldRegisterTool || userTools.some((tool) => getToolName(tool) === RETRIEVE_TOOL_NAME)) return [];
  const { name, description } = RETRIEVE_DEFINITION;
  const func = (input: unknown, _: unknown, config: JsonObject = {}) =>
    executeRetrieveOrThrow(adapter.createRetrieveTool(getRunContext(config)), input);
  const tool = new DynamicStructuredTool({ name, description, schema: structuredClone(STRICT_PARAMETERS), func });
  // Other models still omit fields, which LangChain's schema validation would reject.
  const callOriginal = tool.call.bind(tool);
  tool.call = (input, ...rest) => callOriginal(parseRetrieveInput(input), ...rest);
  retrieveToolInstances.add(tool);
  return [tool];
}

function compressMessages<History>(
  adapter: Adapter<LangChainContext>,
  history: History,
  tools: unknown,
  config: JsonObject,
  toolChoice: unknown = 'auto',
) {
  const isToolChoiceUnrestricted = ['auto', 'any', 'required'].includes(coerceString(toolChoice ?? 'auto'));
  return adapter.compressHistory(history, {
    context: getRunContext(config),
    format: messagesFormat,
    getEnvelope: () => ({
      toolNames: coerceObjectArray(tools).map(getToolName),
      allowedTools: isToolChoiceUnrestricted ? undefined : [],
    }),
    canExecuteRetrieve: coerceObjectArray(tools).some((tool) => retrieveToolInstances.has(tool)),
    signal: config.signal as AbortSignal | undefined,
  });
}

function createAgentMiddleware(options: Options, userTools: JsonObject[]) {
  const adapter = createAdapter('langchain', options, ['langchain', '@langchain/core', '@langchain/langgraph']);
  return {
    name: MIDDLEWARE_NAME,
    // Cast so that the retrieve tool does not change the agent's inferred types.
    tools: createRetrieveTools(adapter, userTools) as [],
    async wrapModelCall<Request extends { messages: unknown }, Reply>(
      request: Request,
      handler: (request: Request) => Reply,
    ): Promise<Awaited<Reply>> {
      const { tools, runtime, toolChoice } = coerceObject(request);
      return await handler({
        ...request,
        messages: await compressMessages(adapter, request.messages, tools, coerceObject(runtime), toolChoice),
      });
    },
  };
}

/** `modelCallLimitMiddleware` counts a call in its `afterModel` hook, which is skipped for an exempt step. */
function exemptRetrieveCalls(middleware: JsonObject): JsonObject {
  const nativeMiddleware = unwrapTarget(middleware);
  const { name, afterModel } = nativeMiddleware;
  if (name !== 'ModelCallLimitMiddleware' || typeof afterModel !== 'function') return middleware;
  return createOverrideProxy(nativeMiddleware, {
    afterModel(state: JsonObject, ...rest: unknown[]) {
      const messages = coerceObjectArray(state.messages);
      const toolNamesByStep = messages
        .slice(messages.findLastIndex(({ type }) => type === 'human') + 1)
        .map(({ tool_calls }) => coerceObjectArray(tool_calls).map((call) => call.name));
      const isExempt = countExemptSteps(toolNamesByStep) > countExemptSteps(toolNamesByStep.slice(0, -1));
      return isExempt ? undefined : afterModel(state, ...rest);
    },
  });
}

/** Binds `tools` to a chat model, also inside `withFallbacks`, `withRetry` and `withConfig`, which lack `bindTools`. */
function bindTools(model: JsonObject, tools: unknown[]): object {
  if (typeof model.bindTools === 'function') return model.bindTools(tools);
  const { runnable, fallbacks, bound } = model;
  if (!runnable && !bound) {
    throw new MiddlewareError(
      'invalid_option',
      'parts.model must be a chat model with bindTools, or one wrapped by withFallbacks, withRetry or withConfig',
    );
  }
  const bindInner = (inner: unknown) => bindTools(coerceObject(inner), tools);
  const boundFields = bound
    ? { bound: bindInner(bound) }
    : { runnable: bindInner(runnable), fallbacks: coerceObjectArray(fallbacks).map(bindInner) };
  return Object.assign(Object.create(Object.getPrototypeOf(model)), model, boundFields);
}

/**
 * Creates middleware for `createAgent` that includes `caveman_retrieve`. It must be last in the middleware list.
 *
 * @param options - The runtime, the conversation's scope and the tools to protect.
 * @returns The agent middleware.
 * @throws {MiddlewareError} `invalid_option` if `options.runtime` is missing. Later calls throw a `MiddlewareError`
 *   only if the runtime is `strict`.
 */
export const createCavemanMiddleware = (options: Options) => createAgentMiddleware(options, []);

/**
 * Adds compression and `caveman_retrieve` to a LangChain agent.
 *
 * @param params - The parameters of `createAgent`. It is not mutated.
 * @param options - The runtime, the conversation's scope and the tools to protect.
 * @returns A copy of `params` with the Caveman middleware last.
 * @throws {MiddlewareError} `invalid_option` if `options.runtime` is missing. Later calls throw a `MiddlewareError`
 *   only if the runtime is `strict`.
 */
export function withCavemanAgent<Params extends { model: unknown }>(params: Params, options: Options): Params {
  const otherMiddleware = coerceObjectArray(coerceObject(params).middleware).filter(
    ({ name }) => name !== MIDDLEWARE_NAME,
  );
  const userTools = [coerceObject(params), ...otherMiddleware].flatMap(({ tools }) => getUserTools(tools));
  const middleware = createAgentMiddleware(options, userTools);
  const hasRetrieveTool = middleware.tools.length > 0;
  return {
    ...params,
    middleware: [...(hasRetrieveTool ? otherMiddleware.map(exemptRetrieveCalls) : otherMiddleware), middleware],
  };
}

/**
 * Adds compression and `caveman_retrieve` to a custom LangGraph.
 *
 * @param parts - A chat model with no tools bound, optionally with fallbacks or retries, and the graph's tools. It is
 *   not mutated.
 * @param options - The runtime, the conversation's scope and the tools to protect.
 * @returns `model`, to call with the state's messages, and `tools` for the `ToolNode`, whose last entry is
 *   `caveman_retrieve`.
 * @throws {MiddlewareError} `invalid_option` if `options.runtime` is missing. Later calls throw a `MiddlewareError`
 *   only if the runtime is `strict`.
 */
export function withCavemanGraph<Model extends { invoke: unknown; stream: unknown }, Tool = never>(
  parts: { model: Model; tools?: readonly Tool[] },
  options: Options,
): { model: Pick<Model, 'invoke' | 'stream'>; tools: Tool[] } {
  const adapter = createAdapter('langchain', options, ['@langchain/core', '@langchain/langgraph']);
  const userTools = getUserTools(parts.tools);
  const tools = userTools.length > 0 ? [...userTools, ...createRetrieveTools(adapter, userTools)] : [];
  const boundModel = tools.length > 0 ? bindTools(parts.model, tools) : parts.model;
  const compressionRunnable = RunnableLambda.from((input: unknown, config: JsonObject) =>
    compressMessages(adapter, input, tools, config, config.tool_choice),
  );
  return { model: compressionRunnable.pipe(boundModel) as Model, tools: tools as Tool[] };
}

/**
 * Creates a compressor that returns copies of documents with `pageContent` compressed for a query. Set
 * `handlesRetrieve` only if the model that reads them has `caveman_retrieve` under the same scope. A document whose
 * metadata has `caveman_protected` is not modified.
 *
 * @param options - The runtime, the conversation's scope and the tools to protect.
 * @returns The document compressor.
 * @throws {MiddlewareError} `invalid_option` if `options.runtime` is missing. Later calls throw a `MiddlewareError`
 *   only if the runtime is `strict`.
 */
export function createCavemanDocumentCompressor(options: AdapterOptions & CustomLoopOptions) {
  const adapter = createAdapter('langchain-documents', options, ['@langchain/core']);
  const format: HistoryFormat = {
    readItem({ query, pageContent, metadata }) {
      // The query is represented as a tool call, because call arguments drive selection.
      if (pageContent === undefined)
        return [
          { kind: 'call', id: 'search', name: 'search', input: { query } },
          { kind: 'answer', id: 'search' },
        ];
      return coerceObject(metadata).caveman_protected
        ? []
        : [{ kind: 'result', text: coerceString(pageContent), path: ['pageContent'] }];
    },
  };
  return {
    async compressDocuments<Document extends { pageContent: string }>(
      documents: readonly Document[],
      query: string,
    ): Promise<Document[]> {
      const canExecuteRetrieve = options.handlesRetrieve ?? false;
      // The application may drop or reorder documents, so none may back-reference another.
      const getEnvelope = () => ({ toolNames: canExecuteRetrieve ? [RETRIEVE_TOOL_NAME] : [], forgetful: true });
      const compressedItems = await adapter.compressHistory([{ query }, ...documents], {
        context: undefined,
        format,
        getEnvelope,
        canExecuteRetrieve,
        areDocuments: true,
      });
      return compressedItems.slice(1) as Document[];
    },
  };
}
