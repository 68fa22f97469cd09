// Ensures that the client will apply a replacement before it is stored. A replacement that the client discarded would
// be replayed on the next turn and change the history.
import { estimateTokens } from '../../engine/estimate-tokens.ts';
import { createPassthroughDecision } from '../../policy/compute-decision.ts';
import type { ToolResultEntry } from '../../policy/conversation.ts';
import { formatToolMarker } from '../../policy/marker.ts';
import type { Reason } from '../../policy/reasons.ts';
import type { Decision } from '../../types/decision.ts';
import type { OptimizeRequest } from '../protocol.ts';
import { getTransformId, LOSSLESS_TRANSFORM_ID } from './capabilities.ts';

export const getDecisionTransformId = ({ lossy, format }: Decision): string =>
  lossy ? getTransformId(format) : LOSSLESS_TRANSFORM_ID;

export const estimateRecoveryOverhead = ({ recovery_binding }: OptimizeRequest): number =>
  estimateTokens(recovery_binding?.overhead_text ?? '');

/**
 * A client that sends no `conversation` applies only replacements with a marker, so a lossless one gets a marker too.
 */
function addRecoveryMarker(decision: Decision, text: string): Decision {
  if (decision.lossy) return decision;
  const replacement = { text: `${formatToolMarker(decision.handle ?? '')}\n${text}` };
  return { ...decision, replacement, lossy: true, tokensAfter: estimateTokens(replacement.text) };
}

/** `remainingQuota` is what the principal may still store. Each call subtracts the usage of `decision` from it. */
export function adjustDecision(
  request: OptimizeRequest,
  remainingQuota: { rows: number; bytes: number },
  decision: Decision,
  { text }: ToolResultEntry,
): Decision {
  const createPassthrough = (reason: Reason) =>
    createPassthroughDecision(decision.key, reason, decision.tokensBefore, decision.format);
  const hasRowQuota = remainingQuota.rows-- > 0;
  if (!decision.replacement) return decision;
  const isBaseProtocol = !request.conversation;
  if (isBaseProtocol && !request.recovery_binding) return createPassthrough('no_retrieve_tool');

  const adjusted = isBaseProtocol ? addRecoveryMarker(decision, decision.replacement.text) : decision;
  const [originalBytes, replacementBytes] = [
    Buffer.byteLength(text),
    Buffer.byteLength(adjusted.replacement?.text ?? ''),
  ];
  const hasNetSavings =
    !isBaseProtocol ||
    (replacementBytes < originalBytes &&
      adjusted.tokensBefore - adjusted.tokensAfter > estimateRecoveryOverhead(request));
  if (!hasNetSavings || !request.policy.transforms.includes(getDecisionTransformId(adjusted)))
    return createPassthrough('not_smaller');
  const storedBytes = replacementBytes + (adjusted.lossy ? originalBytes : 0);
  if (!hasRowQuota || storedBytes > remainingQuota.bytes) return createPassthrough('store_full');
  remainingQuota.bytes -= storedBytes;
  return adjusted;
}
