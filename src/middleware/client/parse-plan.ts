// Validates the runtime's plan before any of it is used, and converts it to cacheable decisions.
import { formatToolMarker } from '../../policy/marker.ts';
import {
  type OptimizePlan,
  type OptimizeRequest,
  SCOPED_HANDLE_PATTERN,
  type Segment,
  type SegmentReplacement,
  STATE_UNAVAILABLE,
} from '../protocol.ts';
import { MiddlewareError } from './middleware-error.ts';
import type { CachedDecision } from './session.ts';

const REASON_PATTERN = /^[a-z_]{1,64}$/;

function isValidReplacement(replacement: SegmentReplacement, segment: Segment, request: OptimizeRequest): boolean {
  const { text, recovery_handle: handle, transform_id, tokens_before, tokens_after } = replacement;
  if (typeof text !== 'string' || replacement.original_sha256 !== segment.sha256 || request.mode !== 'compress')
    return false;
  // A marker that the model has already received is kept even in a call without the retrieve tool.
  const isMarkerAllowed = request.recovery_binding !== null || segment.cache_region !== 'live_zone';
  const isRecoverable = handle
    ? isMarkerAllowed && SCOPED_HANDLE_PATTERN.test(handle) && text.startsWith(`${formatToolMarker(handle)}\n`)
    : request.conversation !== undefined;
  return isRecoverable && tokens_after < tokens_before && request.policy.transforms.includes(transform_id);
}

/** Returns the decisions by segment id. A segment whose decision the runtime could not persist has no entry. */
export function parsePlan(plan: OptimizePlan, request: OptimizeRequest): Map<string, CachedDecision> {
  const createInvalidPlanError = () =>
    new MiddlewareError('invalid_plan', 'the plan returned by the runtime does not match the request');
  const { replacements, skipped } = plan;
  if (plan.request_id !== request.request_id || !Array.isArray(replacements) || !Array.isArray(skipped))
    throw createInvalidPlanError();
  const pendingSegments = new Map(request.segments.map((segment) => [segment.id, segment]));
  const decisions = new Map<string, CachedDecision>();

  for (const replacement of replacements) {
    const { segment_id, text, transform_id, recovery_handle, leans, tokens_before, tokens_after } = replacement;
    const segment = pendingSegments.get(segment_id);
    if (!segment || !pendingSegments.delete(segment_id) || !isValidReplacement(replacement, segment, request))
      throw createInvalidPlanError();
    const wireReplacement = { text, transform_id, recovery_handle, leans, tokens_before, tokens_after };
    decisions.set(segment_id, {
      replacement: wireReplacement,
      reason: replacement.reused ? 'reused' : 'eligible',
      isConfirmed: true,
    });
  }
  for (const { segment_id, reason, tokens_saved } of skipped) {
    const segment = pendingSegments.get(segment_id);
    if (!segment || !pendingSegments.delete(segment_id) || !REASON_PATTERN.test(reason)) throw createInvalidPlanError();
    if (reason === STATE_UNAVAILABLE) continue;
    const effectiveReason =
      segment.content === undefined && segment.cache_region === 'live_zone' ? 'payload_budget' : reason;
    decisions.set(segment_id, { reason: effectiveReason, isConfirmed: true, potentialTokensSaved: tokens_saved });
  }
  if (pendingSegments.size > 0) throw createInvalidPlanError();
  return decisions;
}
