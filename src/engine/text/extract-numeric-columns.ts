import { addCell, type Chunk, type Column } from '../select/chunk.ts';
import { getLinePrefix } from '../source-text.ts';

/** A standalone number with an optional unit: not part of an identifier, an address or a time of day. */
const MEASUREMENT =
  /(?<=[\s=(<]|[a-z"]:)\d+(?:\.\d+)?(?: ?(ms|[µun]s|s|secs?|seconds|[kKMGT]i?B|bytes|%))?(?=$|[\s,;)\]}>]|\.(?:\s|$))/g;
/** Sticky: matches at a number, and captures the word before it. */
const LABEL = /(?<=([A-Za-z_]{2,30})"?(?:[:=] ?| ))/y;
const MAX_VALUES_PER_LINE = 8;

/**
 * Extracts the numbers in log lines as columns, each named by its unit's dimension, the preceding word, or its position
 * in the line.
 */
export function extractNumericColumns(chunks: Chunk[]): Iterable<Column> {
  const columns = new Map<string, Column>();
  for (const [index, { text, isPinned }] of chunks.entries()) {
    if (isPinned) continue;
    const line = getLinePrefix(text);
    MEASUREMENT.lastIndex = 0;
    for (
      let position = 0, match = MEASUREMENT.exec(line);
      match && position < MAX_VALUES_PER_LINE;
      position++, match = MEASUREMENT.exec(line)
    ) {
      const unitSuffix = match[1];
      const dimension =
        unitSuffix && (/^(?:[mµun]?s|sec)/.test(unitSuffix) ? 'duration' : unitSuffix === '%' ? 'percent' : 'size');
      LABEL.lastIndex = match.index;
      const name = dimension ?? LABEL.exec(line)?.[1] ?? `#${position}`;
      addCell(columns, name, index, match[0]);
    }
  }
  return columns.values();
}
