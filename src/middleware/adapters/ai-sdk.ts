import type { ToolSet } from 'ai';
import { RETRIEVE_TOOL_NAME } from '../../policy/marker.ts';
import { coerceObject, coerceObjectArray, coerceString } from '../../provider-api/api-format.ts';
import { isRecord, type JsonObject } from '../../util/is-record.ts';
import { RETRIEVE_DEFINITION } from '../client/retrieve-tool.ts';
import type { CheckedOptions } from './shared/ai-sdk-options.ts';
import {
  type Adapter,
  type AdapterOptions,
  type CustomLoopOptions,
  createAdapter,
  executeRetrieveOrThrow,
} from './shared/create-adapter.ts';
import {
  createModelPromptFormat,
  createStandardSchema,
  getAllowedTools,
  isProviderTool,
  readProviderState,
} from './shared/model-prompt.ts';
import { createOverrideProxy, registerWrapper, unwrapTarget } from './shared/override-proxy.ts';
import { createStepCountCondition, wrapStopConditions } from './shared/step-limit.ts';

type Hook = (input: JsonObject) => Promise<JsonObject | undefined>;

interface Model {
  doGenerate(params: JsonObject): unknown;
  doStream(params: JsonObject): unknown;
}

/** What a `scope` function receives in each step. */
export interface AiSdkContext {
  /** The `runtimeContext` of the call. */
  runtimeContext?: Record<string, unknown>;
  /** The `options` passed to a `ToolLoopAgent`'s `generate` or `stream`. */
  options?: Record<string, unknown>;
}

/** The default `stopWhen` of `generateText` and `streamText`, and that of `ToolLoopAgent`. */
const [DEFAULT_STOP_CONDITION, DEFAULT_AGENT_STOP_CONDITION] = [
  createStepCountCondition(1),
  createStepCountCondition(20),
];

const retrieveToolInstances = new WeakSet<object>();

async function compressParams<Params, Context>(
  adapter: Adapter<Context>,
  params: Params,
  { model, ...request }: { model: unknown; context: Context; canExecuteRetrieve: boolean },
): Promise<Params> {
  const { prompt, tools, toolChoice, abortSignal, providerOptions } = coerceObject(params);
  const getToolNames = (toolList: JsonObject[]) => toolList.map((tool) => coerceString(tool.name));
  const compressedPrompt = await adapter.compressHistory(prompt, {
    ...request,
    format: createModelPromptFormat(getToolNames(coerceObjectArray(tools).filter(isProviderTool))),
    getEnvelope: () => ({
      toolNames: getToolNames(coerceObjectArray(tools)),
      allowedTools: getAllowedTools(toolChoice),
      ...readProviderState(model, providerOptions),
    }),
    signal: abortSignal as AbortSignal | undefined,
  });
  return compressedPrompt === prompt ? params : { ...params, prompt: compressedPrompt };
}

/**
 * Creates middleware for `wrapLanguageModel`. A model cannot execute tools, so results get only lossless replacements
 * unless `options.handlesRetrieve` is true.
 *
 * @param options - The runtime, the conversation's scope and the tools to protect.
 * @returns The language model middleware.
 * @throws {MiddlewareError} `invalid_option` if `options.runtime` is missing. Later calls throw a `MiddlewareError`
 *   only if the runtime is `strict`.
 */
export function createCavemanMiddleware(options: AdapterOptions & CustomLoopOptions) {
  const adapter = createAdapter('ai-sdk', options, ['ai']);
  return {
    specificationVersion: 'v4' as const,
    transformParams: <Params>({ params, model }: { params: Params; model?: unknown }): Promise<Params> =>
      compressParams(adapter, params, {
        model,
        context: undefined,
        canExecuteRetrieve: options.handlesRetrieve ?? false,
      }),
  };
}

async function resolveModelById(id: string): Promise<Model> {
  const { AI_SDK_DEFAULT_PROVIDER: defaultProvider } = globalThis as {
    AI_SDK_DEFAULT_PROVIDER?: { languageModel(id: string): Model };
  };
  return (defaultProvider ?? (await import('ai')).gateway).languageModel(id) as Model;
}

/** `callOptions` are the `options` of one `ToolLoopAgent` call. Wrapping the result again replaces its wrappers. */
function wrapSettings(
  adapter: Adapter<AiSdkContext>,
  settings: JsonObject,
  hasUserStopWhen: boolean,
  callOptions?: unknown,
): JsonObject {
  const { model, tools, stopWhen = DEFAULT_STOP_CONDITION, activeTools, prepareStep } = settings;
  const userTools = Object.entries(coerceObject(tools)).filter(
    ([, tool]) => !retrieveToolInstances.has(tool as object),
  );
  const hasToolLoop = userTools.length > 0 || hasUserStopWhen;
  const shouldRegisterTool =
    adapter.shouldRegisterTool && hasToolLoop && !userTools.some(([name]) => name === RETRIEVE_TOOL_NAME);
  const getContext = ({ runtimeContext }: JsonObject) => ({ runtimeContext, options: callOptions }) as AiSdkContext;

  function wrapModel(inputModel: Model, context: AiSdkContext): Model {
    const nativeModel = unwrapTarget(inputModel);
    const request = { model: nativeModel, context, canExecuteRetrieve: shouldRegisterTool };
    return createOverrideProxy(nativeModel, {
      doGenerate: async (params: JsonObject) => nativeModel.doGenerate(await compressParams(adapter, params, request)),
      doStream: async (params: JsonObject) => nativeModel.doStream(await compressParams(adapter, params, request)),
    });
  }

  /** Keeps the retrieve tool active while any other tool is, because the history may contain markers. */
  const includeRetrieveInActiveTools = (names: unknown) =>
    shouldRegisterTool &&
    Array.isArray(names) &&
    names.length > 0 && { activeTools: [...new Set([...names, RETRIEVE_TOOL_NAME])] };

  const runUserPrepareStep = (unwrapTarget(prepareStep) ?? (() => {})) as Hook;
  async function prepareWrappedStep(step: JsonObject) {
    const prepared = await runUserPrepareStep(step);
    const selectedModel = prepared?.model ?? step.model;
    const nativeModel =
      typeof selectedModel === 'string' ? await resolveModelById(selectedModel) : (selectedModel as Model);
    const context = getContext({ runtimeContext: prepared?.runtimeContext ?? step.runtimeContext });
    // A tool receives only its own entry of `toolsContext`. Telemetry may serialize that entry, so it is a function.
    const toolsContext = {
      ...coerceObject(prepared?.toolsContext ?? step.toolsContext),
      [RETRIEVE_TOOL_NAME]: () => context,
    };
    return {
      ...prepared,
      ...includeRetrieveInActiveTools(prepared?.activeTools),
      ...(shouldRegisterTool && adapter.hasScopeFunction && { toolsContext }),
      model: wrapModel(nativeModel, context),
    };
  }

  const tool = {
    description: RETRIEVE_DEFINITION.description,
    inputSchema: createStandardSchema(RETRIEVE_DEFINITION.parameters),
    execute: (input: unknown, { context }: { context?: () => AiSdkContext } = {}) =>
      executeRetrieveOrThrow(adapter.createRetrieveTool(context?.() ?? getContext(settings)), input),
  };
  retrieveToolInstances.add(tool);
  return {
    ...settings,
    // The model is wrapped here too, because the application may replace `prepareStep` in the returned object.
    ...(isRecord(model) && { model: wrapModel(model as unknown as Model, getContext(settings)) }),
    prepareStep: registerWrapper(prepareWrappedStep, runUserPrepareStep),
    ...(shouldRegisterTool && {
      tools: { ...Object.fromEntries(userTools), [RETRIEVE_TOOL_NAME]: tool },
      stopWhen: wrapStopConditions(stopWhen as object),
    }),
    ...includeRetrieveInActiveTools(activeTools),
  };
}

/**
 * Compresses tool results in each step and adds `caveman_retrieve` to the tools.
 *
 * @param options - The options of `generateText`, `streamText` or a `ToolLoopAgent`. It is not mutated.
 * @param caveman - The runtime, the conversation's scope and the tools to protect.
 * @returns A copy of `options` with a wrapped model, the added tool, and a `stopWhen` that does not count retrieves.
 * @throws {MiddlewareError} `invalid_option` if `caveman.runtime` is missing. Later calls throw a `MiddlewareError`
 *   only if the runtime is `strict`.
 */
export function withCaveman<
  Options extends { model: unknown },
  Tools extends ToolSet = Record<never, never>,
  RuntimeContext extends Record<string, unknown> = Record<string, unknown>,
  CallOptions = never,
>(
  options: Options & CheckedOptions<Options, Tools, RuntimeContext, CallOptions>,
  caveman: AdapterOptions<AiSdkContext>,
): Options {
  const adapter = createAdapter('ai-sdk', caveman, ['ai']);
  const settings = coerceObject(options);
  const isDefaultStopWhen = ({ stopWhen }: JsonObject) => unwrapTarget(stopWhen) === DEFAULT_STOP_CONDITION;
  const hasUserStopWhen = settings.stopWhen !== undefined && !isDefaultStopWhen(settings);
  const runUserPrepareCall = (unwrapTarget(settings.prepareCall) ?? (() => {})) as Hook;
  /** Only a `ToolLoopAgent` calls it. */
  async function prepareWrappedCall(call: JsonObject) {
    const agentCall = isDefaultStopWhen(call) ? { ...call, stopWhen: DEFAULT_AGENT_STOP_CONDITION } : call;
    return wrapSettings(adapter, (await runUserPrepareCall(agentCall)) ?? agentCall, hasUserStopWhen, call.options);
  }
  const prepareCall = registerWrapper(prepareWrappedCall, runUserPrepareCall);
  return { ...wrapSettings(adapter, settings, hasUserStopWhen), prepareCall } as unknown as Options;
}
