// Renders lines within the token budget of one response. Each omission is marked in place with its line numbers.
import { estimateTokens } from '../engine/estimate-tokens.ts';
import type { Line } from './outline.ts';

const RESPONSE_TOKEN_BUDGET = 3000;

export interface Excerpt {
  text: string;
  /** The number of page lines in `text`. */
  lineCount: number;
}

const isWithinRole = (line: Line | undefined, role: RegExp): boolean =>
  line !== undefined && (role.test(line.role ?? '') || isWithinRole(line.parent, role));

/** Orders `lines` as dialogs, alerts and status messages, then the main content, then everything else. */
export const sortByPriority = (lines: Line[]): Line[] => [
  ...new Set([
    ...lines.filter((line) => isWithinRole(line, /^(dialog|alertdialog|alert|status)$/)),
    ...lines.filter((line) => isWithinRole(line, /^main$/)),
    ...lines,
  ]),
];

/** Renders as many of `candidates` as fit in RESPONSE_TOKEN_BUDGET, in the order of `lines`. */
export function renderWithinBudget(lines: Line[], candidates: Line[], variant: 'text' | 'full' = 'text'): Excerpt {
  const selectedLines = new Set<Line>();
  let tokens = 0;
  for (const line of candidates) {
    if (tokens > RESPONSE_TOKEN_BUDGET) break;
    selectedLines.add(line);
    tokens += estimateTokens(line[variant]) + 1;
  }
  const output: string[] = [];
  let nextLineNumber = 1;
  const markOmissionBefore = (lineNumber: number) => {
    if (lineNumber > nextLineNumber)
      output.push(
        lineNumber - nextLineNumber === 1 ? `… line ${nextLineNumber}` : `… lines ${nextLineNumber}-${lineNumber - 1}`,
      );
    nextLineNumber = lineNumber + 1;
  };
  for (const [index, line] of lines.entries()) {
    if (!selectedLines.has(line)) continue;
    markOmissionBefore(index + 1);
    output.push(line[variant]);
  }
  markOmissionBefore(lines.length + 1);
  return { text: output.join('\n'), lineCount: selectedLines.size };
}
