import type { WireReplacement } from '../protocol.ts';

/** The outcome of one model call. It contains no content. Token counts are estimates, not provider-reported. */
export interface Report {
  /**
   * `applied`: a new result was replaced. `reused`: only earlier replacements were replayed. `recorded`: measured, not
   * replaced. `disabled`: the mode is `off`. `skipped`: nothing was replaced, or new results passed through after a
   * failure.
   */
  readonly status: 'applied' | 'reused' | 'skipped' | 'recorded' | 'disabled';
  readonly reason: string;
  readonly adapter: string;
  readonly logical_call_id: string;
  readonly transform_ids: readonly string[];
  /** The number of results replaced in this call. */
  readonly replacement_count: number;
  /** The number of those replacements that were replayed from an earlier call. */
  readonly reused_count: number;
  /** Total tokens of the replaced results, before and after replacement. */
  readonly tokens_before: number;
  readonly tokens_after: number;
  /** In record mode, the tokens that replacement would have saved in this call. */
  readonly tokens_would_save: number;
}

export interface CallOutcome extends Pick<Report, 'status' | 'reason'> {
  replacements?: WireReplacement[];
  reusedCount?: number;
  potentialTokensSaved?: number;
}

export function createReport(adapter: string, callId: string, outcome: CallOutcome): Report {
  const { status, reason, replacements = [], reusedCount = 0, potentialTokensSaved = 0 } = outcome;
  return Object.freeze({
    status,
    reason,
    adapter,
    logical_call_id: callId,
    transform_ids: Object.freeze([...new Set(replacements.map((replacement) => replacement.transform_id))]),
    replacement_count: replacements.length,
    reused_count: reusedCount,
    tokens_before: replacements.reduce((sum, replacement) => sum + replacement.tokens_before, 0),
    tokens_after: replacements.reduce((sum, replacement) => sum + replacement.tokens_after, 0),
    tokens_would_save: potentialTokensSaved,
  });
}
