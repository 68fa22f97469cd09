// Extracts a page's text from its markup, then compresses it by section if it is still long.
import type { Format, RenderContext } from '../format.ts';
import { getPrintedFileThreshold } from '../protect/printed-file.ts';
import { formatOmissionMarker } from '../render/markers.ts';
import { foldCase, type ParsedQuery } from '../select/parse-query.ts';
import { compressProse } from '../text/compress-prose.ts';
import { convertHtmlToLines, type HtmlFilters } from '../text/convert-html-to-lines.ts';
import { truncateLine } from '../text/truncate-line.ts';

const DOCUMENT_START = /^[ \t]*(?:<\?xml[^>]*>)?<(?:!doctype html|html[\s>])/im;
const FRAGMENT_START = /^\s*<(?:div|p|h[1-6]|section|article|main|table|body|head|ul)[\s>]/;
const DOCUMENT_SEARCH_CHARS = 4000;
/** If one of these precedes the page, the HTML is a string literal in source code. */
const STRING_LITERAL_START = /"""|'''|`\s*$|<<-?['"]?\w+/;
/** A template or component is source code. */
const TEMPLATE_SYNTAX = /\{%|<\?php|<%[= ]|\{\{ ?[#.$]/;
/** Query stems which indicate that the task is about the markup itself. */
const MARKUP_STEMS = new Set(['markup', 'selector', 'xpath', 'scrap', 'iframe', 'attribut', 'dom', 'css']);
const HEAD_STEMS = new Set(['head', 'meta', 'metad', 'seo', 'tag', 'tags', 'asset', 'bundl', 'js', 'javas']);
/** A word of the task or of the agent's last message has at least this weight; a compound identifier has the second. */
const [MIN_TERM_WEIGHT, MIN_IDENTIFIER_WEIGHT] = [0.5, 1.1];
const FORM_LINE = /<(?:form|input|select|textarea)[ >]/;
const LINK_TARGET = / ?\([^\s()]*\)/g;
const MAX_UNMATCHED_LINES = 20;
const MAX_TEXT_RATIO = 0.55;
const MIN_TEXT_CHARS = 14_000;

/** Keeps the link targets, head tags and scripts that the query names. */
function createFilters({ terms, requestsLinks }: ParsedQuery): HtmlFilters {
  const createMatcher = (minWeight: number) => {
    const stems = terms.filter(({ stem, weight }) => stem.length > 3 && weight >= minWeight).map(({ stem }) => stem);
    return (text: string) => {
      const lowerCaseText = foldCase(text);
      return stems.some((stem) => lowerCaseText.includes(stem));
    };
  };
  const matchesQuery = createMatcher(MIN_TERM_WEIGHT);
  const requestsHeadTags = terms.some(({ stem }) => HEAD_STEMS.has(stem));
  const matchesIdentifier = createMatcher(MIN_IDENTIFIER_WEIGHT);
  return {
    shouldKeepLink: (text) => requestsLinks || matchesQuery(text),
    shouldKeepTag: (tag) => requestsHeadTags || matchesQuery(tag),
    shouldKeepScript: matchesIdentifier,
  };
}

/**
 * Returns the counterpart in `queriedLines` of each of `baseLines`, after the tags and scripts that precede it there.
 * Those are truncated to about `maxChars` characters.
 */
function alignLines(baseLines: string[], queriedLines: string[], maxChars: number, context: RenderContext): string[] {
  const getKey = (line: string) => line.replace(LINK_TARGET, '').trim();
  const keys = queriedLines.map(getKey);
  const searchLength = Math.max(0, queriedLines.length - baseLines.length) + MAX_UNMATCHED_LINES;
  let start = 0;
  return baseLines.map((line) => {
    const key = getKey(line);
    const offset = key ? keys.indexOf(key, start) - start : -1;
    if (offset < 0 || offset >= searchLength) return line;
    const addedText = queriedLines
      .slice(start, start + offset)
      .join('\n')
      .trim();
    start += offset + 1;
    return `${addedText && `${truncateLine(addedText, maxChars, context)}\n`}${queriedLines[start - 1]}`;
  });
}

function compressPage(page: string, context: RenderContext, budget: number): string {
  if (context.parsedQuery.terms.some(({ stem }) => MARKUP_STEMS.has(stem))) return page;
  const lines = convertHtmlToLines(page, createFilters(context.parsedQuery));
  const text = lines.join('\n').trim();
  context.recordOmission();
  const marker = formatOmissionMarker(
    page.length,
    'char',
    'an HTML page; its text and forms follow, without scripts, styles, and most other tags and link targets',
  );
  // What the query adds must not cause or change a cut.
  const baseLines =
    text.length > MIN_TEXT_CHARS ? convertHtmlToLines(page, createFilters(context.withoutQuery().parsedQuery)) : lines;
  const baseLength = baseLines.join('\n').trim().length;
  const textBudget = Math.max(MIN_TEXT_CHARS, Math.min(budget, baseLength * MAX_TEXT_RATIO));
  if (baseLength <= textBudget * 1.2) return `${marker}\n${text}`;
  const queriedLines = baseLines === lines ? undefined : alignLines(baseLines, lines, textBudget / 2, context);
  const formMask = Uint8Array.from(baseLines, (line) => Number(FORM_LINE.test(line)));
  // The extracted lines do not correspond to the page's lines, so omission markers give no line range.
  const proseContext = { ...context, firstLine: undefined, recordOmission() {} };
  return `${marker}\n${compressProse(baseLines, formMask, proseContext, textBudget, queriedLines)}`;
}

export const htmlFormat: Format = {
  name: 'html',
  parse(source) {
    const { text } = source;
    const textPrefix = text.slice(0, DOCUMENT_SEARCH_CHARS);
    const start =
      DOCUMENT_START.exec(textPrefix)?.index ?? (FRAGMENT_START.test(textPrefix) && text.endsWith('>') ? 0 : -1);
    if (start < 0 || STRING_LITERAL_START.test(text.slice(0, start))) return undefined;
    if (!source.isNested && getPrintedFileThreshold(source.callArguments) > 0 && TEMPLATE_SYNTAX.test(text)) return {};
    const closingTagIndex = text.search(/<\/html>(?:\s|$)/i);
    const end = closingTagIndex > start ? closingTagIndex + '</html>'.length : text.length;
    return {
      compressLossy: (context, budget) =>
        text.slice(0, start) +
        compressPage(text.slice(start, end), context, budget) +
        context.compressNested(text.slice(end)),
    };
  },
};
