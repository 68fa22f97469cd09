// Parses a line of a path list: a bare path, or a path after a label, as in `git status` and dry runs.

/** A path, optionally followed by a hit count as in `grep -c`. */
const PATH = /^(?:[A-Za-z]:)?[^\s:"'<>|,;]*[/\\][^\s:"<>|,;]*(?::\d+)?$/;
/** Up to three words or status codes, with the whitespace around them. */
const LABEL = /^\s*(?:[\p{L}?!*+>.-]{1,20}:?\s+){0,3}/u;

export interface PathLine {
  label: string;
  /** With its trailing separator. */
  directory: string;
  name: string;
}

export function parsePathLine(line: string): PathLine | undefined {
  const label = LABEL.exec(line)?.[0] ?? '';
  const path = line.slice(label.length);
  if (!PATH.test(path)) return undefined;
  const directoryLength = Math.max(path.lastIndexOf('/', path.length - 2), path.lastIndexOf('\\', path.length - 2)) + 1;
  return { label, directory: path.slice(0, directoryLength), name: path.slice(directoryLength) };
}
