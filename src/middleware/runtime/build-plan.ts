// Builds the optimize response from the policy's decisions.

import type { ToolResultEntry } from '../../policy/conversation.ts';
import type { Reason } from '../../policy/reasons.ts';
import type { Decision } from '../../types/decision.ts';
import { sumBy } from '../../util/sum-by.ts';
import {
  type OptimizePlan,
  type OptimizeRequest,
  type SegmentReplacement,
  type SkippedSegment,
  STATE_UNAVAILABLE,
} from '../protocol.ts';
import { estimateRecoveryOverhead, getDecisionTransformId } from './adjust-decision.ts';
import { computeSha256, POLICY_REVISION, RUNTIME_BUILD, TRANSFORM_VERSION } from './capabilities.ts';
import type { SegmentCandidate } from './parse-segments.ts';

/** Maps policy reasons to protocol reasons. Any other reason maps to `not_smaller`. */
const PROTOCOL_REASONS: Partial<Record<Reason, string>> = {
  protected: 'protected',
  protect_rule: 'protected',
  retrieved: 'protected',
  asked_again: 'protected',
  no_retrieve_tool: 'recovery_unavailable',
  store_full: 'capacity',
  store_down: STATE_UNAVAILABLE,
  deadline: 'deadline',
  too_large: 'payload_limit',
  record: 'record',
};

/** A plan without replacements reports the first of these reasons that occurs among its skipped segments. */
const PLAN_REASON_PRIORITY = [STATE_UNAVAILABLE, 'capacity', 'deadline', 'payload_limit', 'recovery_unavailable'];

export interface OptimizeOutcome {
  decisions: Map<ToolResultEntry, Decision>;
  /** Decisions created by this request, each mapped to whether it is the first replacement of its original. */
  newDecisions: Map<Decision, boolean>;
  isRecordMode: boolean;
  expiresAtMs: number;
  /** The reason reported for segments without a decision. */
  undecidedReason: string;
}

function buildSegmentResult(
  request: OptimizeRequest,
  { segment, result, reason }: SegmentCandidate,
  outcome: OptimizeOutcome,
): SegmentReplacement | SkippedSegment {
  const segment_id = segment.id;
  const decision = result && outcome.decisions.get(result);
  if (!decision) return { segment_id, reason: reason ?? outcome.undecidedReason };
  const { replacement, tokensBefore, tokensAfter } = decision;
  if (request.mode === 'record' || decision.reason === 'record') {
    return { segment_id, reason: 'record', ...(request.conversation && { tokens_saved: tokensBefore - tokensAfter }) };
  }
  // The policy replays a marker that the model has seen, but a client without `conversation` accepts no marker unless
  // it has a `recovery_binding`.
  if (replacement && !request.conversation && !request.recovery_binding)
    return { segment_id, reason: 'recovery_unavailable' };
  const transform_id = getDecisionTransformId(decision);
  if (!replacement || !request.policy.transforms.includes(transform_id) || !(decision.lossy || request.conversation)) {
    return { segment_id, reason: reason ?? PROTOCOL_REASONS[decision.reason as Reason] ?? 'not_smaller' };
  }
  return {
    segment_id,
    source_id: segment.source_id,
    original_sha256: segment.sha256,
    text: replacement.text,
    sha256: computeSha256(replacement.text),
    transform_id,
    transform_version: TRANSFORM_VERSION,
    recovery_handle: decision.lossy ? decision.handle : undefined,
    leans: decision.referencedSourceIds.length > 0 ? decision.referencedSourceIds : undefined,
    tokens_before: tokensBefore,
    tokens_after: tokensAfter,
    reused: !outcome.newDecisions.has(decision),
    unique_original: outcome.newDecisions.get(decision) ?? false,
  };
}

export function buildPlan(request: OptimizeRequest, candidates: SegmentCandidate[], outcome: OptimizeOutcome) {
  const segmentResults = candidates.map((candidate) => buildSegmentResult(request, candidate, outcome));
  const replacements = segmentResults.filter((item) => 'text' in item);
  const skipped = segmentResults.filter((item) => 'reason' in item);
  const [totalTokensBefore, totalTokensAfter] = [
    sumBy(replacements, (item) => item.tokens_before),
    sumBy(replacements, (item) => item.tokens_after),
  ];

  let [status, reason]: [OptimizePlan['status'], string] = ['optimized', 'eligible'];
  if (replacements.length === 0) {
    const priorityReason = PLAN_REASON_PRIORITY.find((code) => skipped.some((item) => item.reason === code));
    [status, reason] = outcome.isRecordMode ? ['record', 'record'] : ['bypassed', priorityReason ?? 'not_smaller'];
  }
  const binding = request.recovery_binding;
  return {
    request_id: request.request_id,
    runtime_build: RUNTIME_BUILD,
    policy_revision: POLICY_REVISION,
    replacement_set_id: computeSha256(JSON.stringify(replacements.map((item) => [item.segment_id, item.sha256]))),
    status,
    reason,
    replacements,
    skipped,
    measurement: {
      basis: 'inferred',
      tokenizer: 'o200k-estimate',
      scope: 'segment',
      tokens_before: totalTokensBefore,
      tokens_after: totalTokensAfter,
      unique_tokens_reduced: sumBy(replacements, (item) =>
        item.unique_original ? item.tokens_before - item.tokens_after : 0,
      ),
      // Each replacement covered the tool's overhead when it was created. The overhead is capped, so that a tool
      // definition that has grown since does not make the client discard them.
      recovery_overhead_tokens: Math.max(
        0,
        Math.min(estimateRecoveryOverhead(request), totalTokensBefore - totalTokensAfter - 1),
      ),
      overhead_coverage: 'segment_and_declared_recovery_tool',
      verified_saved_usd: 0,
    },
    stability: { native: 'persistent_choices', provider_bytes: 'unobserved', provider_cache_hits: 'unobserved' },
    recovery: {
      binding_id: binding?.id ?? '',
      available: binding !== null,
      persistent: true,
      expires_at: Math.floor(outcome.expiresAtMs / 1000),
    },
  } satisfies OptimizePlan & Record<string, unknown>;
}
