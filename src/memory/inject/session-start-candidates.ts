// Injection candidates for session start: facts, the user's repeated rules, a hand-over, and Claude Code's notes.
import { lstatSync } from 'node:fs';
import { basename, join } from 'node:path';
import { estimateTokens } from '../../engine/estimate-tokens.ts';
import { formatLocalDate } from '../../util/format-local-date.ts';
import { readTextFile } from '../../util/read-text-file.ts';
import { getClaudeMemoryDirectory } from '../claude-memory-directory.ts';
import { getGlobalTarget } from '../global-memory.ts';
import type { NewObservation } from '../observation.ts';
import type { Memory } from '../open-memory.ts';
import { sanitizeText } from '../privacy/sanitize-text.ts';
import { runWithExistingMemory } from '../run-with-memory.ts';
import { computeDigest } from '../store/compute-digest.ts';
import type { MemoryStore } from '../store/open-store.ts';
import { IS_NOTE, selectObservations } from '../store/read-observations.ts';
import { truncateEnd } from '../truncate.ts';
import { getHandoverCandidates } from './handover.ts';
import { createInjectionCandidate, getTokenBudget, type InjectionCandidate, MAX_NOTE_CHARS } from './inject.ts';
import { findRepeatedRules } from './repeated-rules.ts';

const MAX_FILE_LINES = 200;
const MAX_FILE_CHARS = 50_000;
const MAX_FACTS = 150;
/** Rules and the hand-over are ordered after this many facts, so that facts cannot use the entire token budget. */
const LEADING_FACT_COUNT = 20;

/** Returns at most one candidate, with as many leading lines of `path` as fit in `tokenBudget`. */
async function getFileCandidates(path: string, tokenBudget: number): Promise<InjectionCandidate[]> {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return [];
  const leadingText = (readTextFile(path) ?? '').split(/\r?\n/, MAX_FILE_LINES).join('\n');
  const lines = (await sanitizeText(truncateEnd(leadingText, MAX_FILE_CHARS))).split('\n');
  const heading = `[${basename(path)} ${formatLocalDate(stats.mtimeMs)}, claude]`;
  const continuationNote = `… The rest is in ${path}`;
  let remainingTokens = tokenBudget - estimateTokens(heading + continuationNote) - 3;
  const includedLines: string[] = [];
  for (const line of lines) {
    remainingTokens -= estimateTokens(`${line}\n`);
    if (remainingTokens < 0) break;
    includedLines.push(line);
  }
  const text = [heading, ...includedLines, ...(includedLines.length < lines.length ? [continuationNote] : [])].join(
    '\n',
  );
  return includedLines.some(Boolean) ? [{ digest: computeDigest(leadingText), text }] : [];
}

const estimateTotalTokens = (candidates: InjectionCandidate[]) =>
  candidates.reduce((total, { text }) => total + estimateTokens(text) + 1, 0);

/** Notes synced from Claude Code are available only through search; session start injects their index, MEMORY.md. */
const getFactCandidates = (store: MemoryStore, kind: string) =>
  selectObservations(
    store,
    `${IS_NOTE} AND kind = ? AND retired IS NULL AND (source IS NULL OR agent IS NULL) ORDER BY ts DESC, id DESC LIMIT ?`,
    kind,
    MAX_FACTS,
  ).map((note) => createInjectionCandidate(note, truncateEnd(note.content, MAX_NOTE_CHARS)));

const getRuleCandidates = (store: MemoryStore): InjectionCandidate[] =>
  findRepeatedRules(store).map(({ prompt, text, sessionCount }) => ({
    digest: computeDigest(text),
    text: `[#${prompt.id} ${formatLocalDate(prompt.ts)} said by the user in ${sessionCount} sessions] ${text}`,
  }));

/** `start` describes the session that is starting. `isContextReset` is true after a compaction or clear. */
export async function getSessionStartCandidates(
  memory: Memory,
  start: NewObservation,
  isContextReset: boolean,
): Promise<InjectionCandidate[]> {
  const { agent } = start;
  const globalFacts = await runWithExistingMemory(getGlobalTarget(memory), (store) =>
    getFactCandidates(store, 'explicit'),
  );
  const savedFacts = getFactCandidates(memory, 'explicit');
  const candidates = [
    ...savedFacts.slice(0, LEADING_FACT_COUNT),
    ...(globalFacts ?? []),
    ...getRuleCandidates(memory),
    ...getHandoverCandidates(memory, start, isContextReset),
    ...savedFacts.slice(LEADING_FACT_COUNT),
    ...getFactCandidates(memory, 'semantic'),
  ];
  if (agent === 'claude') return candidates;

  const paths = [join(getClaudeMemoryDirectory(memory.project, memory.settings), 'MEMORY.md')];
  // OpenCode reads CLAUDE.md itself.
  if (memory.notesDirectory && agent !== 'opencode') paths.push(join(memory.project, 'CLAUDE.md'));
  const tokenBudget = getTokenBudget(memory);
  const fileCandidates: InjectionCandidate[] = [];
  for (const path of paths)
    fileCandidates.push(
      ...(await getFileCandidates(
        path,
        Math.max(tokenBudget / 2, tokenBudget - estimateTotalTokens(candidates)) - estimateTotalTokens(fileCandidates),
      )),
    );
  return [...fileCandidates, ...candidates];
}
