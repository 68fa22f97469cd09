// Lossless transforms for any lines: counts exact duplicates and factors out common prefixes. Whitespace is never
// removed, because it places the empty cells of an aligned table, and a run of spaces is about one token anyway.
import type { RenderContext } from '../format.ts';
import { factorPrefixes } from './factor-prefixes.ts';

const MIN_REPEATED_CHARS = 60;
/** A line of the input that the model could mistake for one of this module's annotations. */
export const ANNOTATION_LOOKALIKE = /\[(?:line above ×|next \d+ lines start )/;
/** A search hit or one of its context lines. This is file content, which the agent may copy into an edit. */
export const FILE_LINE = /^(?:[^\s:]*\.[A-Za-z]\w*[:-])?\d+[:-](?!\d)/;

/**
 * Lines for which `isVerbatim` is true are not modified. Neither are `isNotable` lines, but their duplicates are
 * counted. `prefixEndPattern` is passed to `factorPrefixes`.
 */
export function compactLines(
  lines: string[],
  isVerbatim: (index: number) => unknown,
  context: RenderContext,
  isNotable?: typeof isVerbatim,
  prefixEndPattern?: RegExp,
): string {
  if (lines.some((line) => ANNOTATION_LOOKALIKE.test(line))) return lines.join('\n');
  const output: string[] = [];
  const verbatimFlags: boolean[] = [];
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] as string;
    const keepsPrefix = Boolean(isVerbatim(index) || isNotable?.(index));
    let end = index + 1;
    if (!isVerbatim(index) && context.isTransformEnabled('duplicates'))
      while (lines[end] === line && !isVerbatim(end)) end++;
    if ((end - index - 1) * (line.length + 1) < MIN_REPEATED_CHARS) {
      for (; index < end; index++) verbatimFlags[output.push(line) - 1] = keepsPrefix;
    } else {
      context.recordTransform('duplicates', 'repeats counted');
      // A counted line keeps its prefix, so that the model never has to undo two transforms for one line.
      output.push(line, `[line above ×${end - index} in all]`);
      verbatimFlags.push(true, true);
    }
    index = end - 1;
  }
  return factorPrefixes(output, verbatimFlags, context, prefixEndPattern).join('\n');
}
