// Builds the `optimize` request for a model call. It includes only what the runtime does not have yet, within the
// runtime's size limits.

import type { Entry } from '../../policy/conversation.ts';
import { RETRIEVE_TOOL_NAME } from '../../policy/marker.ts';
import { VERSION } from '../../util/version.ts';
import {
  type Capabilities,
  CONVERSATION_FEATURE,
  type OptimizeRequest,
  type ResultEntry,
  type Segment,
  type WireEntry,
  type WireScope,
} from '../protocol.ts';
import type { HashedEntry, ReplaceableResult } from './entry-keys.ts';
import type { ModelCall, ParsedRequest } from './model-call.ts';
import { RETRIEVE_DEFINITION } from './retrieve-tool.ts';
import { type AdapterState, getCachedDecision } from './session.ts';

/** Part of the key of every stored decision. Change it only if the derivation of entry keys changes. */
const SERIALIZATION_REVISION = '1';
/** The maximum size of one character in JSON, as a Unicode escape. */
const MAX_JSON_BYTES_PER_CHAR = 6;
const SEGMENT_OVERHEAD_BYTES = 32;

export interface OptimizeInput {
  callId: string;
  call: ModelCall;
  parsedRequest: ParsedRequest;
  scope: WireScope;
  mode: 'record' | 'compress';
  isStrict: boolean;
  adapterState: AdapterState;
  hashedEntries: readonly HashedEntry[];
  replaceableResults: ReplaceableResult[];
}

const getByteLength = (text: string) => new TextEncoder().encode(text).length;

function toWireEntry(entry: HashedEntry, adapterState: AdapterState): WireEntry {
  const { kind, id, name, text, key } = entry;
  if (kind === 'call') return { kind, id, name, input: JSON.parse(text) };
  if (kind === 'horizon') return { kind, id: id || undefined };
  if (kind !== 'result') return { kind, text };
  const decision = getCachedDecision(adapterState, entry);
  return { kind, call_id: id, segment_id: key, shown: decision && (decision.isConfirmed ? 'whole' : 'unconfirmed') };
}

/**
 * Sets `content` on each segment, newest first, while the request fits in `request_bytes`. A segment without `content`
 * gets no new replacement, so a protected result is sent without it.
 */
function addSegmentContent(
  request: OptimizeRequest,
  replaceableResults: ReplaceableResult[],
  adapterState: AdapterState,
  protectedResults: Set<Entry>,
  { request_bytes, segment_bytes }: Capabilities['limits'],
) {
  const entries = request.conversation?.entries.filter((entry): entry is ResultEntry => entry.kind === 'result');
  const candidates = replaceableResults.flatMap(({ entry, result }, index) => {
    const replacement = entries && getCachedDecision(adapterState, entry)?.replacement;
    // A replacement that predates the rule must stay retrievable.
    return protectedResults.has(result) && !replacement ? [] : { index, content: entry.text, replacement };
  });
  let remainingBytes = request_bytes - getByteLength(JSON.stringify(request));
  const totalChars = candidates.reduce(
    (sum, { content, replacement }) => sum + content.length + JSON.stringify(replacement ?? '').length,
    0,
  );
  const isWithinLimit = MAX_JSON_BYTES_PER_CHAR * totalChars <= remainingBytes;
  for (const { index, content, replacement } of candidates.reverse()) {
    if (3 * content.length > segment_bytes && getByteLength(content) > segment_bytes) continue;
    const bytes = isWithinLimit ? 0 : SEGMENT_OVERHEAD_BYTES + getByteLength(JSON.stringify([content, replacement]));
    if (bytes > remainingBytes) continue;
    remainingBytes -= bytes;
    (request.segments[index] as Segment).content = content;
    if (replacement) (entries?.[index] as ResultEntry).shown = replacement;
  }
}

/**
 * Returns the number of leading entries that the runtime already has, or 0 if any of them lacks a confirmed decision.
 */
function countSyncedEntries({ adapterState, hashedEntries }: OptimizeInput): number {
  const syncedCount = adapterState.lastSync?.lastEntry ? hashedEntries.indexOf(adapterState.lastSync.lastEntry) + 1 : 0;
  return hashedEntries
    .slice(0, syncedCount)
    .every((entry) => !entry.key || getCachedDecision(adapterState, entry)?.isConfirmed)
    ? syncedCount
    : 0;
}

export function buildOptimizeRequest(
  input: OptimizeInput,
  capabilities: Capabilities,
  protectedResults: Set<Entry>,
  { sendFullHistory = false, reopen = false, rebuild = false } = {},
): OptimizeRequest {
  const { callId, call, parsedRequest, adapterState } = input;
  const supportsConversation = capabilities.features.includes(CONVERSATION_FEATURE);
  const syncedCount = supportsConversation && !sendFullHistory ? countSyncedEntries(input) : 0;
  const unsentEntries = input.hashedEntries.slice(syncedCount);
  const includedEntries = new Set(
    supportsConversation ? unsentEntries : unsentEntries.filter((entry) => !getCachedDecision(adapterState, entry)),
  );
  const replaceableResults = input.replaceableResults.filter(({ entry }) => includedEntries.has(entry));
  const requestId = crypto.randomUUID();
  const request: OptimizeRequest = {
    request_id: requestId,
    logical_call_id: callId,
    attempt_id: requestId,
    idempotency_key: requestId,
    scope: input.scope,
    // Entry keys remain valid under any edit of the history, so the runtime need not verify that it is append-only.
    sequence: 0,
    context_manifest: [],
    adapter: {
      id: call.adapter,
      version: VERSION,
      framework_version: call.frameworkVersion,
      serialization_revision: SERIALIZATION_REVISION,
    },
    model: null,
    mode: input.mode,
    policy: {
      revision: capabilities.policy_revision,
      transforms: capabilities.transforms.map(({ transform_id }) => transform_id),
    },
    recovery_binding:
      parsedRequest.retrieve === 'absent'
        ? null
        : {
            id: 'host',
            kind: 'host_tool',
            tool_name: RETRIEVE_TOOL_NAME,
            overhead_text: JSON.stringify(RETRIEVE_DEFINITION),
          },
    segments: replaceableResults.map(({ entry, isNew }) => ({
      id: entry.key,
      source_id: entry.key,
      kind: parsedRequest.areDocuments ? 'artifact' : 'tool_result',
      cache_region: isNew ? 'live_zone' : 'frozen_prefix',
      sha256: entry.sha256,
      protected: false,
      opaque: false,
    })),
  };
  if (supportsConversation) {
    const base = syncedCount > 0 ? adapterState.lastSync?.requestId : undefined;
    const entries = unsentEntries.map((entry) => toWireEntry(entry, adapterState));
    request.conversation = {
      base,
      entries,
      retrieve: parsedRequest.retrieve,
      forgetful: parsedRequest.forgetful,
      reopen,
      rebuild,
      strict: input.isStrict,
    };
  }
  addSegmentContent(request, replaceableResults, adapterState, protectedResults, capabilities.limits);
  if (!supportsConversation) request.segments = request.segments.filter(({ content }) => content !== undefined);
  return request;
}
