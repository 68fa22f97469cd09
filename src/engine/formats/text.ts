import type { Format } from '../format.ts';
import { parseTerminalOutput } from '../text/parse-terminal-output.ts';
import { isLikelyCode } from './code.ts';

/** The fallback for terminal output of no known format. Its structure is unknown, so its budget is larger. */
export const textFormat = {
  name: 'text',
  tokenBudget: { ratio: 0.3, minTokens: 2600 },
  parse: (source) =>
    isLikelyCode(source) ? {} : parseTerminalOutput(source, { failureContextSize: 2, smallGroupSize: 8 }),
} satisfies Format;
