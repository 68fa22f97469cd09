import { tool as createFunctionTool, RunContext } from '@openai/agents';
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
  type RequestEnvelope,
  tryParseJson,
} from '../../provider-api/api-format.ts';
import { isRecord, type JsonObject } from '../../util/is-record.ts';
import { MiddlewareError } from '../client/middleware-error.ts';
import { RETRIEVE_DEFINITION } from '../client/retrieve-tool.ts';
import { type Adapter, type AdapterOptions, createAdapter, type HistoryFormat } from './shared/create-adapter.ts';
import { createOverrideProxy, unwrapTarget } from './shared/override-proxy.ts';
import { createGrowingLimit } from './shared/step-limit.ts';

const DEFAULT_MAX_TURNS = 10;

export interface OpenAIAgentsContext {
  /** The `context` option of `run`. */
  context?: unknown;
}

interface Model {
  getResponse(request: JsonObject): Promise<JsonObject>;
  getStreamedResponse(request: JsonObject): AsyncIterable<JsonObject>;
}

interface Handoff {
  agent: Agent;
  onInvokeHandoff(...parameters: unknown[]): Promise<Agent>;
}

interface Agent {
  model: unknown;
  handoffs: (Agent | Handoff)[];
  getAllTools(...parameters: unknown[]): Promise<JsonObject[]>;
  getEnabledHandoffs(...parameters: unknown[]): Promise<Handoff[]>;
}

interface Runner {
  config: { model?: unknown; modelProvider: { getModel(name?: string): Model | Promise<Model> } };
  run(agent: Agent, input: unknown, options: JsonObject): Promise<unknown>;
}

function parseToolOutput({ output, status }: JsonObject): ItemPart[] {
  const flags = { isError: status === 'incomplete' };
  if (coerceObject(output).type === 'text')
    return extractResultParts(coerceObject(output).text, ['output', 'text'], () => false, flags);
  return extractResultParts(output, ['output'], ({ type }) => type === 'input_text', flags);
}

const itemsFormat: HistoryFormat = {
  readItem(item) {
    const { type, role, content, callId, name } = item;
    if (type === 'function_call')
      return [
        { kind: 'call', id: coerceString(callId), name: coerceString(name), input: tryParseJson(item.arguments) },
      ];
    if (type === 'function_call_result')
      return [{ kind: 'answer', id: coerceString(callId) }, ...parseToolOutput(item)];
    if (type === 'compaction') return [{ kind: 'horizon' }];
    if (role === 'user') return createUserEntries(getTextContent(content));
    const isModelOutput = role === 'assistant' || type === 'reasoning' || coerceString(type).endsWith('_call');
    return isModelOutput ? [createAssistantEntry(role ? getTextContent(content) : '')] : [];
  },
};

function readEnvelope(model: Model, request: JsonObject): RequestEnvelope {
  const {
    toolChoice = 'auto',
    store,
    truncation,
    contextManagement,
    providerData,
  } = coerceObject(request.modelSettings);
  // Class names do not survive minification, and only the Responses model has this method.
  const usesResponsesApi = '_buildResponsesCreateRequest' in model;
  return {
    toolNames: coerceObjectArray(request.tools).map(({ name }) => coerceString(name)),
    allowedTools: toolChoice === 'auto' || toolChoice === 'required' ? undefined : [],
    forgetful: truncation === 'auto' || Boolean(contextManagement),
    previousResponseId: coerceString(request.previousResponseId ?? request.conversationId) || undefined,
    isStoredByProvider: usesResponsesApi && (coerceObject(providerData).store ?? store) !== false,
  };
}

/** The wrappers for the agents and models of one run, which last across its interruptions. */
interface RunWrappers {
  context: OpenAIAgentsContext;
  toolNamesByStep: unknown[][];
  /** The `RunState` that has been resumed with these wrappers. */
  resumedState?: JsonObject;
  wrapModel<Value>(model: Value): Value;
  wrapAgent(agent: Agent): Agent;
}

const runWrappersByAgent = new WeakMap<Agent, RunWrappers>();

function createRunWrappers(adapter: Adapter<OpenAIAgentsContext>): RunWrappers {
  const runWrappers: RunWrappers = { context: {}, toolNamesByStep: [], wrapModel, wrapAgent };
  const retrieveTool = createFunctionTool({
    ...structuredClone(RETRIEVE_DEFINITION),
    strict: false,
    execute: async (input: unknown, runContext?: OpenAIAgentsContext) =>
      (await adapter.createRetrieveTool({ context: runContext?.context }).execute(input)).text,
  });
  const agentWrappers = new Map<Agent, Agent>();

  function wrapModel<Value>(value: Value): Value {
    if (!isRecord(value)) return value;
    const model = unwrapTarget(value) as unknown as Model;
    const compressRequest = async (request: JsonObject) => ({
      ...request,
      input: await adapter.compressHistory(request.input, {
        context: runWrappers.context,
        format: itemsFormat,
        getEnvelope: () => readEnvelope(model, request),
        canExecuteRetrieve: coerceObjectArray(request.tools).some(
          ({ name, description }) => name === RETRIEVE_TOOL_NAME && description === RETRIEVE_DEFINITION.description,
        ),
        signal: request.signal as AbortSignal | undefined,
      }),
    });
    function recordStep({ output }: JsonObject): void {
      const calls = coerceObjectArray(output).filter(({ type }) => coerceString(type).endsWith('_call'));
      runWrappers.toolNamesByStep.push(calls.map(({ name }) => name));
    }
    return createOverrideProxy(model, {
      async getResponse(request: JsonObject) {
        const response = await model.getResponse(await compressRequest(request));
        recordStep(response);
        return response;
      },
      async *getStreamedResponse(request: JsonObject) {
        for await (const event of model.getStreamedResponse(await compressRequest(request))) {
          if (event.type === 'response_done') recordStep(coerceObject(event.response));
          yield event;
        }
      },
    }) as Value;
  }

  const wrapHandoff = (handoff: Handoff) =>
    createOverrideProxy(handoff, {
      agent: wrapAgent(handoff.agent),
      onInvokeHandoff: async (...parameters: unknown[]) => wrapAgent(await handoff.onInvokeHandoff(...parameters)),
    });

  function wrapAgent(inputAgent: Agent): Agent {
    const agent = unwrapTarget(inputAgent);
    const wrapper =
      agentWrappers.get(agent) ??
      createOverrideProxy(agent, {
        model: wrapModel(agent.model),
        get handoffs() {
          return agent.handoffs.map((target) =>
            'onInvokeHandoff' in target ? wrapHandoff(target) : wrapAgent(target),
          );
        },
        async getAllTools(...parameters: unknown[]) {
          const tools = await agent.getAllTools(...parameters);
          const canAddTool = adapter.shouldRegisterTool && !tools.some(({ name }) => name === RETRIEVE_TOOL_NAME);
          return canAddTool ? [...tools, retrieveTool] : tools;
        },
        getEnabledHandoffs: async (...parameters: unknown[]) =>
          (await agent.getEnabledHandoffs(...parameters)).map(wrapHandoff),
      });
    agentWrappers.set(agent, wrapper);
    runWrappersByAgent.set(wrapper, runWrappers);
    return wrapper;
  }

  return runWrappers;
}

/** The SDK matches approvals to agents by object identity, so a resumed run must keep the wrappers in its state. */
function getResumedWrappers(state: JsonObject): RunWrappers {
  const runWrappers = runWrappersByAgent.get(state._currentAgent as Agent);
  if (runWrappers && (runWrappers.resumedState ?? state) === state)
    return Object.assign(runWrappers, { resumedState: state });
  throw new MiddlewareError(
    'invalid_option',
    'restore each saved run with its own wrapper: RunState.fromString(withCavemanAgent(agent, options), text)',
  );
}

/** A state with a growing limit fails its own schema when it is serialized, so it is made to return a number. */
function exposeNumericLimit(outcome: unknown): void {
  const { state } = coerceObject(outcome);
  if (!isRecord(state)) return;
  let limit = state._maxTurns;
  Object.defineProperty(state, '_maxTurns', {
    get: () => limit && Number(limit),
    set(value) {
      limit = value;
    },
  });
}

/**
 * Compresses tool results in each run of an OpenAI Agents SDK runner, and adds `caveman_retrieve` to its agents,
 * including those reached by a handoff.
 *
 * @param nativeRunner - A `Runner`. It is not mutated, and neither are the agents that it runs.
 * @param options - The runtime, the conversation's scope and the tools to protect.
 * @returns A wrapper with the same type as the runner.
 * @throws {MiddlewareError} `invalid_option` if `options.runtime` is missing, and from `run` for a state that was restored
 *   without `withCavemanAgent`. Otherwise, later calls throw a `MiddlewareError` only if the runtime is `strict`.
 */
export function withCavemanRunner<Native extends { config: object; run: unknown }>(
  nativeRunner: Native,
  options: AdapterOptions<OpenAIAgentsContext>,
): Native {
  const runner = unwrapTarget(nativeRunner) as unknown as Runner;
  const adapter = createAdapter('openai-agents', options, ['@openai/agents']);

  async function run(agent: Agent, input: unknown, runOptions: JsonObject = {}) {
    const resumedState = isRecord(input) ? input : undefined;
    const inputContext = runOptions.context ?? resumedState?._context;
    const context = inputContext instanceof RunContext ? inputContext.context : inputContext;
    const runWrappers = resumedState ? getResumedWrappers(resumedState) : createRunWrappers(adapter);
    const { wrapModel, wrapAgent, toolNamesByStep } = Object.assign(runWrappers, {
      context: { context },
      toolNamesByStep: [],
    });
    const { model, modelProvider } = runner.config;
    const wrappedConfig = {
      ...runner.config,
      model: wrapModel(model),
      modelProvider: { getModel: async (name?: string) => wrapModel(await modelProvider.getModel(name)) },
    };
    // `run` reads private fields, so it needs a real instance. The copied properties include the event emitter.
    const runnerCopy: Runner = Object.assign(Reflect.construct(runner.constructor, [wrappedConfig]), runner, {
      config: wrappedConfig,
    });
    const { maxTurns = resumedState ? resumedState._maxTurns : DEFAULT_MAX_TURNS } = runOptions;
    const shouldExtendLimit = adapter.shouldRegisterTool && maxTurns !== null;
    const pendingResult = runnerCopy.run(wrapAgent(agent), input, {
      ...runOptions,
      ...(shouldExtendLimit && { maxTurns: createGrowingLimit(Number(maxTurns), () => toolNamesByStep) }),
    });
    await pendingResult.then(exposeNumericLimit, exposeNumericLimit);
    return pendingResult;
  }
  return createOverrideProxy(runner, { run }) as unknown as Native;
}

/**
 * Wraps the agent that `RunState.fromString` takes, so that `withCavemanRunner` can resume the restored run. Call it
 * once for each state.
 *
 * @param agent - The run's first agent. It is not mutated.
 * @param options - The same options as for `withCavemanRunner`.
 * @returns A wrapper with the same type as the agent.
 * @throws {MiddlewareError} `invalid_option` if `options.runtime` is missing.
 */
export function withCavemanAgent<Native extends { handoffs: unknown }>(
  agent: Native,
  options: AdapterOptions<OpenAIAgentsContext>,
): Native {
  const adapter = createAdapter('openai-agents', options, ['@openai/agents']);
  return createRunWrappers(adapter).wrapAgent(agent as unknown as Agent) as unknown as Native;
}
