import { pairEqualKeys, selectOrderedPairs } from '../util/align-sequences.ts';
import type { Line } from './outline.ts';

export interface LineDiff {
  /** Lines that are new, modified or moved. */
  added: Line[];
  /** Lines that were removed and that no added line supersedes. */
  removed: Line[];
}

const REFERENCE = /\b[a-z]+\d+(?= "| \[| =|\||$)/g;
/** Narrower than `REFERENCE`, which also matches a cell such as `node12`. */
const LABELLED_REFERENCE_NUMBER = /(?<=\b[a-z]+)\d+(?= ")|(?<=\b(?:checkbox|radio|button|textbox|combobox|item))\d+\b/g;

const extractReferences = ({ text }: Line) => text.match(REFERENCE) ?? [];

export function diffLines(before: Line[], after: Line[]): LineDiff {
  const getKeys = (lines: Line[]) => lines.map(({ text }) => text.trim());
  const pairs = pairEqualKeys(getKeys(before), getKeys(after));
  const unmovedLines = new Set(selectOrderedPairs(pairs).map(([, newIndex]) => after[newIndex]));
  const matchedIndexes = new Set(pairs.map(([oldIndex]) => oldIndex));
  const added = after.filter((line) => !unmovedLines.has(line));
  // A field whose value changed is reported once, as added, and not also as removed.
  const updatedReferences = new Set(added.flatMap(extractReferences));
  const isUpdatedLine = (line: Line) => {
    const references = extractReferences(line);
    return references.length > 0 && references.every((ref) => updatedReferences.has(ref));
  };
  return { added, removed: before.filter((line, index) => !matchedIndexes.has(index) && !isUpdatedLine(line)) };
}

/**
 * Returns those of `candidates`, which are lines of `page`, whose text is more frequent there than in `otherPage`,
 * ignoring the numbers of references.
 */
export function selectUnmatchedLines(candidates: Line[], otherPage: Line[], page: Line[]): Line[] {
  const getContent = ({ text }: Line) => text.trim().replace(LABELLED_REFERENCE_NUMBER, '');
  const surplusCounts = new Map<string, number>();
  const addCount = (line: Line, count: number) => {
    const content = getContent(line);
    const total = (surplusCounts.get(content) ?? 0) + count;
    surplusCounts.set(content, total);
    return total;
  };
  for (const line of page) addCount(line, 1);
  for (const line of otherPage) addCount(line, -1);
  return candidates.filter((line) => addCount(line, -1) >= 0);
}
