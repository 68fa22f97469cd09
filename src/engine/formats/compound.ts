// The output of a command that prints a file and also runs a noisy program, such as `pip install . && cat setup.py`.
import type { Format } from '../format.ts';
import { findNoiseLines } from '../protect/find-noise-lines.ts';
import { SMALL_FILE_CHARS, SourceText } from '../source-text.ts';
import { parseTerminalOutput } from '../text/parse-terminal-output.ts';

/**
 * Returns true if most of `text` is noise. `verbatimBelowChars` is the printed file's threshold. Source code does not
 * look like noise, but another file may, so the noise must then be longer than any such file that must stay verbatim.
 */
export function isMostlyNoise(text: string, verbatimBelowChars: number): boolean {
  const minNoiseChars = Math.max(text.length / 2, SMALL_FILE_CHARS / (verbatimBelowChars === Infinity ? 2 : 1));
  if (text.length < minNoiseChars) return false;
  const source = new SourceText(text);
  const noiseMask = findNoiseLines(source);
  return source.lines.reduce((sum, { length }, index) => sum + (noiseMask[index] ? length + 1 : 0), 0) >= minNoiseChars;
}

export const compoundFormat: Format = {
  name: 'compound',
  explicitOnly: true,
  tokenBudget: { ratio: 0.12, minTokens: 1200 },
  parse: (source) =>
    parseTerminalOutput(source.withProtectedMask(findNoiseLines(source).map((isNoise) => 1 - isNoise)), {
      failureContextSize: 2,
      includeAllFailures: true,
    }),
};
