// An index of the lines that the model has received in a conversation. Each text is indexed once.
import { type Listing, parseListing } from '../line-numbers.ts';
import { parsePrefixHeader } from '../text/factor-prefixes.ts';

/** Shorter lines, such as `}` and `else`, are too common to start a match. */
export const MIN_ANCHOR_CHARS = 12;
const BACK_REFERENCE = /^\[caveman: (?:(\d+) lines|lines (\d+)-(\d+)) same as /;

export type NamedText = [name: string, text: string];

export interface IndexedSource extends Listing {
  id: string;
  /** `output` for a result, or the name of a call's argument. */
  name: string;
  /** The 1-based position in the original of each line, up to the first line for which that is unknown. */
  positions: number[];
  /** The texts with the same `id`, including this one. */
  siblings: IndexedSource[];
}

export interface LineLocation {
  source: IndexedSource;
  line: number;
  /** The previous location of a line with the same content. */
  previous: LineLocation | undefined;
}

export interface LineIndex {
  sourceIds: Set<string>;
  charCount: number;
  locations: Map<string, LineLocation>;
}

export const createLineIndex = (): LineIndex => ({ sourceIds: new Set(), charCount: 0, locations: new Map() });

/** Parses `lines` for comparison. Two lines whose prefixes were factored out are equal only if their prefixes are. */
export function parseComparableLines(text: string, lines: string[]): Listing {
  const { contents, lineNumbers } = parseListing(text, lines);
  let [prefix, endIndex] = ['', 0];
  const restorePrefix = (content: string, index: number) => {
    const header = parsePrefixHeader(content);
    if (header) [prefix, endIndex] = [header.prefix, index + header.lineCount + 1];
    return index < endIndex && !header ? `${content}\n${prefix}` : content;
  };
  return { contents: contents.map(restorePrefix), lineNumbers };
}

function computePositions(lines: string[]): number[] {
  const positions: number[] = [];
  let position = 1;
  for (const line of lines) {
    const [backReference, lineCount, from, to] = BACK_REFERENCE.exec(line) ?? [];
    if (!backReference && line.includes('[caveman:')) break;
    positions.push(position);
    position += backReference ? Number(lineCount ?? Number(to) - Number(from) + 1) : 1;
  }
  return positions;
}

export function addLineToIndex({ locations }: LineIndex, source: IndexedSource, line: number): void {
  const content = source.contents[line] as string;
  if (content.length >= MIN_ANCHOR_CHARS) locations.set(content, { source, line, previous: locations.get(content) });
}

/** Indexes `texts` under one `id`, such as the arguments of one tool call. */
export function addTextsToIndex(lineIndex: LineIndex, id: string, texts: NamedText[]): void {
  lineIndex.sourceIds.add(id);
  const siblings: IndexedSource[] = [];
  for (const [name, text] of texts) {
    lineIndex.charCount += text.length;
    const lines = text.split('\n');
    const source = { id, name, positions: computePositions(lines), siblings, ...parseComparableLines(text, lines) };
    siblings.push(source);
    for (let line = 0; line < lines.length; line++) addLineToIndex(lineIndex, source, line);
  }
}
