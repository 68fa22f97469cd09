import * as strands from '@strands-agents/sdk';
import { RETRIEVE_TOOL_NAME } from '../../policy/marker.ts';
import {
  coerceObject,
  coerceObjectArray,
  coerceString,
  createAssistantEntry,
  createUserEntries,
  getIndexedObjects,
  type ItemPart,
} from '../../provider-api/api-format.ts';
import type { JsonObject } from '../../util/is-record.ts';
import {
  type AdapterOptions,
  createAdapter,
  executeRetrieveOrThrow,
  type HistoryFormat,
} from './shared/create-adapter.ts';
import { replaceAtPath } from './shared/replace-at-path.ts';
import { countExemptSteps } from './shared/step-limit.ts';

const PLUGIN_NAME = 'caveman';

export interface StrandsContext {
  agent: { readonly id: string; readonly sessionId?: string };
}

interface Agent {
  toolRegistry: { get(name: string): unknown; add(tool: unknown): void };
  addMiddleware(phase: unknown, handler: (context: JsonObject) => Promise<JsonObject>): unknown;
  cancelSignal?: AbortSignal;
  messages: JsonObject[];
  metrics?: { latestAgentInvocation?: { cycles: unknown[] } };
  _checkLimits?(options?: { limits?: { turns?: number } }): unknown;
}

function parseToolResult(block: JsonObject, index: number): ItemPart[] {
  const texts = getIndexedObjects(block.content).flatMap(([blockIndex, { type, text, json }]): ItemPart[] => {
    if (type !== 'textBlock' && type !== 'jsonBlock') return [];
    const content = type === 'textBlock' ? coerceString(text) : (JSON.stringify(json) ?? '');
    return [
      {
        kind: 'result',
        text: content,
        isError: block.status === 'error',
        path: ['content', index, 'content', blockIndex],
      },
    ];
  });
  return [{ kind: 'answer', id: coerceString(block.toolUseId) }, ...texts];
}

const messagesFormat: HistoryFormat = {
  readItem: ({ role, content }) =>
    getIndexedObjects(content).flatMap(([index, block]): ItemPart[] => {
      const { type, toolUseId, name, input } = block;
      if (type === 'toolUseBlock')
        return [{ kind: 'call', id: coerceString(toolUseId), name: coerceString(name), input }];
      if (type === 'toolResultBlock') return parseToolResult(block, index);
      const textContent = type === 'textBlock' ? coerceString(block.text) : '';
      return role === 'assistant' ? [createAssistantEntry(textContent)] : createUserEntries(textContent);
    }),
  writeItem: (message, path, text) => replaceAtPath(message, path, new strands.TextBlock(text)),
};

/** The SDK has no hook for `limits.turns`, so the method that checks it before each turn is overridden. */
function exemptRetrieveTurns(agent: Agent): void {
  const checkLimits = agent._checkLimits?.bind(agent);
  if (!checkLimits) return;
  agent._checkLimits = (options) => {
    const turnCount = agent.metrics?.latestAgentInvocation?.cycles.length;
    if (!turnCount || options?.limits?.turns === undefined) return checkLimits(options);
    const toolNamesByTurn = agent.messages
      .filter(({ role }) => role === 'assistant')
      .slice(-turnCount)
      .map(({ content }) =>
        coerceObjectArray(content).flatMap(({ type, name }) => (type === 'toolUseBlock' ? [name] : [])),
      );
    return checkLimits({
      ...options,
      limits: { ...options.limits, turns: options.limits.turns + countExemptSteps(toolNamesByTurn) },
    });
  };
}

/**
 * Creates a plugin that compresses tool results before each model call and adds `caveman_retrieve`.
 *
 * @param options - The runtime, the conversation's scope and the tools to protect.
 * @returns The plugin, for `plugins`.
 * @throws {MiddlewareError} `invalid_option` if `options.runtime` is missing. Later calls throw a `MiddlewareError`
 *   only if the runtime is `strict`.
 */
export function createCavemanPlugin(options: AdapterOptions<StrandsContext>): {
  readonly name: string;
  initAgent(agent: object): void;
} {
  const adapter = createAdapter('strands', options, ['@strands-agents/sdk']);
  return {
    name: PLUGIN_NAME,
    initAgent(nativeAgent) {
      const agent = nativeAgent as Agent & StrandsContext['agent'];
      const retrieveTool = adapter.createRetrieveTool({ agent });
      const { name, description, parameters: inputSchema } = retrieveTool;
      const callback = (input: unknown) => executeRetrieveOrThrow(retrieveTool, input);
      const shouldRegisterTool = adapter.shouldRegisterTool && !agent.toolRegistry.get(name);
      const tool = shouldRegisterTool && new strands.FunctionTool({ name, description, inputSchema, callback });
      if (tool) {
        agent.toolRegistry.add(tool);
        exemptRetrieveTurns(agent);
      }
      // In SDK versions without `InvokeModelStage`, requests pass through unmodified.
      if (!strands.InvokeModelStage) return;

      agent.addMiddleware(strands.InvokeModelStage.Input, async (context) => ({
        ...context,
        messages: await adapter.compressHistory(context.messages, {
          context: { agent },
          format: messagesFormat,
          getEnvelope: () => ({
            toolNames: coerceObjectArray(context.toolSpecs).map((spec) => coerceString(spec.name)),
            allowedTools: coerceObject(context.toolChoice).tool ? [] : undefined,
            previousResponseId: coerceObject(context.model).stateful ? 'stateful' : undefined,
          }),
          canExecuteRetrieve: agent.toolRegistry.get(RETRIEVE_TOOL_NAME) === tool,
          signal: agent.cancelSignal,
        }),
      }));
    },
  };
}

/**
 * Adds compression and `caveman_retrieve` to a Strands agent.
 *
 * @param config - The `Agent` config. It is not mutated.
 * @param options - The runtime, the conversation's scope and the tools to protect.
 * @returns A copy of `config` with the Caveman plugin last in `plugins`.
 * @throws {MiddlewareError} `invalid_option` if `options.runtime` is missing. Later calls throw a `MiddlewareError`
 *   only if the runtime is `strict`.
 */
export function withCavemanAgent<Config extends object>(
  config: Config,
  options: AdapterOptions<StrandsContext>,
): Config {
  const otherPlugins = coerceObjectArray(coerceObject(config).plugins).filter(({ name }) => name !== PLUGIN_NAME);
  return { ...config, plugins: [...otherPlugins, createCavemanPlugin(options)] };
}
