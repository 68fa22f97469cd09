// Selects the part of an original that a retrieve call requests, in pages that no agent truncates.
import { UserError } from '../util/user-error.ts';
import { searchPassages } from './search-passages.ts';

/** Agents truncate tool results at 40,000 characters, 50 KB or 10,000 tokens. */
const MAX_PAGE_BYTES = 32_000;

export interface Selection {
  /** `FROM-TO`, `FROM-` or one number, counting from 1. */
  lines?: string;
  query?: string;
}

export const createUnknownHandleError = (handle: string): UserError =>
  new UserError(
    `No original is stored as ${handle.slice(0, 80)}. Do not retry: run the command or tool that gave it again.`,
  );

function selectLineRange(original: string, range: string): string {
  const lines = original.split(/(?<=\n)/);
  const [, from, dash, to] = /^\s*L?(\d+)\s*(?:([-–:,]|\.\.)\s*L?(\d+)?)?\s*$/i.exec(range) ?? [];
  const [first, last] = [Number(from), Number(dash ? (to ?? lines.length) : from)];
  if (!(first >= 1 && first <= lines.length && last >= first)) {
    throw new UserError(`"${range}" is not a range of its lines. Give FROM-TO between 1 and ${lines.length}.`);
  }
  return lines.slice(first - 1, last).join('');
}

/** Returns the exact text of `lines`, the passages that match `query` with their line numbers, or all of `original`. */
export function selectText(original: string, { lines, query }: Selection): string {
  if (lines) return selectLineRange(original, lines);
  return query?.trim() ? searchPassages(original, query, MAX_PAGE_BYTES) : original;
}

/** Splits `text` at line ends where possible, and never inside a character. The pages concatenate to `text`. */
export function paginateText(text: string): string[] {
  const pages: string[] = [];
  const pageBuffer = new Uint8Array(MAX_PAGE_BYTES);
  for (let start = 0; start < text.length;) {
    const maxPage = text.slice(
      start,
      start + new TextEncoder().encodeInto(text.slice(start, start + MAX_PAGE_BYTES + 1), pageBuffer).read,
    );
    const lineEnd = start + maxPage.length < text.length ? maxPage.lastIndexOf('\n') + 1 : 0;
    const page = lineEnd > maxPage.length / 2 ? maxPage.slice(0, lineEnd) : maxPage;
    pages.push(page);
    start += page.length;
  }
  return pages;
}

/** Returns the retrieve tool's response. Text that fits in one page has no header. */
export function retrievePage(original: string, { page = 1, ...selection }: Selection & { page?: number }): string {
  const pages = paginateText(selectText(original, selection));
  if (pages.length <= 1 && page === 1) return pages[0] ?? '';
  if (!pages[page - 1])
    throw new UserError(`There is no page ${page}. Give a page from 1 to ${Math.max(1, pages.length)}.`);
  const paginationHint =
    page < pages.length ? `for more, call again with page=${page + 1}, or narrow it with lines or query` : 'the end';
  return `[caveman: page ${page} of ${pages.length}; ${paginationHint}]\n${pages[page - 1]}`;
}
