// The selector for all formats: applies its rules in order, each within its budget. The query is applied last, with a
// budget of its own, so a chunk that is selected without a query is selected with every query.
import { AGENT_TRUNCATION_NOTICE } from '../render/markers.ts';
import type { Chunk } from './chunk.ts';
import { createQueryRuleInput, QUERY_RULES } from './query-rules.ts';
import {
  createRuleInput,
  EVIDENCE_RULES,
  FAILURE_RULES,
  FILL_RULES,
  type SelectionOptions,
  type SelectionRule,
} from './selection-rules.ts';

const SELECTED = 1;
/** The level of a chunk that is selected as a failure, an extreme or one of the best matches. */
export const NOTABLE = 2;

/** Omission markers list the labels of their chunks if all labels fit in this fraction of the budget. */
const LABEL_BUDGET_RATIO = 0.7;
/** The approximate length of the omission marker next to a selected chunk. */
const OMISSION_MARKER_CHARS = 24;
/** A run of at most this many characters is selected, because its marker would cost as much. */
const MIN_OMISSION_CHARS = 40;

export interface Selection {
  /** For each chunk: 0 if it is omitted, otherwise `SELECTED` or `NOTABLE`. */
  levels: Uint8Array;
  /** Whether the budget allows omission markers to list the `shortLabel` of their chunks. */
  includeLabels: boolean;
}

function selectShortRuns(chunks: Chunk[], levels: Uint8Array): void {
  for (let start = 0, end = 0; start < chunks.length; start = ++end) {
    let charCount = 0;
    for (; end < chunks.length && !levels[end]; end++) charCount += (chunks[end] as Chunk).text.length + 1;
    if (charCount <= MIN_OMISSION_CHARS) levels.fill(SELECTED, start, end);
  }
}

export function selectChunks(chunks: Chunk[], options: SelectionOptions): Selection {
  const { budget } = options;
  const input = createRuleInput(chunks, options);
  const levels = new Uint8Array(chunks.length);
  let usedChars = 0;

  const selectChunk = (index: number | undefined, level: number) => {
    for (
      let currentIndex = index;
      currentIndex !== undefined && !levels[currentIndex];
      currentIndex = chunks[currentIndex]?.parentIndex
    ) {
      const chunk = chunks[currentIndex] as Chunk;
      usedChars +=
        chunk.text.length + (levels[currentIndex - 1] || levels[currentIndex + 1] ? 1 : OMISSION_MARKER_CHARS);
      levels[currentIndex] = SELECTED;
      for (const labelIndex of chunk.labelIndexes ?? []) selectChunk(labelIndex, SELECTED);
    }
    if (index !== undefined) levels[index] = Math.max(level, levels[index] as number);
  };
  const applyRules = <Input>(rules: Record<string, SelectionRule<Input>>, input: Input) => {
    for (const { budgetRatio, getTotalRatio, isNotable, findCandidates } of Object.values(rules)) {
      const limit = Math.min(
        budgetRatio ? usedChars + budget * budgetRatio : Infinity,
        getTotalRatio ? budget * getTotalRatio(input) : Infinity,
      );
      for (const index of findCandidates(input)) {
        if (!isNotable && usedChars >= limit) break;
        const chunk = chunks[index];
        if (chunk && (levels[index] || usedChars + chunk.text.length <= limit))
          selectChunk(index, isNotable ? NOTABLE : SELECTED);
      }
    }
  };

  chunks.forEach(({ isPinned, isRequired }, index) => {
    if (isPinned || isRequired) selectChunk(index, NOTABLE);
  });
  const truncationIndex = chunks.findIndex(({ text }) => AGENT_TRUNCATION_NOTICE.test(text));
  if (truncationIndex >= 0) selectChunk(truncationIndex, NOTABLE);
  usedChars = 0;

  applyRules(FAILURE_RULES, input);
  // Most of the budget remains for the other rules, however much the failures used.
  usedChars = Math.min(usedChars, budget / 4);
  applyRules(EVIDENCE_RULES, input);

  const labelChars = chunks.reduce(
    (sum, { shortLabel }, index) => sum + (shortLabel && !levels[index] ? shortLabel.length + 2 : 0),
    0,
  );
  const includeLabels = labelChars > 0 && labelChars <= budget * LABEL_BUDGET_RATIO;
  if (includeLabels) usedChars += labelChars;
  applyRules(FILL_RULES, input);
  if (chunks.length > 0 && !levels.some(Boolean)) selectChunk(0, SELECTED);

  const { terms, requestsMinOrMax } = options.parsedQuery;
  usedChars = 0;
  if (terms.length > 0) for (const chunk of chunks) chunk.text = chunk.renderForQuery?.() ?? chunk.text;
  if ((terms.length > 0 || requestsMinOrMax) && levels.includes(0))
    applyRules(QUERY_RULES, createQueryRuleInput(input));
  selectShortRuns(chunks, levels);
  return { levels, includeLabels };
}
