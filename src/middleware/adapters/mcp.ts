import { RETRIEVE_TOOL_NAME } from '../../policy/marker.ts';
import {
  coerceObject,
  coerceObjectArray,
  coerceString,
  createAssistantEntry,
  createUserEntries,
  extractResultParts,
  type ItemPart,
} from '../../provider-api/api-format.ts';
import type { JsonObject } from '../../util/is-record.ts';
import { type AdapterOptions, createAdapter, type HistoryFormat } from './shared/create-adapter.ts';
import { createOverrideProxy, unwrapTarget } from './shared/override-proxy.ts';

/**
 * A text message, or one tool call with the result that `callTool` returned. Add an item for every model reply, even
 * one with empty `text`: it marks the preceding results as received by the model.
 */
export type HistoryItem =
  { role: 'user' | 'assistant'; text: string } | { id: string; name: string; arguments?: unknown; result: object };

export interface CavemanHost {
  /**
   * Compresses the tool results in `history`. Call it before each model call.
   *
   * @param history - The original history. Keep it; it is not mutated.
   * @param tools - The tools offered to the model. Text is omitted only if they include `caveman_retrieve`.
   * @param options - `signal` cancels the wait for the runtime.
   * @returns The history to send to the model.
   * @throws {MiddlewareError} Only if the runtime is `strict`.
   */
  viewHistory<Item extends HistoryItem>(
    history: readonly Item[],
    tools: readonly { name: string }[],
    options?: { signal?: AbortSignal },
  ): Promise<Item[]>;
}

interface Client {
  listTools(...args: unknown[]): Promise<JsonObject>;
  callTool(params: JsonObject, ...rest: unknown[]): Promise<unknown>;
}

/** All results after the last assistant item may belong to one turn, so each of them counts as new. */
function createHistoryFormat(history: readonly HistoryItem[]): HistoryFormat {
  const newItems = new Set<unknown>(
    history.slice(history.findLastIndex((item) => 'role' in item && item.role === 'assistant') + 1),
  );
  return {
    readItem(item) {
      if (item.role)
        return item.role === 'assistant'
          ? [createAssistantEntry(coerceString(item.text))]
          : createUserEntries(coerceString(item.text));
      const [id, { content, isError }] = [coerceString(item.id), coerceObject(item.result)];
      const texts = extractResultParts(content, ['result', 'content'], (block) => block.type === 'text', {
        isError: isError === true,
      });
      const call: ItemPart = { kind: 'call', id, name: coerceString(item.name), input: item.arguments };
      return [call, { kind: 'answer', id }, ...texts.map((text) => ({ ...text, isNew: newItems.has(item) }))];
    },
  };
}

/**
 * Lists and executes `caveman_retrieve` in addition to the server's tools, whose results are returned unmodified.
 *
 * @param nativeClient - The host's MCP client. It is not mutated.
 * @param options - The runtime, the conversation's scope and the tools to protect.
 * @returns A wrapper of the client that also implements `CavemanHost`.
 * @throws {MiddlewareError} `invalid_option` if `options.runtime` is missing. Later calls throw a `MiddlewareError`
 *   only if the runtime is `strict`.
 */
export function withCavemanMCP<Native extends { listTools: unknown; callTool: unknown }>(
  nativeClient: Native,
  options: AdapterOptions,
): Native & CavemanHost {
  const client = unwrapTarget(nativeClient) as unknown as Client;
  const adapter = createAdapter('mcp', options, ['@modelcontextprotocol/sdk']);
  const { name, description, parameters: inputSchema, execute } = adapter.createRetrieveTool();
  let ownsRetrieveName = adapter.shouldRegisterTool;

  const overrides: Client & CavemanHost = {
    async listTools(...args) {
      const page = await client.listTools(...args);
      const tools = coerceObjectArray(page.tools);
      if (tools.some((tool) => tool.name === RETRIEVE_TOOL_NAME)) ownsRetrieveName = false;
      const annotations = { readOnlyHint: true, openWorldHint: false };
      return ownsRetrieveName && !page.nextCursor
        ? { ...page, tools: [...tools, { name, description, inputSchema, annotations }] }
        : page;
    },
    async callTool(params, ...rest) {
      if (!ownsRetrieveName || params.name !== RETRIEVE_TOOL_NAME) return client.callTool(params, ...rest);
      const { text, isError } = await execute(params.arguments);
      return { content: [{ type: 'text', text }], isError };
    },
    viewHistory: (history, tools, { signal } = {}) =>
      adapter.compressHistory([...history], {
        context: undefined,
        format: createHistoryFormat(history),
        getEnvelope: () => ({ toolNames: tools.map((tool) => tool.name) }),
        canExecuteRetrieve: ownsRetrieveName,
        signal,
      }),
  };
  return createOverrideProxy(client, { ...overrides }) as unknown as Native & CavemanHost;
}
