import type { LineRange } from '../types.ts';
import { JSON_STRING, type JsonNode } from './parse-json.ts';

const STRING_OR_SPACE = new RegExp(`(${JSON_STRING.source})|[ \\t\\r]+`, 'g');

/** Returns the lines that the consecutive members from `first` to `last` occupy, if they share none with other values. */
export type LineLocator = (first: JsonNode, last: JsonNode, firstKey?: string) => LineRange | undefined;

/** Creates a locator for the nodes that `parseJson(text)` returns. It indexes `text` on its first call. */
export function createLineLocator(text: string): LineLocator {
  let lineIndexByOffset: Map<number, number> | undefined;
  function indexLineStarts(): Map<number, number> {
    let offset = 0;
    const minifiedLines = text.replace(STRING_OR_SPACE, '$1').split('\n');
    const lineIndexes = new Map<number, number>();
    for (const [index, { length }] of minifiedLines.entries()) {
      lineIndexes.set(offset, index);
      offset += length;
    }
    return lineIndexes;
  }
  return (first, last, firstKey) => {
    if (first.offset === undefined || last.offset === undefined) return undefined;
    lineIndexByOffset ??= indexLineStarts();
    const endOffset = last.offset + last.text.length;
    const start = lineIndexByOffset.get(first.offset - (firstKey ? firstKey.length + 1 : 0));
    // The member's line may end with a comma.
    const end = lineIndexByOffset.get(endOffset) ?? lineIndexByOffset.get(endOffset + 1);
    return start === undefined || end === undefined ? undefined : [start, end];
  };
}
