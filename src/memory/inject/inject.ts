// Selects the candidates to inject into a session, without duplicates and within the token limit.
import { estimateTokens } from '../../engine/estimate-tokens.ts';
import { formatObservationLabel, type Observation } from '../observation.ts';
import type { Memory } from '../open-memory.ts';
import { computeDigest } from '../store/compute-digest.ts';
import { compressObservation } from './caveman-grammar.ts';
import { wrapInContextTag } from './context-tag.ts';

/** Safety margin: token counts are estimates, but `maxInjectTokens` is a hard limit. */
const TOKEN_SAFETY_RATIO = 0.85;
/** A session's total budget, as a multiple of the per-injection limit. */
const SESSION_BUDGET_MULTIPLIER = 3;

/** Maximum number of characters injected from one note. */
export const MAX_NOTE_CHARS = 1000;

export interface InjectionCandidate {
  /** Hash of the full content, independent of the excerpt in `text`. */
  digest: number;
  text: string;
}

/** A lesson is injected on 'recurrence' of its failure, which is exempt from the session's total budget. */
export type InjectionTrigger = 'background' | 'recurrence';

export const createInjectionCandidate = (observation: Observation, excerpt: string): InjectionCandidate => ({
  digest: computeDigest(observation.content),
  text: `[${formatObservationLabel(observation)}] ${compressObservation({ kind: observation.kind, content: excerpt })}`,
});

const getTokenLimit = ({ settings }: Memory) => Math.floor(settings.maxInjectTokens * TOKEN_SAFETY_RATIO);

/** Returns the tokens available to the entries of one injection, excluding the context tag and preface. */
export const getTokenBudget = (memory: Memory): number =>
  getTokenLimit(memory) - estimateTokens(wrapInContextTag([])) - 1;

const wasInjected = (memory: Memory, sessionId: string, { digest }: InjectionCandidate) =>
  Boolean(memory.queryValue('SELECT 1 FROM injections WHERE session_id = ? AND digest = ?', sessionId, digest));

/** Selects `candidates` in order and returns them wrapped in the context tag, or undefined if none is selected. */
export function injectCandidates(
  memory: Memory,
  sessionId: string,
  candidates: InjectionCandidate[],
  trigger: InjectionTrigger,
): string | undefined {
  if (candidates.length === 0) return undefined;
  return memory.runTransaction(() => {
    const usedTokens = memory.queryValue(
      'SELECT total(tokens) FROM injections WHERE session_id = ?',
      sessionId,
    ) as number;
    const tokenLimit = getTokenLimit(memory);
    let remainingTokens =
      trigger === 'recurrence' ? tokenLimit : Math.min(tokenLimit, SESSION_BUDGET_MULTIPLIER * tokenLimit - usedTokens);
    const entries: string[] = [];
    for (const candidate of candidates) {
      const tokens = estimateTokens(entries.length === 0 ? wrapInContextTag([candidate.text]) : candidate.text) + 1;
      if (tokens > remainingTokens || wasInjected(memory, sessionId, candidate)) continue;
      memory.runStatement('INSERT INTO injections VALUES (?, ?, ?, ?)', sessionId, candidate.digest, trigger, tokens);
      entries.push(candidate.text);
      remainingTokens -= tokens;
    }
    return entries.length > 0 ? wrapInContextTag(entries) : undefined;
  });
}
