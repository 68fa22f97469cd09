// Converts an optimize request into conversation entries.
import { parseListing } from '../../engine/line-numbers.ts';
import { type Entry, MIN_COMPRESSIBLE_CHARS, type ToolResultEntry } from '../../policy/conversation.ts';
import type { OptimizeRequest, ResultEntry, Segment } from '../protocol.ts';

import { computeSha256, TRANSFORM_IDS } from './capabilities.ts';
import { createProtocolError } from './protocol-error.ts';

const LISTING_SAMPLE_CHARS = 8000;
const ORIGINAL_HASH_PREFIX_CHARS = 32;

export interface SegmentCandidate {
  segment: Segment;
  /** Undefined if the segment is skipped before it reaches the compression policy. */
  result?: ToolResultEntry & { key: string };
  /** Why the segment is skipped or gets no new replacement. */
  reason?: string;
  shown?: ResultEntry['shown'];
}

/** Stored decisions are looked up by this key, so its derivation is part of the store format. */
function computeDecisionKey({ adapter }: OptimizeRequest, { id, source_id, sha256: originalHash }: Segment): string {
  const identityHash = computeSha256(
    JSON.stringify([adapter.id, adapter.serialization_revision, id, source_id, originalHash]),
  );
  return `${originalHash.slice(0, ORIGINAL_HASH_PREFIX_CHARS)}|${identityHash.slice(0, 32)}|${encodeURIComponent(source_id.toWellFormed())}|`;
}

export const getOriginalHashPrefix = (key: string): string => key.slice(0, ORIGINAL_HASH_PREFIX_CHARS);
export const getSourceId = (key: string): string => decodeURIComponent(key.split('|')[2] ?? '');

/**
 * Without a call to inspect, a numbered listing may be a file that the agent read. The engine detects source code
 * itself.
 */
function isNumberedListing(text: string): boolean {
  return parseListing(text.slice(0, LISTING_SAMPLE_CHARS)).lineNumbers.length > 0;
}

function parseSegment(
  request: OptimizeRequest,
  segment: Segment,
  maxBytes: number,
  entry?: ResultEntry,
): SegmentCandidate {
  const { content } = segment;
  if (content === undefined ? !request.conversation : computeSha256(content) !== segment.sha256) {
    throw createProtocolError('invalid_request', 'segments: sha256 must be the hash of content');
  }
  if (segment.protected) return { segment, reason: 'protected' };
  // Retrieve pages are UTF-8, which cannot encode a lone surrogate.
  if (segment.opaque || content?.isWellFormed() === false) return { segment, reason: 'opaque' };
  if (content !== undefined && content.length < MIN_COMPRESSIBLE_CHARS) return { segment, reason: 'not_smaller' };

  const isNew = segment.cache_region !== 'frozen_prefix' && content !== undefined && !entry?.shown;
  const text = content ?? '';
  let reason: string | undefined;
  if (isNew && Buffer.byteLength(text) > maxBytes) reason = 'payload_limit';
  else if (isNew && (!entry || segment.kind === 'artifact') && isNumberedListing(text)) reason = 'protected';
  const key = computeDecisionKey(request, segment);
  const result = { kind: 'result' as const, callId: entry?.call_id ?? '', text, key, isNew, opaque: Boolean(reason) };
  return { segment, result, reason, shown: entry?.shown };
}

export function parseSegments(
  request: OptimizeRequest,
  maxBytes: number,
): { candidates: SegmentCandidate[]; entries: Entry[] } {
  const { segments, conversation, policy } = request;
  if (!policy.transforms.every((id) => TRANSFORM_IDS.has(id))) {
    throw createProtocolError(
      'unknown_capability',
      'policy.transforms: contains an id that is not in the capabilities',
    );
  }
  const resultEntriesBySegmentId = new Map(
    conversation?.entries.flatMap((entry) => (entry.kind === 'result' ? [[entry.segment_id, entry]] : [])),
  );
  const candidates = new Map(
    segments.map((segment) => [
      segment.id,
      parseSegment(request, segment, maxBytes, resultEntriesBySegmentId.get(segment.id)),
    ]),
  );
  if (candidates.size < segments.length) throw createProtocolError('invalid_request', 'segments: duplicate id');
  if (
    conversation &&
    !(
      resultEntriesBySegmentId.size === candidates.size &&
      resultEntriesBySegmentId.keys().every((id) => candidates.has(id))
    )
  ) {
    throw createProtocolError(
      'invalid_request',
      'conversation.entries: result segment_id values must match the segment ids',
    );
  }
  const entries = conversation
    ? conversation.entries.flatMap((entry): Entry | [] =>
        entry.kind === 'result' ? (candidates.get(entry.segment_id)?.result ?? []) : entry,
      )
    : [...candidates.values()].flatMap(({ result }) => result ?? []);
  return { candidates: [...candidates.values()], entries };
}
