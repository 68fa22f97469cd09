// Renders the text that the agent receives: a page, an excerpt or a diff. The original is stored before any text is
// omitted.
import { estimateTokens } from '../engine/estimate-tokens.ts';
import { diffLines, selectUnmatchedLines } from './diff-lines.ts';
import { filterLinesByQuery } from './filter-lines.ts';
import type { Line } from './outline.ts';
import { renderWithinBudget, sortByPriority } from './render-within-budget.ts';
import type { PageFilter } from './request.ts';

const MAX_REMOVED_LINES = 5;
/** Enough to show a table's new order. */
const MAX_MOVED_LINES = 10;
const REMOVED_LINE_PREFIX = /^.{0,80}/su;
/** A page of up to this many tokens costs less in full than with omission markers and a handle. */
const SMALL_PAGE_TOKENS = 80;
const VALUE_PREFIX = /^.{0,8000}/su;

/** Stores `text` and returns the marker line that says how to retrieve it, or undefined if it could not be stored. */
export type SaveOriginal = (text: string) => Promise<string | undefined>;

const joinLineText = (lines: Line[], variant: 'text' | 'full') => lines.map((line) => line[variant]).join('\n');

async function renderExcerpt(
  lines: Line[],
  candidates: Line[],
  saveOriginal: SaveOriginal,
  variant: 'text' | 'full' = 'text',
): Promise<string> {
  const { text, lineCount } = renderWithinBudget(lines, candidates, variant);
  if (lineCount === lines.length) return text;
  const marker = await saveOriginal(joinLineText(lines, 'full'));
  return marker ? `${text}\n${marker}` : joinLineText(lines, variant);
}

export async function renderPage(
  lines: Line[],
  { query, from, details }: PageFilter,
  saveOriginal: SaveOriginal,
): Promise<string> {
  if (lines.length === 0) return 'Empty.';
  const variant = details ? 'full' : 'text';
  const remainingLines = lines.slice((from ?? 1) - 1);
  const isSmall = lines.length < SMALL_PAGE_TOKENS && estimateTokens(joinLineText(lines, variant)) <= SMALL_PAGE_TOKENS;
  if (!query?.trim() || isSmall)
    return renderExcerpt(lines, from ? remainingLines : sortByPriority(lines), saveOriginal, variant);
  const matches = filterLinesByQuery(remainingLines, query);
  return `${matches.length > 0 ? '' : 'Nothing matches.\n'}${await renderExcerpt(lines, matches, saveOriginal, variant)}`;
}

function formatRemovedLines(removed: Line[]): string[] {
  const unlistedCount = removed.length - MAX_REMOVED_LINES;
  const getLinePrefix = ({ text }: Line) => text.trim().match(REMOVED_LINE_PREFIX)?.[0] ?? '';
  return [
    ...removed
      .slice(0, MAX_REMOVED_LINES)
      .map((line) => `- ${getLinePrefix(line)}${getLinePrefix(line) === line.text.trim() ? '' : '…'}`),
    ...(unlistedCount > 0 ? [`- … and ${unlistedCount} more`] : []),
  ];
}

const formatAddedLines = (added: Line[]) => added.map(({ text }) => `+ ${text.trim()}`);

/** Orders `lines` by priority, with table rows and list items last, so that they cannot displace a message. */
function sortForDiff(lines: Line[]): Line[] {
  const isRecord = ({ role }: Line) => Number(role === 'row' || role === 'item');
  return sortByPriority(lines).sort((a, b) => isRecord(a) - isRecord(b));
}

/** Renders the page that a navigation led to, without the lines that the previous page also had. */
async function renderNewPage(after: Line[], added: Line[], saveOriginal: SaveOriginal): Promise<string> {
  if (after.length - added.length < MAX_REMOVED_LINES) return renderPage(after, {}, saveOriginal);
  // Include the header of each added table row, which is needed to interpret its cells.
  const newLines = new Set(added.flatMap((line) => (line.parent?.role === 'header' ? [line, line.parent] : line)));
  const candidates = sortByPriority(after).filter((line) => newLines.has(line));
  const omittedCount = candidates.length - renderWithinBudget(after, candidates).lineCount;
  const note = omittedCount > 0 ? `${omittedCount} lines in the gaps are new.` : 'The gaps were on the last page too.';
  return `${await renderExcerpt(after, candidates, saveOriginal)}\n${note}`;
}

/**
 * Renders the diff from `before` to `after`. Lines whose text changed come first, then those that only moved or got new
 * references.
 */
export async function renderChanges(
  before: Line[],
  after: Line[],
  isNewPage: boolean,
  saveOriginal: SaveOriginal,
): Promise<string> {
  const { added, removed } = diffLines(before, after);
  if (added.length + removed.length === 0) return 'No change.';
  if (isNewPage) return renderNewPage(after, added, saveOriginal);

  const changed = selectUnmatchedLines(added, before, after);
  const changedSet = new Set(changed);
  const moved = added.filter((line) => !changedSet.has(line));
  const removedLines = formatRemovedLines(selectUnmatchedLines(removed, after, before));
  const countOmitted = (lines: Line[]) => lines.length - renderWithinBudget(after, lines).lineCount;
  if (countOmitted([...changed, ...moved]) === 0)
    return [...removedLines, ...formatAddedLines([...changed, ...moved])].join('\n');

  const candidates = sortForDiff(changed);
  if (countOmitted(candidates) > 0) {
    const excerpt = await renderExcerpt(after, candidates, saveOriginal);
    return [...removedLines, excerpt, `${countOmitted(candidates) + moved.length} lines in the gaps are new.`].join(
      '\n',
    );
  }
  return [
    ...removedLines,
    ...formatAddedLines(changed),
    `${moved.length} other lines only moved or have new references:`,
    await renderExcerpt(after, moved.slice(0, MAX_MOVED_LINES), saveOriginal),
  ].join('\n');
}

export async function renderValue(text: string, saveOriginal: SaveOriginal): Promise<string> {
  const prefix = text.match(VALUE_PREFIX)?.[0] ?? '';
  const marker = prefix === text ? undefined : await saveOriginal(text);
  return marker ? `${prefix}\n… ${text.length - prefix.length} more characters\n${marker}` : text;
}
