// Directory and dependency trees drawn with box characters, and accessibility snapshots of web pages.

import type { Format } from '../format.ts';
import { getLinePrefix } from '../source-text.ts';
import { compressHierarchy } from '../text/compress-hierarchy.ts';

/** Group 1 is the log level that Maven prints before each line. */
const BRANCH_PREFIX = /^(\[INFO\] )?(?:[│|][ \u00a0]{1,3}| {2})*(?:[├└]─[─┬]?|[+|`\\]--?-?) /;
const ROLE_LINE =
  /^\s*(?:- (?:generic|link|button|text|heading|listitem|list|cell|row|img|paragraph|textbox|\/url)\b|uid=\w+ \w+)/;

export const treeFormat: Format = {
  name: 'tree',
  tokenBudget: { ratio: 0.3, minTokens: 2000 },
  parse(source) {
    if (source.getMatchRatio(BRANCH_PREFIX) < 0.6) return undefined;
    const getDepth = (text: string) => BRANCH_PREFIX.exec(getLinePrefix(text))?.[0].length ?? 0;
    const createNodes = () => source.lines.map((text, lineIndex) => ({ text, lineIndex, depth: getDepth(text) }));
    const indentBranch = (line: string) =>
      line.replace(BRANCH_PREFIX, (prefix, level = '') => level + ' '.repeat((prefix.length - level.length) >> 1));
    // Indentation that the original already has would read as depth.
    const hasOwnIndentation = (line: string) => /^(?:\[INFO\] )?\s+\S/.test(line.slice(getDepth(line)));
    return {
      compressLossless(context) {
        if (!context.isTransformEnabled('padding') || source.lines.some(hasOwnIndentation)) return source.text;
        context.recordTransform('padding', 'tree drawn by indentation');
        return source.lines.map((line) => (getDepth(line) ? indentBranch(line) : line)).join('\n');
      },
      compressLossy: (context, budget) =>
        compressHierarchy(createNodes(), (lineIndex) => source.protectedMask[lineIndex], context, budget),
    };
  },
};

/** The agent acts on the elements in a snapshot, so the budget is large and each element keeps its reference. */
export const accessibilityFormat: Format = {
  name: 'accessibility',
  tokenBudget: { ratio: 0.4, minTokens: 4000 },
  parse(source) {
    if (source.getMatchRatio(ROLE_LINE) < 0.5) return undefined;
    const createNodes = () =>
      source.lines.map((text, lineIndex) => ({ text, lineIndex, depth: text.length - text.trimStart().length }));
    return {
      compressLossy: (context, budget) =>
        compressHierarchy(createNodes(), (lineIndex) => source.protectedMask[lineIndex], context, budget),
    };
  },
};
