import { computeIdf } from '../util/compute-idf.ts';
import type { Line } from './outline.ts';

const MAX_SECTION_LINES = 8;
const STOP_WORD = /^(an?|the|of|in|on|for|to|and|or|is|its?|with|find|show|what|where|row)$/;
const REFERENCE = /\b(link|button|textbox|checkbox|radio|combobox|item|option|tab)\d+\b/g;

function extractTerms(query: string): string[] {
  const words = query.toLowerCase().match(/[\p{L}\p{N}]\S*(?<=[\p{L}\p{N}\p{M}])|[\p{L}\p{N}]/gu) ?? [query];
  const significantTerms = words.filter((word) => !STOP_WORD.test(word));
  return [...new Set(significantTerms.length > 0 ? significantTerms : words)];
}

/**
 * Matches `term` as a substring, but not inside a longer number: "refund" matches "refunds", and 17 does not match 170.
 */
function createTermPattern(term: string): RegExp {
  const start = /^\d/.test(term) ? '(?<!\\d)' : '';
  const end = /\d$/.test(term) ? '(?!\\d)' : '';
  return new RegExp(start + RegExp.escape(term) + end, 'i');
}

/**
 * Returns the best matches, highest score first. Each term of `query` selects its own lines, so one query can name
 * several elements.
 */
function findBestMatches(lines: Line[], query: string): Line[] {
  const terms = extractTerms(query);
  const searchTextByLine = new Map(
    lines.map((line) => {
      const text = line.full.replace(/ <\S+>/g, (url) => (query.includes('/') ? url : ''));
      return [line, text.replace(REFERENCE, (ref, kind) => (terms.includes(ref) ? ref : kind))];
    }),
  );
  const findMatchingLines = (pattern: RegExp) => lines.filter((line) => pattern.test(searchTextByLine.get(line) ?? ''));
  const matchesByTerm = terms.map(createTermPattern).map(findMatchingLines);
  // Terms that are adjacent in both the query and the line are scored again as a bigram.
  const bigrams = terms
    .slice(1)
    .map((term, index) => `${createTermPattern(terms[index] ?? '').source}\\W+${createTermPattern(term).source}`);

  // The lines of a group share one score: a card's title may match one term, and its button another.
  const scores = new Map<Line | Line[], number>();
  const getScoringUnit = (line: Line) => line.group ?? line;
  for (const matches of [...matchesByTerm, ...bigrams.map((bigram) => findMatchingLines(new RegExp(bigram, 'i')))]) {
    const idf = computeIdf(matches.length, lines.length);
    for (const unit of new Set(matches.map(getScoringUnit))) scores.set(unit, (scores.get(unit) ?? 0) + idf);
  }
  const getScore = (line: Line) => scores.get(getScoringUnit(line)) ?? 0;

  // Process the rarest term first. A term that already matches in `contextLines` selects no further lines.
  const bestLines = new Set<Line>();
  const contextLines = new Set<Line | undefined>();
  for (const matches of matchesByTerm.toSorted((a, b) => a.length - b.length)) {
    const isCommonTerm = matches.length > Math.max(MAX_SECTION_LINES, lines.length / 4);
    if ((isCommonTerm && bestLines.size > 0) || matches.some((line) => contextLines.has(line))) continue;
    const topScore = matches.reduce((max, line) => Math.max(max, getScore(line)), 0);
    for (const line of matches.filter((match) => getScore(match) === topScore)) {
      bestLines.add(line);
      for (const contextLine of [line, line.parent, line.heading, ...(line.group ?? [])]) contextLines.add(contextLine);
    }
  }
  return [...bestLines].sort((a, b) => getScore(b) - getScore(a));
}

/** Returns the lines under the heading or label `headLine`, which is at `index` in `lines`. */
function getSectionLines(lines: Line[], index: number, headLine: Line): Line[] {
  const next = lines.slice(index + 1, index + 1 + MAX_SECTION_LINES);
  const isDescendant = (line?: Line): boolean =>
    line !== undefined && (line.parent === headLine || isDescendant(line.parent));
  const end = next.findIndex((line) => (headLine.level ? (line.level ?? 7) <= headLine.level : !isDescendant(line)));
  return end < 0 ? next : next.slice(0, end);
}

/** Returns the lines that match `query`, each followed by its context lines, highest score first. */
export function filterLinesByQuery(lines: Line[], query: string): Line[] {
  const indexes = new Map(lines.map((line, index) => [line, index]));
  const withContext = findBestMatches(lines, query).flatMap((line) => {
    const role = line.parent?.role ?? '';
    const parent = /^(header|dialog|alertdialog|iframe|group|control)$/.test(role) ? line.parent : undefined;
    const heading = role === 'header' ? undefined : line.heading;
    return [line, parent, heading, ...(line.group ?? getSectionLines(lines, indexes.get(line) ?? 0, line))];
  });
  return [...new Set(withContext)].filter((line) => line !== undefined);
}
