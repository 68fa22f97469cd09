// Derives a lesson from a call that fails at least twice and then succeeds. No model is called: the lesson quotes the
// recorded observations.

import type { Observation } from '../observation.ts';
import { addObservation } from '../store/add-observation.ts';
import type { MemoryStore } from '../store/open-store.ts';
import { IS_NOTE, selectObservations } from '../store/read-observations.ts';
import { softDeleteObservations } from '../store/soft-delete.ts';
import { toSingleLine } from '../truncate.ts';
import { READ_ONLY_CALL, STEP_SEPARATOR } from './call-identity.ts';
import { computeFailureSignature, findErrorLine } from './failure-signature.ts';

const MIN_FAILURES = 2;
const LOOKBACK_CALL_COUNT = 60;
const MAX_STEPS = 4;
const [CONTEXT_CHARS, STEP_CHARS] = [160, 240];

const EDIT_CALL = /^(?:\w*edit|write|write_file|replace|apply_patch) /i;

/** A success after one of these ran on other code, so it does not show a fix. */
const BASELINE_CALL = /\bgit (?:stash|checkout|switch)\b/;

/** An interpreter that reads its script from stdin. Two such calls run unrelated programs. */
const STDIN_SCRIPT_CALL = /^(?:python|node|ruby|perl|php|bash|sh|psql)$/;

const getActionLine = ({ content }: Observation) =>
  toSingleLine(content.replace(/\n.*/s, '').replace(/^(\S+) failed:/, '$1:'), STEP_CHARS);

/** The action of a multi-line command is not delimited from its output, so the output is identified by its signature. */
function getErrorLine({ content, call = '', failure }: Observation): string {
  const lines = content.split('\n');
  const outputs = lines.map((_, index) => lines.slice(index + 1).join('\n'));
  return findErrorLine(outputs.find((output) => computeFailureSignature(call, output) === failure) ?? '');
}

const isMutatingCall = ({ call = '', content }: Observation) =>
  !/^\S+ failed:/.test(content) && !READ_ONLY_CALL.test(call);

/** Returns the last component of the directory that the command changes to, if any. */
const getDirectoryName = (observation: Observation) =>
  /\bcd (?:[^;&]*\/)?([^\s;&/"']+)\/?["']? ?[;&]/.exec(getActionLine(observation))?.[1];

/** Returns true if `success` ran every program that `attempt` ran, and not in another package's directory. */
const isRetriedBy = (attempt: Observation, success: Observation) =>
  new Set([attempt, success].flatMap((call) => getDirectoryName(call) ?? [])).size <= 1 &&
  (attempt.call ?? '').split(STEP_SEPARATOR).every((step) => success.call?.split(STEP_SEPARATOR).includes(step));

/** Formats an edit with its changed text, and a command without its output. */
const formatStep = (step: Observation) =>
  EDIT_CALL.test(step.call ?? '') ? toSingleLine(step.content, STEP_CHARS) : getActionLine(step);

function describeFix(steps: Observation[], lastFailure: Observation, success: Observation): string {
  if (getActionLine(success) !== getActionLine(lastFailure))
    return [...steps.map(formatStep), getActionLine(success)].join('; then ');
  return steps.length > 0
    ? `${steps.map(formatStep).join('; then ')}; then the same call worked`
    : 'none recorded; the same call worked when tried again';
}

/**
 * Returns the active lessons for the signature `failure`, newest first. A lesson's `failure` column has one signature
 * per line.
 */
export const findLessons = (store: MemoryStore, failure: string): Observation[] =>
  selectObservations(
    store,
    `${IS_NOTE} AND kind = 'lesson' AND retired IS NULL AND instr(char(10) || failure || char(10), ?) ORDER BY ts DESC, id DESC`,
    `\n${failure}\n`,
  );

/** Fast pre-check that avoids reading full rows for the majority of calls, which have no recent failure. */
const hasRecentFailure = (store: MemoryStore, { session_id, call = '' }: Observation) =>
  store.queryValue(
    `SELECT 1 FROM (SELECT call, failure FROM observations WHERE session_id = ? ORDER BY ts DESC LIMIT ${2 * LOOKBACK_CALL_COUNT})
     WHERE failure IS NOT NULL AND instr(?, call)`,
    session_id,
    call,
  );

/** Records the lesson that `success` completes, if any. Call it after `success` is stored. */
export function recordLesson(store: MemoryStore, success: Observation): void {
  if (STDIN_SCRIPT_CALL.test(success.call ?? '') || !hasRecentFailure(store, success)) return;
  const selectEarlierObservations = (clause: string, limit: number) =>
    selectObservations(
      store,
      `session_id = ? AND id < ? AND retired IS NULL AND ${clause} ORDER BY ts DESC, id DESC LIMIT ?`,
      success.session_id,
      success.id,
      limit,
    );
  const recentCalls = selectEarlierObservations("kind = 'tool_use'", LOOKBACK_CALL_COUNT).reverse();
  const attempts = recentCalls.filter((attempt) => isRetriedBy(attempt, success));
  const failures = attempts.slice(attempts.findLastIndex(({ failure }) => !failure) + 1);
  const lastFailure = failures.at(-1);
  if (!lastFailure || failures.length < MIN_FAILURES) return;

  // Steps before the last occurrence of an error did not fix it. A lesson covers the original error only if it can
  // quote every later step, and otherwise the last error alone.
  const listStepsAfter = ({ id }: Observation) => recentCalls.filter((step) => step.id > id && isMutatingCall(step));
  const firstFailure = [
    failures.findLast(({ failure }) => failure === failures[0]?.failure) ?? lastFailure,
    lastFailure,
  ].find((failure) => listStepsAfter(failure).length <= MAX_STEPS);
  if (!firstFailure) return;
  const steps = listStepsAfter(firstFailure);
  if ([...steps, success].some(({ call = '' }) => BASELINE_CALL.test(call))) return;

  const [prompt] = selectEarlierObservations("kind = 'user_prompt'", 1);
  const errors = [...new Set([firstFailure, lastFailure].map(getErrorLine))].filter(Boolean);
  const content = [
    `context: ${prompt ? toSingleLine(prompt.content, CONTEXT_CHARS) : success.call}`,
    `fail: ${[getActionLine(firstFailure), ...errors].join(' → ')}`,
    `fix: ${describeFix(steps, lastFailure, success)}`,
  ].join('\n');
  const failure = [...new Set([firstFailure.failure, lastFailure.failure])].join('\n');
  const outdatedLessons = findLessons(store, lastFailure.failure ?? '').filter(
    (lesson) => lesson.call === success.call && lesson.failure === failure,
  );
  softDeleteObservations(
    store,
    outdatedLessons.map(({ id }) => id),
    'superseded',
  );
  const provenance = [...(prompt ? [prompt] : []), ...failures, ...steps, success]
    .map(({ id }) => id)
    .sort((a, b) => a - b);
  const { session_id, ts, agent, call } = success;
  addObservation(store, { session_id, ts, agent, call, kind: 'lesson', content, failure, provenance });
}
