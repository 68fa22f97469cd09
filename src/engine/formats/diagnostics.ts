import type { Format } from '../format.ts';
import { compilePatternTable } from '../pattern-table.ts';
import { ignoreRunnerPrefix } from '../text/parse-log-events.ts';
import { parseTerminalOutput } from '../text/parse-terminal-output.ts';

export const DIAGNOSTIC = compilePatternTable(
  [
    {
      producer: 'GCC, Clang, tsc, mypy',
      pattern: /\S+(?::\d+|\(\d+,\d+\))(?::| -) (?:fatal )?(?:error|warning|note)\b/,
      example: 'a.ts(3,7): error TS2322: wrong type',
    },
    { producer: 'Biome', pattern: / {2}[i!×] [A-Z]/, example: '  × This variable is unused.' },
    {
      producer: 'Ruff, Flake8, go vet',
      pattern: /\S*[A-Za-z]:\d+:\d+(?::| ) ?[A-Za-z]+[ \d/]/,
      example: 'a.py:1:8: F401 unused import',
    },
    {
      producer: 'RuboCop, compilers in other languages',
      pattern: /\S*[A-Za-z]:\d+:\d+: [^\s\d:]{1,16}: /,
      example: 'a.c:3:7: Warnung: Variable wird nicht verwendet',
    },
    { producer: 'ESLint', pattern: /\s+\d+:\d+ +(?:error|warning)/, example: '  3:7  error  Unexpected var  no-var' },
    {
      producer: 'rustc message',
      pattern: /(?:error|warning)(?:\[\w+\])?: /,
      example: 'error[E0308]: mismatched types',
    },
    { producer: 'rustc location', pattern: /\s+--> \S+:\d/, example: ' --> src/main.rs:2:18' },
    {
      producer: 'Maven',
      pattern: /\[(?:ERROR|WARNING)\] \S+:\[?\d/,
      example: '[ERROR] App.java:[3,7] cannot find symbol',
    },
  ],
  { prefix: /^/ },
);

/** Compiler and linter output. Diagnostics are grouped by message. Of a very long list, each kind is selected. */
export const diagnosticsFormat: Format = {
  name: 'diagnostics',
  tokenBudget: { ratio: 0.22, minTokens: 2200 },
  parse: (source) =>
    source.getMatchRatio(ignoreRunnerPrefix(DIAGNOSTIC)) >= 0.06
      ? parseTerminalOutput(source, { failureContextSize: 1, includeAllFailures: true, hasDiagnostics: true })
      : undefined,
};
