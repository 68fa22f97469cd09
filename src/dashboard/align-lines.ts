// Splits an original and its replacement into blocks that are shown side by side. Which lines were omitted or
// back-referenced comes from the stored line map alone. Text comparison only tells kept lines from reformatted ones.
import stripAnsi from 'strip-ansi';
import type { LineRange } from '../engine/types.ts';
import type { LineMap } from '../store/annotations.ts';
import { type IndexPair, pairEqualKeys, selectOrderedPairs } from '../util/align-sequences.ts';

const SUFFIX_CHARS = 20;
const GAP_MARKER = /\[… \d|\[caveman: (?:[\w -]{1,40} )?same as /;
const MARKER_FIRST_LINE = /\[… \d[^\]]{0,200}?\bL(\d+)/;
const GAP_KEY = '\ngap';

/** `added`: the block has lines only in the replacement. */
export type LineState = 'kept' | 'reformatted' | 'omitted' | 'referenced' | 'added';

export interface Block {
  state: LineState;
  original: LineRange;
  replacement: LineRange;
}

type Keys = [original: (string | undefined)[], replacement: (string | undefined)[]];

/** Ignores colours, and the padding of a line number. */
const normalizeLine = (line: string) =>
  stripAnsi(line)
    .replace(/^ *(\d+)[\t→]/, '$1\t')
    .trimEnd();

/** Pairs lines by the first of `keyLists`, then the lines between those pairs by the next. */
function findAnchors([keys, ...otherKeys]: Keys[], from: IndexPair, to: IndexPair): IndexPair[] {
  if (!keys || from[0] >= to[0] || from[1] >= to[1]) return [];
  const pairs = selectOrderedPairs(pairEqualKeys(keys[0].slice(from[0], to[0]), keys[1].slice(from[1], to[1])));
  let start = from;
  const anchors = pairs.flatMap(([originalIndex, replacementIndex]) => {
    const anchor: IndexPair = [from[0] + originalIndex, from[1] + replacementIndex];
    const earlierAnchors = findAnchors(otherKeys, start, anchor);
    start = [anchor[0] + 1, anchor[1] + 1];
    return [...earlierAnchors, anchor];
  });
  return anchors.concat(findAnchors(otherKeys, start, to));
}

function createKeyLists(original: string[], replacement: string[], states: LineState[]): Keys[] {
  const createKeys = (getLineKey: (line: string) => string | undefined, isByLineNumber: boolean): Keys => [
    original.map((line, index) => {
      if (states[index] === 'reformatted') return getLineKey(line);
      if (states[index] === states[index - 1]) return undefined;
      return isByLineNumber ? `\n${index + 1}` : GAP_KEY;
    }),
    replacement.map((line) => {
      if (!GAP_MARKER.test(line)) return getLineKey(line);
      return isByLineNumber ? `\n${MARKER_FIRST_LINE.exec(line)?.[1]}` : GAP_KEY;
    }),
  ];
  return [
    createKeys((line) => line || undefined, true),
    createKeys((line) => line, false),
    createKeys((line) => line.trimStart().slice(-SUFFIX_CHARS), false),
  ];
}

/** The blocks cover every line of both texts once, in order. */
export function alignLines(originalLines: string[], replacementLines: string[], lineMap?: LineMap): Block[] {
  const [original, replacement] = [originalLines.map(normalizeLine), replacementLines.map(normalizeLine)];
  const states = original.map((): LineState => 'reformatted');
  for (const range of lineMap?.referenced ?? []) states.fill('referenced', ...range);
  for (const range of lineMap?.omitted ?? []) states.fill('omitted', ...range);
  const end: IndexPair = [original.length, replacement.length];
  const anchors = [...findAnchors(createKeyLists(original, replacement, states), [0, 0], end), end];

  const blocks: Block[] = [];
  let [originalIndex, replacementIndex] = [0, 0];
  function appendLines(state: LineState, originalCount: number, replacementCount: number): void {
    if (originalCount + replacementCount === 0) return;
    if (blocks.at(-1)?.state !== state)
      blocks.push({ state, original: [originalIndex, 0], replacement: [replacementIndex, 0] });
    const block = blocks.at(-1) as Block;
    block.original[1] = originalIndex += originalCount;
    block.replacement[1] = replacementIndex += replacementCount;
  }
  for (const [originalAnchor, replacementAnchor] of anchors) {
    // Unpaired lines of the replacement go beside the first reformatted line, or else beside the last line.
    while (originalIndex < originalAnchor) {
      const state = states[originalIndex] as LineState;
      const takesLines = state === 'reformatted' || originalIndex === originalAnchor - 1;
      appendLines(state, 1, takesLines ? replacementAnchor - replacementIndex : 0);
    }
    appendLines(
      blocks.at(-1)?.state === 'reformatted' ? 'reformatted' : 'added',
      0,
      replacementAnchor - replacementIndex,
    );
    const state = states[originalAnchor];
    const isKept = state === 'reformatted' && original[originalAnchor] === replacement[replacementAnchor];
    if (state) appendLines(isKept ? 'kept' : state, 1, 1);
  }
  return blocks;
}
