import type { Format } from '../format.ts';
import { compilePatternTable } from '../pattern-table.ts';
import { ignoreRunnerPrefix, PASSED_TEST } from '../text/parse-log-events.ts';
import { parseTerminalOutput } from '../text/parse-terminal-output.ts';

const TEST_SUMMARY = compilePatternTable(
  [
    { producer: 'pytest', pattern: /=+ (?:FAILURES|ERRORS|short test summary)/, example: '===== FAILURES =====' },
    { producer: 'go test', pattern: / *--- FAIL: /, example: '--- FAIL: TestAdd (0.00s)' },
    { producer: 'cargo test', pattern: /test result: /, example: 'test result: ok. 2 passed' },
    { producer: 'Mocha', pattern: / *\d+ (?:passing|failing)\b/, example: '  2 passing (4ms)' },
    { producer: 'Jest', pattern: /Tests?:? +\d+ (?:failed|passed)/, example: 'Tests:       2 passed, 2 total' },
  ],
  { prefix: /^/, flags: 'm' },
);

/** Test runner output. Passed tests are counted, and the budget is large enough to keep most other lines. */
export const testRunFormat: Format = {
  name: 'test',
  minSavingRatio: 0.1,
  tokenBudget: { ratio: 0.3, minTokens: 3000 },
  parse: (source) =>
    source.getMatchRatio(ignoreRunnerPrefix(PASSED_TEST)) >= 0.25 || TEST_SUMMARY.test(source.text)
      ? parseTerminalOutput(source, { failureContextSize: 4, smallGroupSize: 12, includeAllFailures: true })
      : undefined,
};
