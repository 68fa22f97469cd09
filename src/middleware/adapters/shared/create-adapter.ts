// Logic shared by all adapters: check the framework version, parse the history, call the client, and write the
// replacements into a copy of the history.

import type { Entry, ToolCallEntry, ToolResultEntry } from '../../../policy/conversation.ts';
import { RETRIEVE_TOOL_NAME } from '../../../policy/marker.ts';
import type { ItemPart, RequestEnvelope, ToolChange } from '../../../provider-api/api-format.ts';
import { getRetrieveAvailability } from '../../../provider-api/get-retrieve-availability.ts';
import { pairCalls } from '../../../provider-api/pair-calls.ts';
import type { HistoryItem } from '../../../provider-api/read-item.ts';
import { isRecord, type JsonObject } from '../../../util/is-record.ts';
import type { MiddlewareRuntime } from '../../client/create-runtime.ts';
import { MiddlewareError } from '../../client/middleware-error.ts';
import type { ParsedRequest } from '../../client/model-call.ts';
import type { RetrieveTool } from '../../client/retrieve-tool.ts';
import type { Scope } from '../../client/scope.ts';
import { type PropertyPath, replaceAtPath } from './replace-at-path.ts';
import { checkVersion, type PackageName } from './supported-versions.ts';

export interface AdapterOptions<Context = void> {
  runtime: MiddlewareRuntime;
  /** The scope that identifies the conversation, or a function that returns it for each model call. */
  scope: Scope | ((context: Context) => Scope | undefined);
  /**
   * Tools whose results are never modified and never sent to the runtime: a list of tool names, or a predicate on each
   * tool call.
   */
  protect?: readonly string[] | ((call: { name: string; input: unknown }) => boolean);
}

export interface CustomLoopOptions {
  /**
   * Set to true if the application's own tool loop executes `runtime.retrieveTool(scope)` for every request that lists
   * that tool.
   */
  handlesRetrieve?: boolean;
}

/** Reads and writes the items of one framework's message history. */
export interface HistoryFormat {
  readItem(item: JsonObject): ItemPart[];
  /**
   * Returns a copy of `item` with `text` at `path`. Required only where that takes more than replacing one string with
   * another.
   */
  writeItem?(item: JsonObject, path: PropertyPath, text: string): JsonObject;
}

export interface AdapterRequest<Context> extends Pick<ParsedRequest, 'areDocuments'> {
  context: Context;
  format: HistoryFormat;
  getEnvelope(): RequestEnvelope;
  /** Whether a `caveman_retrieve` tool in the request is executed against this runtime. */
  canExecuteRetrieve: boolean;
  signal?: AbortSignal | null;
}

type ResultLocations = Map<ToolResultEntry, { index: number; path: PropertyPath }>;

function parseHistory(history: readonly unknown[], format: HistoryFormat, locations: ResultLocations) {
  const toolChanges: ToolChange[] = [];
  const items = history.map((item, index) => {
    const parts: HistoryItem['parts'] = [];
    for (const part of isRecord(item) ? format.readItem(item) : []) {
      if (part.kind === 'call') parts.push({ ...part, originalId: part.id });
      else if (part.kind === 'tools') toolChanges.push(part);
      else if (part.kind === 'result') {
        const result: ToolResultEntry = {
          kind: 'result',
          callId: '',
          text: part.text,
          isError: part.isError,
          isNew: part.isNew,
        };
        locations.set(result, { index, path: part.path });
        parts.push(result);
      } else if (part.kind !== 'unknown') parts.push(part);
    }
    return { parts } as HistoryItem;
  });
  return { items, toolChanges };
}

function markProtectedResults(entries: Entry[], protect: NonNullable<AdapterOptions['protect']>): void {
  const calls = new Map<string, ToolCallEntry>();
  for (const entry of entries) {
    if (entry.kind === 'call') calls.set(entry.id, entry);
    const call = entry.kind === 'result' && calls.get(entry.callId);
    if (call) entry.opaque ||= typeof protect === 'function' ? protect(call) : protect.includes(call.name);
  }
}

/**
 * Creates the shared part of an adapter. Every entry of `packages` must be at a supported version. `reportedVersion` is
 * the version string that the first package reports for itself.
 */
export function createAdapter<Context>(
  name: string,
  options: AdapterOptions<Context>,
  packages: PackageName[],
  reportedVersion?: string,
) {
  if (typeof options?.runtime?.view !== 'function') {
    throw new MiddlewareError(
      'invalid_option',
      'options.runtime is missing or invalid. Pass { runtime, scope }, with a runtime from createMiddlewareRuntime().',
    );
  }
  const { runtime, scope, protect } = options;
  const versionChecks = packages.map((packageName, index) =>
    checkVersion(packageName, index === 0 ? reportedVersion : undefined),
  );
  const versionError = versionChecks.find((check) => check.error)?.error;
  const resolveScope = (context: Context) => (typeof scope === 'function' ? scope(context) : scope);

  function parseRequest(
    history: readonly unknown[],
    request: AdapterRequest<Context>,
    locations: ResultLocations,
  ): ParsedRequest {
    if (versionError) throw versionError;
    const envelope = request.getEnvelope();
    const { forgetful, previousResponseId, isStoredByProvider } = envelope;
    if (previousResponseId) throw new MiddlewareError('provider_state_retained');
    const { items, toolChanges } = parseHistory(history, request.format, locations);
    const entries = pairCalls(items);
    if (protect) markProtectedResults(entries, protect);

    const parsedRequest = {
      scope: resolveScope(request.context),
      entries,
      forgetful,
      areDocuments: request.areDocuments,
    };
    const availability = getRetrieveAvailability(envelope, toolChanges, (toolName) => toolName === RETRIEVE_TOOL_NAME);
    const isRetrieveListed = availability !== 'absent';
    if (!isRetrieveListed || !request.canExecuteRetrieve) {
      return {
        ...parsedRequest,
        retrieve: 'absent',
        losslessOnlyReason: isRetrieveListed ? 'recovery_name_conflict' : 'recovery_unbound',
      };
    }
    // A marker stored by the provider could outlive its original.
    if (isStoredByProvider)
      return { ...parsedRequest, retrieve: 'blocked', losslessOnlyReason: 'provider_state_retained' };
    return availability === 'callable'
      ? { ...parsedRequest, retrieve: 'callable' }
      : { ...parsedRequest, retrieve: 'blocked', losslessOnlyReason: 'recovery_unbound' };
  }

  return {
    /** Whether the adapter adds the retrieve tool. If false, the request's tools are left unmodified. */
    shouldRegisterTool: runtime.mode === 'compress' && !versionError,

    /** If false, the context of a call is never read. */
    hasScopeFunction: typeof scope === 'function',

    createRetrieveTool: (context: Context): RetrieveTool => runtime.retrieveTool(() => resolveScope(context)),

    /** Returns the history to send to the model: `history` itself if no result is replaced, otherwise a copy. */
    async compressHistory<History>(history: History, request: AdapterRequest<Context>): Promise<History> {
      const items: unknown[] = Array.isArray(history) ? history : [];
      const locations: ResultLocations = new Map();
      const replacementTexts = await runtime.view({
        adapter: name,
        frameworkVersion: versionChecks[0]?.version ?? '',
        signal: request.signal,
        parseRequest: () => parseRequest(items, request, locations),
      });
      if (replacementTexts.size === 0) return history;
      const compressedItems = [...items];
      const writeItem = request.format.writeItem ?? replaceAtPath;
      for (const [result, { index, path }] of locations) {
        const text = replacementTexts.get(result);
        if (text !== undefined) compressedItems[index] = writeItem(compressedItems[index] as JsonObject, path, text);
      }
      return compressedItems as History;
    },
  };
}

export type Adapter<Context = void> = ReturnType<typeof createAdapter<Context>>;

/**
 * Executes `tool` and throws on failure, for frameworks that report a tool error to the model only when the tool
 * throws.
 */
export async function executeRetrieveOrThrow(tool: RetrieveTool, input: unknown): Promise<string> {
  const { text, isError } = await tool.execute(input);
  // The framework sends `message` to the model, so it must equal `text` exactly.
  if (isError) throw Object.assign(new MiddlewareError('retrieve_failed'), { message: text });
  return text;
}
