// Parses the bytes of a request into a conversation. Content that cannot be parsed is left unmodified. It throws only
// if the request exceeds a limit in request-limits.ts.

import { isUniqueId } from '../policy/call-metadata.ts';
import type { Conversation } from '../policy/conversation.ts';
import { isRetrieveTool } from '../policy/marker.ts';
import {
  coerceString,
  createUserEntries,
  type ProviderApiFormat,
  type RequestEnvelope,
  type ToolChange,
} from './api-format.ts';
import { getRetrieveAvailability } from './get-retrieve-availability.ts';
import type { Span } from './json-scan.ts';
import { pairCalls } from './pair-calls.ts';
import { createHistoryItem, type HistoryItem } from './read-item.ts';
import { estimateItemOverhead } from './request-limits.ts';
import { scanBody } from './scan-body.ts';
import { getCachedHistory, type ServerSideTurn } from './server-side-history.ts';

export interface ParsedRequest {
  body: Buffer;
  apiFormat: ProviderApiFormat;
  conversation: Conversation;
  /** The offset of the history array in `body`. The items' offsets are relative to it. */
  historyStart: number;
  /** The items in `body`. `conversation` also includes those in the server-side history. */
  items: HistoryItem[];
  toolNames: string[];
  /** Parses one top-level field, other than the history. */
  getField(name: string): unknown;
  getFieldSpan(name: string): Span | undefined;
  /** Whether the parsed parts of the JSON are well-formed, with no duplicate top-level key. */
  isWellFormed: boolean;
  /**
   * Whether the client sets its own cache breakpoints, or may have done so in server-side history that is not cached.
   */
  hasClientBreakpoints: boolean;
  /** Whether the provider holds earlier turns, which this request therefore cannot change. */
  hasServerSideTurns: boolean;
  /** The turn to cache together with the response, when the provider stores both. */
  turnToCache?: ServerSideTurn;
}

export interface RequestLabels {
  /** Cached history is shared only between requests with the same `owner`. */
  owner?: string;
  session?: string;
  /** For a route that names the model in its path. */
  model?: string;
}

function getRetrieveState(items: HistoryItem[], envelope: RequestEnvelope, isWellFormed: boolean) {
  const toolChanges: ToolChange[] = [];
  for (const item of items) for (const change of item.toolChanges ?? []) toolChanges.push(change);
  const availability = getRetrieveAvailability(envelope, toolChanges, isRetrieveTool);
  // A tool list that could not be parsed may contain the retrieve tool, and a marker must not change on a guess.
  return availability === 'absent' && !isWellFormed ? 'blocked' : availability;
}

export function parseRequest(body: Buffer, apiFormat: ProviderApiFormat, labels: RequestLabels = {}): ParsedRequest {
  const { owner = '', session = '' } = labels;
  const scan = scanBody(body, apiFormat, `${owner} ${session}`);
  const envelope = apiFormat.readEnvelope(scan.getField);
  const prompt = scan.getField(apiFormat.historyKey);
  const { history, ...scanFields } = scan;
  const { isWellFormed } = scanFields;
  const items = typeof prompt === 'string' ? [createHistoryItem(createUserEntries(prompt))] : history.items;

  const serverSideHistory = envelope.previousResponseId
    ? getCachedHistory(owner, envelope.previousResponseId)
    : undefined;
  const previousTurn = serverSideHistory?.lastTurn;
  const hasGap = serverSideHistory?.isComplete === false;
  const allItems = serverSideHistory ? serverSideHistory.items.concat(items) : items;
  const entries = pairCalls(allItems);
  const inheritsTools = previousTurn && envelope.inheritsTools && envelope.toolNames.length === 0;
  const { toolNames } = inheritsTools ? previousTurn : envelope;
  const retrieve = getRetrieveState(allItems, { ...envelope, toolNames }, isWellFormed);

  const newItems = items.slice(items.findLastIndex((item) => item.isAssistantItem) + 1);
  // When ids can repeat, a decision key depends on the preceding calls, so it would change once the full history is
  // sent.
  const hasUnstableKeys =
    hasGap && newItems.some(({ resultLocations }) => resultLocations.some(({ result }) => !isUniqueId(result.callId)));
  const opaque = !isWellFormed || hasUnstableKeys || newItems.some((item) => item.hasUnknownPart);
  const forgetful = hasGap || Boolean(envelope.forgetful || previousTurn?.forgetful);
  const conversationKey = previousTurn?.conversationKey ?? history.cached;
  // Search backwards, because a breakpoint is usually in the last message. Inside a string, the quotes would be
  // escaped.
  const hasClientBreakpoints =
    !!apiFormat.breakpoints &&
    (hasGap || Boolean(previousTurn?.hasClientBreakpoints) || body.lastIndexOf(`"${apiFormat.breakpoints.key}"`) >= 0);

  const conversation = {
    entries,
    model: envelope.model || labels.model,
    retrieve,
    forgetful,
    opaque,
    conversationKey,
  } as const;
  const hasServerSideTurns = hasGap || Boolean(serverSideHistory?.items.some((item) => item.isAssistantItem));
  const parsed = {
    body,
    apiFormat,
    conversation,
    items,
    toolNames,
    hasClientBreakpoints,
    hasServerSideTurns,
    ...scanFields,
  };
  if (!envelope.isStoredByProvider) return parsed;
  // Only the history is cached. The tool definitions, which some clients send on each turn, can be far larger.
  const sizeBytes =
    (items.at(-1)?.end || coerceString(prompt).length) + estimateItemOverhead(items) + toolNames.join().length;
  const inheritedFields = { toolNames, forgetful, hasClientBreakpoints, conversationKey: conversationKey ?? {} };
  return {
    ...parsed,
    turnToCache: { owner, previousResponseId: serverSideHistory?.lastResponseId, items, sizeBytes, ...inheritedFields },
  };
}
