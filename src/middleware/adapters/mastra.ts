import { RETRIEVE_TOOL_NAME } from '../../policy/marker.ts';
import { coerceObject } from '../../provider-api/api-format.ts';
import type { JsonObject } from '../../util/is-record.ts';
import { type AdapterOptions, createAdapter, executeRetrieveOrThrow } from './shared/create-adapter.ts';
import {
  createModelPromptFormat,
  createStandardSchema,
  getAllowedTools,
  isProviderTool,
  readProviderState,
} from './shared/model-prompt.ts';
import { unwrapTarget } from './shared/override-proxy.ts';
import { MAX_RETRIEVE_STEPS, type StopCondition, wrapStopConditions } from './shared/step-limit.ts';

const PROCESSOR_ID = 'caveman';
/** Mastra's limit for a run with neither `maxSteps` nor `stopWhen`. */
const DEFAULT_MAX_STEPS = 5;
/** The methods of `Agent` that start a run. Others, such as `approveToolCall`, call these. */
const RUN_METHODS = ['generate', 'stream', 'resumeGenerate', 'resumeStream'];

type AgentMethod = (input: unknown, options?: JsonObject) => unknown;

export interface MastraContext {
  requestContext?: { get(key: string): unknown };
}

interface StepArguments extends MastraContext {
  state: Record<string, unknown>;
}

/** The tools of one step, saved by `processInputStep` for `processLLMRequest`. */
interface OfferedTools {
  tools: Record<string, unknown>;
  toolNames: string[];
  toolChoice: unknown;
  providerState: ReturnType<typeof readProviderState>;
  canExecuteRetrieve: boolean;
}

/**
 * Creates an input processor that compresses tool results in the prompt and adds `caveman_retrieve`. It must be the
 * last input processor.
 *
 * @param options - The runtime, the conversation's scope and the tools to protect.
 * @returns The processor, for `inputProcessors`.
 * @throws {MiddlewareError} `invalid_option` if `options.runtime` is missing. Later calls throw a `MiddlewareError`
 *   only if the runtime is `strict`.
 */
export function createCavemanProcessor(options: AdapterOptions<MastraContext>) {
  const adapter = createAdapter('mastra', options, ['@mastra/core']);

  function createMastraRetrieveTool(context: MastraContext) {
    const retrieveTool = adapter.createRetrieveTool(context);
    return {
      id: retrieveTool.name,
      description: retrieveTool.description,
      inputSchema: createStandardSchema(retrieveTool.parameters),
      execute: (input: unknown) => executeRetrieveOrThrow(retrieveTool, input),
    };
  }

  return {
    id: PROCESSOR_ID,

    processInputStep(
      step: StepArguments & { tools?: Record<string, unknown>; activeTools?: string[]; toolChoice?: unknown },
    ) {
      const { tools = {}, toolChoice, requestContext, state } = step;
      const activeToolNames = step.activeTools ?? Object.keys(tools);
      const ownsRetrieveName =
        (state.offered as OfferedTools | undefined)?.canExecuteRetrieve || !(RETRIEVE_TOOL_NAME in tools);
      const canExecuteRetrieve = adapter.shouldRegisterTool && ownsRetrieveName && activeToolNames.length > 0;
      const toolNames = canExecuteRetrieve ? [...new Set([...activeToolNames, RETRIEVE_TOOL_NAME])] : activeToolNames;
      const { model, providerOptions } = coerceObject(step);
      const providerState = readProviderState(model, providerOptions);
      state.offered = { tools, toolNames, toolChoice, providerState, canExecuteRetrieve } satisfies OfferedTools;
      if (!canExecuteRetrieve) return undefined;
      return {
        tools: { ...tools, [RETRIEVE_TOOL_NAME]: createMastraRetrieveTool({ requestContext }) } as Record<
          string,
          unknown
        >,
        ...(step.activeTools && { activeTools: toolNames }),
      };
    },

    async processLLMRequest<Prompt>(
      step: StepArguments & { prompt: Prompt; abortSignal?: AbortSignal },
    ): Promise<{ prompt: Prompt }> {
      const {
        tools,
        toolNames = [],
        toolChoice,
        providerState,
        canExecuteRetrieve = false,
      } = coerceObject(step.state.offered) as Partial<OfferedTools>;
      const prompt = await adapter.compressHistory(step.prompt, {
        context: { requestContext: step.requestContext },
        format: createModelPromptFormat(toolNames.filter((name) => isProviderTool(tools?.[name]))),
        getEnvelope: () => ({ toolNames, allowedTools: getAllowedTools(toolChoice), ...providerState }),
        canExecuteRetrieve,
        signal: step.abortSignal,
      });
      return { prompt };
    },
  };
}

/**
 * Adds compression and `caveman_retrieve` to a Mastra agent.
 *
 * @param config - The `Agent` config. It is not mutated.
 * @param options - The runtime, the conversation's scope and the tools to protect.
 * @returns A copy of `config` with the Caveman processor last in `inputProcessors`.
 * @throws {MiddlewareError} `invalid_option` if `options.runtime` is missing. Later calls throw a `MiddlewareError`
 *   only if the runtime is `strict`.
 */
export function withCavemanAgent<Config extends { model: unknown }>(
  config: Config,
  options: AdapterOptions<MastraContext>,
): Config {
  const processor = createCavemanProcessor(options);
  const { inputProcessors = [] } = coerceObject(config);
  const appendProcessor = (userProcessors: unknown) => [
    ...[userProcessors].flat().filter((other) => coerceObject(other).id !== PROCESSOR_ID),
    processor,
  ];
  return {
    ...config,
    inputProcessors:
      typeof inputProcessors === 'function'
        ? async (context: unknown) => appendProcessor(await inputProcessors(context))
        : appendProcessor(inputProcessors),
  };
}

/** Mastra does not count a step that a processor retried. */
const createMastraStepCondition =
  (stepCount: number): StopCondition =>
  ({ steps }) =>
    steps.filter(({ finishReason }) => finishReason !== 'retry').length >= stepCount;

/** Returns the options that replace the step limit in `options` with one that exempts retrieves. */
function createStepLimitOptions({ maxSteps, stopWhen }: JsonObject): JsonObject {
  // Some methods call another with the options that they received.
  if (unwrapTarget(stopWhen) !== stopWhen) return {};
  if (!maxSteps || typeof maxSteps !== 'number')
    return { stopWhen: wrapStopConditions(stopWhen ?? createMastraStepCondition(DEFAULT_MAX_STEPS)) };
  const conditions = [createMastraStepCondition(maxSteps), stopWhen ?? []].flat();
  return { maxSteps: maxSteps + MAX_RETRIEVE_STEPS, stopWhen: wrapStopConditions(conditions) };
}

/**
 * Exempts retrieves from Mastra's step limits. Mastra passes a run's limit to no processor, so the agent needs this
 * subclass.
 *
 * @param AgentClass - Mastra's `Agent`, or a subclass of it. It is not mutated.
 * @returns A subclass in which `maxSteps` and `stopWhen`, of a call or of `defaultOptions`, and Mastra's default limit
 *   do not count the steps in which the model only retrieves.
 */
export function withCavemanSteps<Class extends new (...args: never[]) => { getDefaultOptions: unknown }>(
  AgentClass: Class,
): Class {
  const BaseAgent = AgentClass as unknown as new () => Record<string, AgentMethod>;
  class CavemanAgent extends BaseAgent {}
  for (const name of RUN_METHODS) {
    CavemanAgent.prototype[name] = async function (this: CavemanAgent, input, options) {
      const defaultOptions = await this.getDefaultOptions?.({ requestContext: options?.requestContext });
      const { maxSteps = coerceObject(defaultOptions).maxSteps, stopWhen = coerceObject(defaultOptions).stopWhen } =
        options ?? {};
      const limitOptions = createStepLimitOptions({ maxSteps, stopWhen });
      return BaseAgent.prototype[name].call(this, input, { ...options, ...limitOptions });
    };
  }
  return CavemanAgent as unknown as Class;
}
