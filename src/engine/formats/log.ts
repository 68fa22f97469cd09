import type { Format } from '../format.ts';
import { parseTerminalOutput } from '../text/parse-terminal-output.ts';

const LOG_LINE = /^.{0,100}?(?:\d\d:\d\d:\d\d|\b(?:INFO|DEBUG|WARN|ERROR|TRACE)\b|\blevel=)|^\[ *\d+\.\d+\]/;
/** The rule under the header of an aligned table, whose rows may have a timestamp too. */
const HEADER_RULE = /^-+(?: +-+)+ *$/;

export const logFormat: Format = {
  name: 'log',
  tokenBudget: { ratio: 0.12, minTokens: 1200 },
  parse: (source) =>
    source.getMatchRatio(LOG_LINE) >= 0.5 && !HEADER_RULE.test(source.lines[1] ?? '')
      ? parseTerminalOutput(source, { failureContextSize: 2 })
      : undefined,
};
