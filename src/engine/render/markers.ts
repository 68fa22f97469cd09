// The two annotations that the engine inserts: notes that explain the output's encoding, and omission markers.

export const OMISSION_MARKER_START = '[… ';
const CAVEMAN_ANNOTATION = /\[caveman:|\[… \d/;

/**
 * The notice that an agent inserts where it truncated a result itself. Retrieving the original does not restore that
 * text.
 */
export const AGENT_TRUNCATION_NOTICE =
  /(?:…|\.\.\. ?\[)[\d,]{1,12} (?:tokens|lines|characters|chars) (?:truncated|omitted)[…\]]/;

export const isCompressed = (text: string): boolean => CAVEMAN_ANNOTATION.test(text);

export const formatNoteLine = (notes: Iterable<string>): string => `[caveman: ${[...notes].join('; ')}]`;

/** `noun` must be singular. Empty `details` are skipped. */
export function formatOmissionMarker(count: number, noun: string, ...details: (string | undefined)[]): string {
  return `${OMISSION_MARKER_START}${[`${count} ${noun}${count === 1 ? '' : 's'}`, ...details.filter(Boolean)].join(', ')}]`;
}

/** Formats the half-open range [`start`, `end`) of source lines with the line numbers of the original text. */
export function formatLineRange(firstLine: number | undefined, start: number, end: number): string | undefined {
  if (firstLine === undefined) return undefined;
  return end - start === 1 ? `L${firstLine + start}` : `L${firstLine + start}-${firstLine + end - 1}`;
}
