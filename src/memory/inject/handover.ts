// A short hand-over from the last session on a branch: its task, its outcome, and what it left open. Every part is a
// quotation, so no model is called.
import { formatLocalDate } from '../../util/format-local-date.ts';
import { removeHarnessText } from '../capture/remove-harness-text.ts';
import type { NewObservation, Observation } from '../observation.ts';
import { computeDigest } from '../store/compute-digest.ts';
import type { MemoryStore } from '../store/open-store.ts';
import { selectObservations } from '../store/read-observations.ts';
import { findTaskPrompt } from '../store/sessions.ts';
import { toSingleLine } from '../truncate.ts';
import { applyCavemanGrammar } from './caveman-grammar.ts';
import type { InjectionCandidate } from './inject.ts';
import { splitSentences } from './split-sentences.ts';

const DAY_MS = 86_400_000;
/** A topic branch has one task. Consecutive sessions on a trunk are related only if they are close in time. */
const [MAX_AGE_MS, MAX_TRUNK_AGE_MS] = [30 * DAY_MS, 3 * DAY_MS];
const TRUNK_BRANCH = /^(?:main|master|trunk|develop|dev|next)$/;
const [TASK_CHARS, REQUEST_CHARS, OUTCOME_CHARS, OPEN_CHARS] = [200, 120, 360, 280];

/** Unpushed or uncommitted work is not listed: it changes between sessions, and git reports it. */
const OPEN_ITEM =
  /\b(?:still (?:\w+ )?(?:open|fail|need|missing|pending|broken|to|un)|remain(?:s|ing)\b|not yet|todo|next steps?|(?:as|for) (?:a )?follow-up|follow-ups?(?::|$)|(?:haven't|have not|didn't|did not|couldn't|could not|not) (?:been )?(?:run|test|verif|fix|implement)|un(?:tested|resolved)|left (?:to do|open|for)|blocked (?:on|by)|you(?:'ll)? need to)|^(?:#+ )?(?:open|next)\b.{0,12}(?::|$)/i;
const DELIVERED = /(?<!not |n't |un)\b(?:committed|amended|pushed|merged|released)\b/i;
const NOTHING_OPEN = /\b(?:no|nothing|none|0)\b(?: \S+){0,3} (?:remain|left|still|un|follow)/i;

/** Returns the indexes of the sentences that state open work. A heading or lead-in includes the items after it. */
const findOpenIndexes = (sentences: string[]) =>
  sentences.flatMap((sentence, index) => {
    if (!OPEN_ITEM.test(sentence) || NOTHING_OPEN.test(sentence)) return [];
    return /^#|:$/.test(sentence) ? [index, index + 1, index + 2] : index;
  });

function formatReply({ id, content }: Observation): string[] {
  const sentences = splitSentences(content);
  const openIndexes = new Set(findOpenIndexes(sentences));
  function joinSentences(isOpen: boolean, maxChars: number): string {
    const text = sentences
      .filter((sentence, index) => openIndexes.has(index) === isOpen && !sentence.startsWith('#'))
      .map((sentence) => (/[.:!?]$/.test(sentence) ? sentence : `${sentence};`))
      .join('\n');
    return toSingleLine(applyCavemanGrammar(text.replace(/;$/, '')), maxChars);
  }
  const [outcome, openWork] = [joinSentences(false, OUTCOME_CHARS), joinSentences(true, OPEN_CHARS)];
  return [
    ...(outcome ? [`Outcome (#${id}): ${outcome}`] : []),
    ...(openWork ? [`Still open (#${id}): ${openWork}`] : []),
  ];
}

/** The current session is its own predecessor only if `isContextReset`; otherwise the agent already has its history. */
export function getHandoverCandidates(
  store: MemoryStore,
  { session_id, branch, ts }: NewObservation,
  isContextReset: boolean,
): InjectionCandidate[] {
  const isTrunk = TRUNK_BRANCH.test(branch ?? 'main');
  const maxAgeMs = isTrunk ? MAX_TRUNK_AGE_MS : MAX_AGE_MS;
  const findLastReply = (clause: string, value: string | number) =>
    selectObservations(
      store,
      `${clause} AND branch IS ? AND kind = 'assistant_reply' AND retired IS NULL ORDER BY ts DESC, id DESC LIMIT 1`,
      value,
      branch ?? null,
    )[0];
  const reply =
    (isContextReset && findLastReply('session_id = ?', session_id)) || findLastReply('ts > ?', ts - maxAgeMs);
  const isOwnSession = reply?.session_id === session_id;
  if (!reply || (isOwnSession && !isContextReset)) return [];

  // On a trunk, the session after a delivered task usually starts an unrelated one.
  const isFinished = DELIVERED.test(reply.content) && findOpenIndexes(splitSentences(reply.content)).length === 0;
  if (isTrunk && isFinished && !isOwnSession) return [];

  const prompts = selectObservations(
    store,
    "session_id = ? AND kind = 'user_prompt' AND retired IS NULL ORDER BY ts, id",
    reply.session_id,
  )
    .map((prompt) => ({ ...prompt, content: removeHarnessText(prompt.content) }))
    .filter(({ content }) => content);
  const answeredPrompts = prompts.filter((prompt) => prompt.ts <= reply.ts);
  // The prompt that created the branch was submitted on another one.
  const firstIndex = answeredPrompts.findIndex((prompt) => prompt.branch === branch);
  const task = findTaskPrompt(answeredPrompts.slice(firstIndex < 0 ? -1 : Math.max(0, firstIndex - 1)));
  if (!task) return [];
  const formatRequest = (label: string, prompt: Observation | undefined) =>
    prompt && prompt !== task ? [`${label} (#${prompt.id}): ${toSingleLine(prompt.content, REQUEST_CHARS)}`] : [];
  const text = [
    `[${isOwnSession ? 'this session' : 'last session'}${branch ? ` on ${branch}` : ''}, ${formatLocalDate(reply.ts)}]`,
    `Task (#${task.id}): ${toSingleLine(task.content, TASK_CHARS)}`,
    ...formatRequest('Last request', answeredPrompts.at(-1)),
    ...formatReply(reply),
    ...formatRequest(
      'Request without a reply',
      prompts.findLast((prompt) => prompt.ts > reply.ts && prompt.branch === branch),
    ),
  ].join('\n');
  return [{ digest: computeDigest(reply.content), text }];
}
