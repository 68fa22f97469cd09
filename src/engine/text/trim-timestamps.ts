import type { RenderContext } from '../format.ts';
import type { Chunk } from '../select/chunk.ts';

const TIMESTAMP =
  /(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.\d+|,\d{3}(?![\d,]))?(Z|[-+]\d\d:?\d\d| UTC\b(?![-+]))?( ?)/;
const TIMESTAMP_SEARCH_CHARS = 160;

const findTimestamp = (line: string) => TIMESTAMP.exec(line.slice(0, TIMESTAMP_SEARCH_CHARS));

/**
 * Creates a renderer for `chunks` that reduces each timestamp to the part that changed. A notable event keeps its first
 * timestamp in full. Returns undefined if the timestamps have different time zones.
 */
export function createTimestampTrimmer(
  chunks: Chunk[],
  context: RenderContext,
): ((chunk: Chunk, isNotable: boolean) => string) | undefined {
  if (!context.isTransformEnabled('timestamps')) return undefined;
  const timestamps = chunks
    .flatMap(({ text }) => text.split('\n').map(findTimestamp))
    .filter((match) => match !== null);
  if (new Set(timestamps.map((match) => match[3])).size !== 1) return undefined;
  let [previousDate, previousTime] = ['', ''];
  const trimTimestamp = (line: string, keepFullTimestamp: boolean) => {
    const match = findTimestamp(line);
    if (!match) return line;
    const [timestamp, date = '', time = '', , space] = match;
    const isAtLineStart = match.index === 0 && space;
    // A timestamp inside the message is data and is not trimmed.
    if (
      !isAtLineStart &&
      /[a-z]{3} [a-z]{2}|\D[=:"] ?$/.test(line.slice(0, match.index)) &&
      line[match.index - 1] !== '\t'
    )
      return line;
    const replacement =
      keepFullTimestamp || date !== previousDate
        ? timestamp
        : isAtLineStart && time === previousTime
          ? ''
          : time + space;
    [previousDate, previousTime] = [date, time];
    if (replacement !== timestamp)
      context.recordTransform('timestamps', 'timestamps shortened, or dropped within one second');
    return line.slice(0, match.index) + replacement + line.slice(match.index + timestamp.length);
  };
  return ({ text, isPinned }, isNotable) =>
    isPinned
      ? text
      : text
          .split('\n')
          .map((line, index) => trimTimestamp(line, isNotable && index === 0))
          .join('\n');
}
