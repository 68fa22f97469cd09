// Computes the decision for a result that has none yet. Enforces "No tool, no loss" and "Verbatim reads".
import type { Mode } from '../config/proxy-settings.ts';
import type { Settings } from '../config/settings.ts';
import type { DeduplicationResult } from '../engine/dedup/deduplicate-lines.ts';
import { estimateTokens } from '../engine/estimate-tokens.ts';
import type { Query } from '../engine/types.ts';
import type { Decision } from '../types/decision.ts';
import { VERBATIM_FORMAT } from './compress-tool-result.ts';
import { compressWithDeadline, WORKER_THRESHOLD_CHARS } from './compress-with-deadline.ts';
import type { ContextIndex } from './context-index.ts';
import { type Conversation, MIN_COMPRESSIBLE_CHARS } from './conversation.ts';
import type { KeyedCall, KeyedResult } from './decision-keys.ts';
import { createImageReplacement } from './image-replacement.ts';
import type { LineTrace } from './map-lines.ts';
import { formatToolMarker } from './marker.ts';
import type { Reason } from './reasons.ts';
import { REPEATS_TRANSFORM } from './transforms.ts';

const MAX_QUERY_CHARS = 2000;
/** Compression takes up to 30 bytes of memory per character. A caller without a deadline serves no other requests. */
const MAX_RESULT_CHARS = 16 * 1024 * 1024;

export interface DecisionContext {
  conversation: Conversation;
  contextIndex: ContextIndex;
  settings: Settings;
  mode: Mode;
  deadline: number;
  generateHandle(key: string): string;
  /** Receives what each new replacement lacks, by its handle. */
  lineTraces?: Map<string, LineTrace>;
}

export function createPassthroughDecision(key: string, reason: Reason, tokens = 0, format = ''): Decision {
  return {
    key,
    lossy: false,
    referencedSourceIds: [],
    reason,
    format,
    transforms: [],
    tokensBefore: tokens,
    tokensAfter: tokens,
  };
}

const buildQuery = ({ task, lastAssistantText, metadata }: KeyedCall): Query => ({
  task: task.slice(0, MAX_QUERY_CHARS),
  lastWords: lastAssistantText.slice(-MAX_QUERY_CHARS),
  call: metadata.argumentStrings.join(' ').slice(0, MAX_QUERY_CHARS),
});

function getPassthroughReason(
  { result, call, isProtected }: KeyedResult,
  { conversation, contextIndex, deadline }: DecisionContext,
): Reason | undefined {
  if (isProtected) return 'protect_rule';
  if (result.opaque || conversation.opaque) return 'opaque';
  if (result.text.length < MIN_COMPRESSIBLE_CHARS) return 'short';
  if (result.text.length > MAX_RESULT_CHARS && deadline !== Infinity) return 'too_large';
  if (call?.metadata.isRetrieveCall) return 'retrieved';
  return call && contextIndex.isRepeatedCall(call) ? 'asked_again' : undefined;
}

function getLosslessOnlyReason({ result }: KeyedResult, { retrieve }: Conversation): Reason | undefined {
  if (result.isError) return 'error';
  return retrieve === 'callable' && !result.isLosslessOnly ? undefined : 'no_retrieve_tool';
}

/**
 * Computes a decision without storing it. `forcedLosslessReason` restricts it to lossless replacements, for a reason
 * that was discovered after an earlier attempt.
 */
export async function computeDecision(
  key: string,
  keyedResult: KeyedResult,
  context: DecisionContext,
  forcedLosslessReason?: Reason,
): Promise<Decision> {
  const { conversation, contextIndex, settings } = context;
  const { result, call } = keyedResult;
  const passthroughReason = getPassthroughReason(keyedResult, context);
  if (passthroughReason) return createPassthroughDecision(key, passthroughReason, estimateTokens(result.text));
  if (performance.now() >= context.deadline) return createPassthroughDecision(key, 'deadline');

  const losslessOnlyReason = forcedLosslessReason ?? getLosslessOnlyReason(keyedResult, conversation);
  const handle = context.generateHandle(key);
  const marker = formatToolMarker(handle);
  const disabled = settings.disabledTransforms;
  const job = {
    text: result.text,
    classification: call && contextIndex.classifyCall(call),
    query: call && buildQuery(call),
    lossy: !losslessOnlyReason,
    marker,
    disabled,
  };
  const compressed = await compressWithDeadline(job, context.deadline);
  const { format, lossy, tokensBefore } = compressed;
  if (lossy && contextIndex.hasHighRetrievalRate(format))
    return computeDecision(key, keyedResult, context, 'backed_off');

  const original = lossy ? result.text : undefined;
  const canDeduplicate =
    !conversation.forgetful &&
    !disabled.includes(REPEATS_TRANSFORM) &&
    (original ?? compressed.text).length < WORKER_THRESHOLD_CHARS;
  const { text, referencedSourceIds, referencedLines, savedTokens }: DeduplicationResult = canDeduplicate
    ? contextIndex.deduplicateText(compressed.text, call, original)
    : { text: compressed.text, referencedSourceIds: [], savedTokens: 0 };
  const tokensAfter = compressed.tokensAfter - savedTokens;
  const commonFields = { key, handle, format, tokensBefore };

  if (context.mode === 'pixel' && result.takesImages && !losslessOnlyReason && format !== VERBATIM_FORMAT) {
    const model = conversation.model ?? '';
    const imageReplacement = await createImageReplacement({
      text: compressed.text,
      format,
      textTokens: tokensAfter,
      existingPageCount: contextIndex.imagePageCount,
      model,
      marker,
      settings,
    });
    if (imageReplacement) {
      const { replacement, tokens } = imageReplacement;
      return {
        ...commonFields,
        replacement,
        lossy: true,
        referencedSourceIds: [],
        reason: 'shortened',
        transforms: ['pixel'],
        tokensAfter: tokens,
      };
    }
  }
  if (text === result.text) {
    return createPassthroughDecision(
      key,
      format === VERBATIM_FORMAT ? 'protected' : (losslessOnlyReason ?? 'not_smaller'),
      tokensBefore,
      format,
    );
  }
  const reason: Reason = lossy ? 'shortened' : (format !== VERBATIM_FORMAT && losslessOnlyReason) || 'compacted';
  const transforms = text !== compressed.text ? [...compressed.transforms, REPEATS_TRANSFORM] : compressed.transforms;
  context.lineTraces?.set(handle, { compressed, deduplicatedText: text, referencedLines });
  return { ...commonFields, replacement: { text }, lossy, referencedSourceIds, reason, transforms, tokensAfter };
}
