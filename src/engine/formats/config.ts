// YAML, TOML and INI. A small file passes through unmodified.
import type { Format } from '../format.ts';
import { getLinePrefix } from '../source-text.ts';
import { compressHierarchy, type HierarchyNode } from '../text/compress-hierarchy.ts';

const YAML_LINE = /^\s*(?:(?:- )?["']?[\w./@$-][\w./@$:<> -]{0,80}["']?:(?: |$)|- \S|#|---$)/;
const YAML_KEY = /^\s*(?:- )?["']?[\w./@$-]+["']?:(?: |$)/;
const YAML_BLOCK_START = /^[\w"'][^\s]{0,80}:\r?\n(?: *#.*\n){0,20}[ -] /m;
const CODE_STATEMENT = /^\s*(?:[^#\s].*[;{]$|(?:def|class|import|from) \S|#(?:define|include)\s)/;
const INI_SETTING = /^\s*[\w."-]* ?[=#;]/;
const BLOCK_SCALAR = /\w: [|>][-+]?\r?\n/;
const INI_LINE = /^(?:\[\[?[^\]]+\]\]?$|[\w."-]+ ?= ?|\s*[#;]|\s+["{]|\]$)/;
const SECTION = /^\[\[?[^\]]+\]\]?\s*$/;
const COMMENT = /^\s*(?:[#;]|$)/;

function parseNode(text: string, lineIndex: number): HierarchyNode {
  if (text.startsWith('---') || SECTION.test(text.slice(0, 200))) return { text, lineIndex, depth: -1 };
  if (COMMENT.test(text)) return { text, lineIndex };
  const indent = text.length - text.trimStart().length;
  // The items of a YAML list may have the same indentation as their key.
  return { text, lineIndex, depth: text[indent] === '-' ? indent + 1 : indent };
}

export const configFormat: Format = {
  name: 'config',
  tokenBudget: { ratio: 0.25, minTokens: 1800 },
  parse(source) {
    const { text } = source;
    const isYaml =
      source.getMatchRatio(YAML_KEY) >= 0.08 &&
      source.getMatchRatio(YAML_LINE) >= (BLOCK_SCALAR.test(text) ? 0.3 : 0.7) &&
      YAML_BLOCK_START.test(text);
    const isIni =
      !isYaml &&
      source.getMatchRatio(INI_LINE) >= 0.9 &&
      (source.getMatchRatio(SECTION) > 0 || source.getMatchRatio(INI_SETTING) >= 0.9);
    if (!isYaml && !isIni) return undefined;
    if (source.isSmall) return {};
    if (source.getMatchRatio(CODE_STATEMENT) > 0.04) return undefined;
    return {
      compressLossy(context, budget) {
        const syntaxPattern = isYaml ? YAML_LINE : INI_LINE;
        const nodes = source.lines.map(parseNode);
        // The first document of a YAML stream has no `---` line as its parent, so its first node becomes the root.
        const firstNode = nodes.find(({ depth }) => depth !== undefined);
        if (firstNode && isYaml && text.includes('\n---')) firstNode.depth = -1;
        return compressHierarchy(
          nodes,
          (lineIndex) =>
            source.protectedMask[lineIndex] && !syntaxPattern.test(getLinePrefix(source.lines[lineIndex] as string)),
          context,
          budget,
        );
      },
    };
  },
};
