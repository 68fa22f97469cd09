// File names without paths, one per line and optionally under directory headers, as `ls` prints them to a pipe.
import type { Format } from '../format.ts';

const ENTRY_NAME = /^[\w.@+~-]{1,100}\/?$/;
const FILE_NAME = /^[\w.@+~-]{1,100}\.[A-Za-z]\w{0,5}$/;
const DIRECTORY_HEADER = /^[^\s"]{1,300}:$/;
/** A line that would read as several names, or as a line that was quoted. */
const AMBIGUOUS_LINE = /[ "]/;

export const fileNamesFormat: Format = {
  name: 'names',
  requiredTransform: 'group',
  parse(source) {
    if (
      source.getMatchRatio(FILE_NAME) < 0.4 ||
      source.getMatchRatio(ENTRY_NAME) + source.getMatchRatio(DIRECTORY_HEADER) < 0.85 ||
      source.lines.some((line, index) => source.protectedMask[index] && AMBIGUOUS_LINE.test(line))
    )
      return undefined;
    return {
      compressLossless(context) {
        context.recordTransform('group', 'names on one line, set apart by spaces');
        const { lines } = source;
        const renderLine = (line: string, index: number) => {
          const previousLine = lines[index - 1] ?? '';
          if (ENTRY_NAME.test(line) && (ENTRY_NAME.test(previousLine) || DIRECTORY_HEADER.test(previousLine)))
            return ` ${line}`;
          if (!AMBIGUOUS_LINE.test(line)) return `\n${line}`;
          context.recordTransform('group', 'a line with spaces is quoted');
          return `\n"${line}"`;
        };
        return lines.map(renderLine).join('').slice(1);
      },
    };
  },
};
