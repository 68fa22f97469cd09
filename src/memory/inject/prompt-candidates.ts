// Injection candidates for a prompt: facts that match it, and what the agent concluded on its subject in other sessions.
// Tool calls are never injected, and an earlier prompt only together with its answer.
import { removeHarnessText } from '../capture/remove-harness-text.ts';
import { searchGlobalFacts } from '../global-memory.ts';
import { isNote, type Observation } from '../observation.ts';
import type { Memory } from '../open-memory.ts';
import { extractQueryTerms } from '../search/query-terms.ts';
import { getQueryCoverage } from '../search/rank.ts';
import { type SearchHit, searchObservations } from '../search/search.ts';
import { containsTermStems, createSnippet } from '../search/snippet.ts';
import { estimateObservationCount } from '../store/global-ids.ts';
import { getPositionKeyRange } from '../store/position-key.ts';
import { selectObservations } from '../store/read-observations.ts';
import { findSessionNumber } from '../store/sessions.ts';
import { toSingleLine } from '../truncate.ts';
import { createInjectionCandidate, type InjectionCandidate, MAX_NOTE_CHARS } from './inject.ts';

const SEARCH_LIMIT = 20;
const [MAX_FACTS, MAX_TURNS] = [3, 1];
/** The fraction of the prompt's term weight that a session turn must match. */
const MIN_TURN_COVERAGE = 0.5;
const [QUESTION_CHARS, ANSWER_CHARS] = [200, 400];
/** An excerpt is redundant unless more than this fraction of its terms is absent from the prompt. */
const MIN_NOVEL_TERM_RATIO = 0.15;

/**
 * Words that name a routine step instead of a subject. "Look at the PR comments" matches every earlier request like it,
 * and their answers are about other pull requests.
 */
const WORKFLOW_TERM =
  /^(?:(?:commit|push|pull|merge|rebase|review|comment|branch|change|check|look|fix|add|update|create|open|run|test|lint|error|bug|problem|issue|conflict|fail|work|make|take|give|need|want|think|file|code|repo|finding|suggestion|step|thing)(?:s|es|d|ed|ing|ted)?|prs?|ci|main|master|latest|onto|new|now|next|ok|yes|yeah|see|go|get|use|sure|still|one|like|short|description|meaningful|\d{1,2})$/;

/** All but the last segment of a URL, which links to different issues of one repository have in common. */
const URL_PREFIX = /https?:\/\/\S{1,500}\/(?=\S)/g;

/** Marks a guess or an open investigation, which a later turn may have refuted. */
const TENTATIVE_WORD =
  /\b(?:speculat\w+|hypothes[ie]s|suspect|guess|allegedly|presumably|probably|maybe|might|whether|not sure)\b/i;

/**
 * The IDF sum below which a match among `observationCount` observations is probably coincidental. It is lower for a
 * small database, which has fewer coincidences.
 */
const getMinIdfSum = (observationCount: number) =>
  Math.log(observationCount) + Math.min(3, Math.log(observationCount) - 4);

/** Tests `excerpt` rather than the full content, because a long text contains most terms somewhere. */
const findMatchedTerms = ({ terms, content }: SearchHit, excerpt: string) =>
  terms.filter(({ term }) => excerpt === content || containsTermStems(excerpt.toLowerCase(), term));

function isRelevantFact(hit: SearchHit, excerpt: string): boolean {
  const matchedTerms = findMatchedTerms(hit, excerpt);
  return getQueryCoverage(matchedTerms) >= (matchedTerms.length > 1 ? 0.15 : 0.3);
}

/** Returns true if `term` occurs in the session before its latest observation, which is the prompt. */
function isKnownToSession(memory: Memory, sessionNumber: number, term: string): boolean {
  const [firstKey, lastKey] = getPositionKeyRange(sessionNumber).map(BigInt) as [bigint, bigint];
  const sql = 'SELECT 1 FROM words(?) WHERE rowid BETWEEN ? AND ? LIMIT 1 OFFSET 1';
  return Boolean(memory.queryValue(sql, `"${term}"`, firstKey, lastKey));
}

/**
 * A turn must match a subject that is new to the session. A follow-up such as "now fix the real bug" refers to the
 * conversation, and its matches in other sessions are coincidences.
 */
function isRelevantTurn(memory: Memory, sessionNumber: number, hit: SearchHit): boolean {
  const matchedTerms = findMatchedTerms(hit, hit.snippet);
  if (getQueryCoverage(matchedTerms) < MIN_TURN_COVERAGE || TENTATIVE_WORD.test(hit.snippet)) return false;
  const subjectWords = matchedTerms.filter(
    ({ term }) => !term.includes(' ') && !WORKFLOW_TERM.test(term) && !isKnownToSession(memory, sessionNumber, term),
  );
  return (
    subjectWords.length > 1 &&
    subjectWords.reduce((sum, { rarity }) => sum + rarity, 0) >= getMinIdfSum(estimateObservationCount(memory))
  );
}

function hasNovelTerms(excerpt: string, prompt: string): boolean {
  const terms = extractQueryTerms(excerpt);
  return (
    terms.filter((term) => !term.split(' ').every((word) => prompt.toLowerCase().includes(word))).length >
    MIN_NOVEL_TERM_RATIO * terms.length
  );
}

/** Returns the reply that ends the turn of `prompt`, unless another prompt came first. */
function findAnswer(memory: Memory, { session_id, ts, id }: Observation): Observation | undefined {
  const [nextMessage] = selectObservations(
    memory,
    "session_id = ? AND (ts, id) > (?, ?) AND kind IN ('user_prompt', 'assistant_reply') ORDER BY ts, id LIMIT 1",
    session_id,
    ts,
    id,
  );
  return nextMessage?.kind === 'assistant_reply' && !nextMessage.retired ? nextMessage : undefined;
}

function toTurnCandidates(memory: Memory, hit: SearchHit, prompt: string): InjectionCandidate[] {
  if (hit.kind !== 'user_prompt')
    return hasNovelTerms(hit.snippet, prompt) ? [createInjectionCandidate(hit, hit.snippet)] : [];
  const answer = removeHarnessText(hit.content) === hit.content && findAnswer(memory, hit);
  if (!answer) return [];
  const question = createInjectionCandidate(hit, toSingleLine(hit.snippet, QUESTION_CHARS));
  const { digest, text } = createInjectionCandidate(
    answer,
    createSnippet(answer.content, extractQueryTerms(prompt), ANSWER_CHARS),
  );
  return [{ digest, text: `${question.text}\n${text}` }];
}

export async function getPromptCandidates(
  memory: Memory,
  sessionId: string,
  prompt: string,
): Promise<InjectionCandidate[]> {
  const sessionNumber = findSessionNumber(memory, sessionId) as number;
  const hits = searchObservations(memory, prompt.replaceAll(URL_PREFIX, ''), {
    limit: SEARCH_LIMIT,
    excludedSessionNumber: sessionNumber,
  }).filter(({ session_id, kind }) => session_id !== sessionId && kind !== 'tool_use' && kind !== 'lesson');
  const facts = [...hits.filter(isNote), ...(await searchGlobalFacts(memory, prompt))]
    .map((hit) => ({ hit, excerpt: hit.content.length <= MAX_NOTE_CHARS ? hit.content : hit.snippet }))
    .filter(({ hit, excerpt }) => isRelevantFact(hit, excerpt) && hasNovelTerms(excerpt, prompt))
    .map(({ hit, excerpt }) => createInjectionCandidate(hit, excerpt));
  const turns = hits
    .filter((hit) => !isNote(hit) && isRelevantTurn(memory, sessionNumber, hit))
    .flatMap((hit) => toTurnCandidates(memory, hit, prompt));
  return [...facts.slice(0, MAX_FACTS), ...turns.slice(0, MAX_TURNS)];
}
