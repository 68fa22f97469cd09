import type { Format } from '../format.ts';
import { compressHierarchy, type HierarchyNode } from '../text/compress-hierarchy.ts';

/** A file with a line of this length is assumed to be generated, not edited by hand. */
const GENERATED_LINE_CHARS = 2000;
const XML_START = /^\s*(?:<\?xml|<(?!template|script|style|\?php)[A-Za-z][\w:.-]*[\s>])/;
const BETWEEN_TAGS = /(?<=>)(?=<[^/])/;
/** Tags and attributes match the source code patterns, but are not protected in an XML document. */
const MARKUP_LINE = /^\s*(?:<|[\w:-]+=["'])/;
const TAG = /<\/|<(?=[A-Za-z_])|\/>/g;

function parseNodes(lines: string[]): HierarchyNode[] {
  let depth = 0;
  let isInComment = false;
  return lines.flatMap((lineText, lineIndex) =>
    (lineText.length > GENERATED_LINE_CHARS / 8 ? lineText.split(BETWEEN_TAGS) : [lineText]).map((text) => {
      const isComment = isInComment || text.trimStart().startsWith('<!--');
      isInComment = isComment && !text.includes('-->');
      if (isComment || !text.trim()) return { text, lineIndex };
      const node = { text, lineIndex, depth };
      for (const tag of text.match(TAG) ?? []) depth = Math.max(0, depth + (tag === '<' ? 1 : -1));
      return node;
    }),
  );
}

export const xmlFormat: Format = {
  name: 'xml',
  tokenBudget: { ratio: 0.25, minTokens: 1500 },
  parse(source) {
    const { text, lines } = source;
    if (!XML_START.test(text.slice(0, 200)) || !(text.startsWith('<?xml') || source.getMatchRatio(/^\s*</) >= 0.6))
      return undefined;
    if (source.isSmall && lines.every((line) => line.length < GENERATED_LINE_CHARS)) return {};
    return {
      compressLossy: (context, budget) =>
        compressHierarchy(
          parseNodes(lines),
          (lineIndex) => source.protectedMask[lineIndex] && !MARKUP_LINE.test(lines[lineIndex] as string),
          context,
          budget,
        ),
    };
  },
};
