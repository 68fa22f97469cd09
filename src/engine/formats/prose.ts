// Markdown, and plain prose such as manuals and licences. Small documents and skills pass through unmodified.
import type { Format, ParsedDocument } from '../format.ts';
import type { SourceText } from '../source-text.ts';
import { compressProse } from '../text/compress-prose.ts';

const TOKEN_BUDGET = { ratio: 0.35, minTokens: 4000 };
const SECTION = /^#{2,4} \S.{0,200}\r?\n\r?\n/gm;
const MARKUP = /^(?:```|\s*[-*] (?:\[|\*\*|`))|\]\((?:https?:|[#./])/;
const SENTENCE = /(?:\b[a-z]{2,}[,.]? ){6}|[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{6}|(?:[\u0370-\u06ff]{2,},? ){4}/;
const COMMENT_OR_TIMESTAMP = /^\s+#|^#(?!#* \S)|^\S{0,30}\d\d:\d\d:\d\d/;
/** Front matter with a name and a description identifies a skill. */
const SKILL_FRONT_MATTER = /^---\r?\n(?:.*\r?\n){0,10}?name: .*\r?\n(?:.*\r?\n){0,10}?description:/m;

function parseProse(source: SourceText): ParsedDocument {
  if (source.isSmall || SKILL_FRONT_MATTER.test(source.text.slice(0, 2000))) return {};
  return { compressLossy: (context, budget) => compressProse(source.lines, source.protectedMask, context, budget) };
}

export const markdownFormat: Format = {
  name: 'markdown',
  tokenBudget: TOKEN_BUDGET,
  parse(source) {
    const sectionCount = source.text.matchAll(SECTION).take(2).toArray().length;
    const isMarkdown =
      sectionCount === 2 || (source.isSmall && (source.text.startsWith('# ') || /\.mdx?\b/.test(source.callArguments)));
    if (!isMarkdown || source.getMatchRatio(COMMENT_OR_TIMESTAMP) >= 0.1) return undefined;
    return source.getMatchRatio(MARKUP) + source.getMatchRatio(SENTENCE) >= 0.08 ? parseProse(source) : undefined;
  },
};

export const proseFormat: Format = {
  name: 'prose',
  tokenBudget: TOKEN_BUDGET,
  parse(source) {
    const linePrefixes = new Set(source.sampleLines.map((line) => line.trimStart().slice(0, 8)));
    return linePrefixes.size >= source.sampleLines.length / 2 && source.getMatchRatio(SENTENCE) >= 0.25
      ? parseProse(source)
      : undefined;
  },
};
