// Parses the prefixes of a file's lines: the line numbers of read tools, `cat -n`, `nl` and `grep -n`.

/**
 * Returns a regex for a padded line number, captured as group 1, followed by `separator`. It matches at the start of
 * the text or, with the `g` flag, of each line.
 */
export const createGutterPattern = (separator: RegExp, flags?: 'g'): RegExp =>
  new RegExp(`${flags ? '(?<=^|\\n)' : '^'} *(\\d{1,9})(?:${separator.source})`, flags);

/** A space after the separator belongs to the line, as in the output of `grep -n`. */
const GUTTER = createGutterPattern(/[\t→:|]/);
/** OpenCode's read tool adds a space after the separator. */
const SPACED_GUTTER = createGutterPattern(/[:|] ?/);
const SPACED_GUTTER_ENVELOPE = /^(?:<path>.*\n<type>file<\/type>\n<content>|<file>)\n/;
const CHAR_CODE_NINE = 0x39;
const PADDED_GUTTER = createGutterPattern(/[\t→]/, 'g');

export interface Listing {
  /** Each line without its line number. */
  contents: string[];
  /** Each line's number, or 0 if it has none. Empty if the text is not a numbered listing. */
  lineNumbers: number[];
}

function countLines(text: string): number {
  let lineCount = 1;
  for (let index = text.indexOf('\n'); index >= 0; index = text.indexOf('\n', index + 1)) lineCount++;
  return lineCount;
}

/**
 * A leading number is a line number only if it is consecutive with a neighbour's and most `lines` have one.
 * Other numbers may be data. `envelope` starts with the text that the agent put before the lines.
 */
export function parseListing(text: string, lines = text.split('\n'), envelope = text): Listing {
  const gutterPattern = SPACED_GUTTER_ENVELOPE.test(envelope) ? SPACED_GUTTER : GUTTER;
  const gutters = lines.map((line) => (line.charCodeAt(0) <= CHAR_CODE_NINE ? gutterPattern.exec(line) : null));
  const getLineNumber = (index: number) => Number(gutters[index]?.[1]);
  const lineNumbers = gutters.map((gutter, index) => {
    const number = gutter ? Number(gutter[1]) : 0;
    return number && ((index > 0 && getLineNumber(index - 1) === number - 1) || getLineNumber(index + 1) === number + 1)
      ? number
      : 0;
  });
  if (2 * lineNumbers.filter(Boolean).length <= lines.length) return { contents: lines, lineNumbers: [] };
  const contents = lines.map((line, index) => (lineNumbers[index] ? line.slice(gutters[index]?.[0].length) : line));
  return { contents, lineNumbers };
}

/** Rewrites each line number in Claude Code's current format: no padding, then a tab. Line content is unchanged. */
export function unpadLineNumbers(text: string): string {
  const numberedLineCount = text.match(PADDED_GUTTER)?.length ?? 0;
  return 2 * numberedLineCount > countLines(text) ? text.replace(PADDED_GUTTER, '$1\t') : text;
}
