// Splits program output into events. An event is one line plus the stack trace, quoted source or explanation that
// follows it.

import { compilePatternTable } from '../pattern-table.ts';
import { type Chunk, FAILURE, WARNING } from '../select/chunk.ts';
import { extractLogTemplates } from '../select/extract-log-templates.ts';
import { classifySeverity } from '../select/severity.ts';
import { getLinePrefix, type SourceText } from '../source-text.ts';

const MAX_EVENT_CHARS = 3000;
const MAX_WARNING_CHARS = 160;
const MIN_PASSED_LINES = 8;
/** As GitHub Actions and `docker logs -t` write it. `gh run view --log` puts the job and step names first. */
const TIMESTAMP_PREFIX = /(?:[^\t]{1,60}\t[^\t]{1,80}\t)?\uFEFF?\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[-+]\d\d:\d\d) /;
const TASK_PREFIX = compilePatternTable([
  {
    producer: 'Turborepo',
    pattern: /[\w@/.-]+:[a-z][\w:-]*: (?=\s|[^a-z]|\w+[^:])/,
    example: 'web:test: PASS sum.test.js',
  },
  { producer: 'Docker Compose', pattern: /[a-z][\w.-]+ +\| /, example: 'db-1  | ready' },
  { producer: 'BuildKit', pattern: /#\d+ [\d.]+ /, example: '#8 0.412 added 3 packages' },
]);
/** The prefix that CI services, task runners and container tools add to each line of a program's output. */
const RUNNER_PREFIX = new RegExp(`^(?:${TIMESTAMP_PREFIX.source})?(?:${TASK_PREFIX.source})?`);
export const PASSED_TEST = compilePatternTable([
  { producer: 'Vitest, Jest, Mocha, node:test', pattern: /^\s*[✓✔√] /, example: '  ✓ adds two numbers' },
  {
    producer: 'go test -v',
    pattern: /^\s*(?:--- PASS|=== (?:RUN|PAUSE|CONT|NAME))/,
    example: '--- PASS: TestAdd (0.00s)',
  },
  { producer: 'TAP', pattern: /^\s*ok \d(?!.*# (?i:skip|todo))/, example: 'ok 3 - adds' },
  { producer: 'go test', pattern: /^\s*ok {2}\t(?!.*\[no tests)/, example: 'ok  \texample.com/sum\t0.01s' },
  { producer: 'Jest', pattern: /^\s*PASS\b/, example: 'PASS src/sum.test.js' },
  { producer: 'Bun', pattern: /^\s*\(pass\) /, example: '(pass) adds [0.03ms]' },
  { producer: 'GoogleTest', pattern: /^\s*\[ +(?:OK|RUN) +\]/, example: '[       OK ] Sum.Adds (0 ms)' },
  {
    producer: 'CTest',
    pattern: /^\s*Start +\d+: |\.\.\. +Passed\b/,
    example: '1/2 Test #1: adds ......   Passed    0.01 sec',
  },
  { producer: 'dotnet test', pattern: /^\s*Passed \S/, example: '  Passed Sum.Adds [2 ms]' },
  { producer: 'node:test', pattern: /^\s*# Subtest: /, example: '# Subtest: adds' },
  { producer: 'cargo test, unittest', pattern: /\.\.\. ok\s*$/, example: 'test sum::adds ... ok' },
  {
    producer: 'pytest -v, Gradle',
    pattern: /\bPASSED(?: +\[ *\d+%\])?\s*$/,
    example: 'test_sum.py::test_adds PASSED [ 50%]',
  },
  { producer: 'pytest', pattern: /^\S+ \.+ +\[ *\d+%\]/, example: 'test_sum.py ....   [100%]' },
  {
    producer: 'Maven Surefire',
    pattern: /Failures: 0, Errors: 0, Skipped: 0, Time/,
    example: 'Tests run: 2, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 1 s',
  },
]);
export const STACK_FRAME = compilePatternTable(
  [
    { producer: 'V8, JVM, .NET', pattern: /at \S/, example: '    at main (app.js:3:9)' },
    { producer: 'Python', pattern: /File "/, example: '  File "app.py", line 3, in main' },
    { producer: 'JVM', pattern: /Caused by|\.\.\. \d+ (?:more|common)/, example: '\t... 12 more' },
    { producer: 'GDB, sanitizers', pattern: /#\d+ +(?:0x|\w)/, example: '#1  0x4005d4 in main ()' },
    { producer: 'Ruby', pattern: /from \S+:\d/, example: "\tfrom app.rb:3:in 'main'" },
    { producer: 'jstack', pattern: /- (?:locked|waiting|parking)/, example: '\t- locked <0x76ab62208>' },
  ],
  { prefix: /^\s*/ },
);
/** Unindented lines that continue a compiler diagnostic. */
const DIAGNOSTIC_CONTINUATION = compilePatternTable(
  [
    { producer: 'rustc', pattern: /\d+ +[|~+-]|(?:help|note): |\.\.\./, example: 'help: remove this semicolon' },
    {
      producer: 'GCC, Clang',
      pattern: /\S+:\d+(?::\d+)?: +(?:note: |required |in instantiation)/,
      example: 'a.cc:3:6: note: declared here',
    },
  ],
  { prefix: /^/ },
);
/** A diagnostic with a file location but no level. The following lines hold its message. */
const LOCATION_DIAGNOSTIC = /^[\w./-]+\.\w+:\d+:\d+:? \S/;
/** A linter rule name, which template extraction would otherwise mask as a path. */
const RULE_NAME = /(?<=[ ([])@?[a-z-]+(?:\/[A-Za-z-]+){1,2}(?=[ )\]]|$)/;
const DIAGNOSTIC_DETAIL = /^ {2}([i!×⚠]) /;
const QUOTED_SOURCE = /^[\s>]*\d[\s\d]*[|│]|^\s*[|│][\s^~+-]*$/;
const TAP_PASS = /^\s*ok \d/;
const COMMIT_HEADER = /^commit [\da-f]{7,}\b/;
/** An entry in a linter's list under a file name. */
const LINTER_ENTRY = /^\s*\d+:\d+\s/;
/** Lines that start a new event even when they are indented under the previous one. */
const NEW_EVENT_START = /^\s*(?:\d+:\d+\s|\d+\) |[✗✘✖●] |× .* \d+ms|--- FAIL|FAIL\b)/;

/** Go and GoogleTest print a test's messages after its start line, and before the line that says that it failed. */
const TEST_START = /^(?:=== (?:RUN|CONT|NAME)|\[ RUN +\]) +(\S+)/;
const TEST_STATUS = /^\s*(?:=== [A-Z]|--- [A-Z]+:|\[ +[A-Z]+ +\])/;
const TEST_FAILURE = /(?:--- FAIL:|\[ +FAILED +\]) ([^\s,]+)/g;

/** Wraps `pattern` so that it is tested against a line without its `RUNNER_PREFIX`. */
export const ignoreRunnerPrefix = (pattern: RegExp) => ({
  test: (line: string) => pattern.test(line.replace(RUNNER_PREFIX, '')),
});

const getIndent = (body: string) => (LINTER_ENTRY.test(body) ? 2 : body.length - body.trimStart().length);

interface LogEvent extends Chunk {
  indent: number;
  charCount: number;
  /** Whether the indented lines that follow are only details of this event, as after a passed test in TAP. */
  hasDetailBlock: boolean;
  /** A commit event extends to its subject line, so that no part of the commit is rendered without its hash. */
  isAwaitingSubject: boolean;
}

function isContinuationLine(event: LogEvent, body: string, isAfterBlank: boolean): boolean {
  if (event.isPinned || event.charCount >= MAX_EVENT_CHARS) return false;
  if (event.isAwaitingSubject) return !COMMIT_HEADER.test(body);
  // A long warning is split into several chunks, so that its start can be selected when the rest exceeds the budget.
  const isLongWarning = event.severity === WARNING && event.charCount >= MAX_WARNING_CHARS && !STACK_FRAME.test(body);
  if (isLongWarning && !DIAGNOSTIC_DETAIL.test(body) && isAfterBlank) return false;
  if (event.hasDetailBlock) return getIndent(body) > event.indent && !PASSED_TEST.test(body);
  if (STACK_FRAME.test(body)) return !event.isLowPriority;
  if (!event.severity || NEW_EVENT_START.test(body) || PASSED_TEST.test(body)) return false;
  return getIndent(body) > event.indent || (!isAfterBlank && DIAGNOSTIC_CONTINUATION.test(body));
}

export function parseLogEvents(source: SourceText): Chunk[] {
  const { lines, protectedMask } = source;
  const hasPrefix = source.sampleLines.some((line) => RUNNER_PREFIX.exec(line)?.[0]);
  const bodies = lines.map((line) =>
    hasPrefix ? getLinePrefix(line).replace(RUNNER_PREFIX, '') : getLinePrefix(line),
  );
  const passedFlags = bodies.map((body) => PASSED_TEST.test(body));
  // Fewer than `MIN_PASSED_LINES` check marks indicate status output, not a test run.
  if (passedFlags.filter(Boolean).length < MIN_PASSED_LINES) passedFlags.fill(false);
  const templates = extractLogTemplates(bodies.map((body, index) => (passedFlags[index] ? '' : body)));
  const events: LogEvent[] = [];
  const ancestorIndexes: number[] = [];
  const failedTestNames = new Set(Array.from(source.text.matchAll(TEST_FAILURE), ([, name]) => name));
  let isInFailedTest = false;
  let isAfterBlank = false;
  for (let index = 0; index < lines.length; index++) {
    const body = bodies[index] as string;
    const lastEvent = events.at(-1);
    const isBlank = body.trim() === '';
    if (
      lastEvent &&
      (protectedMask[index] ? lastEvent.isPinned : isBlank || isContinuationLine(lastEvent, body, isAfterBlank))
    ) {
      lastEvent.end = index + 1;
      lastEvent.charCount += body.length;
      // Two failures share a template only if their stack traces and details do too.
      if (!isBlank && !lastEvent.isPinned) {
        const detailSymbol = DIAGNOSTIC_DETAIL.exec(body)?.[1];
        if (lastEvent.isAwaitingSubject && body[0] === ' ')
          [lastEvent.isAwaitingSubject, lastEvent.template] = [false, templates[index]];
        if (detailSymbol === '×' || (!lastEvent.severity && !lastEvent.isLowPriority && STACK_FRAME.test(body)))
          lastEvent.severity = FAILURE;
        if (detailSymbol || (lastEvent.severity === FAILURE && !QUOTED_SOURCE.test(body)))
          lastEvent.template += templates[index] as string;
      }
    } else {
      const indent = getIndent(body);
      const isLowPriority = passedFlags[index] as boolean;
      if (failedTestNames.size > 0 && TEST_STATUS.test(body))
        isInFailedTest = failedTestNames.has(TEST_START.exec(body)?.[1]);
      const severity =
        isLowPriority || QUOTED_SOURCE.test(body)
          ? 0
          : isInFailedTest
            ? FAILURE
            : classifySeverity(body) || (LOCATION_DIAGNOSTIC.test(body) ? WARNING : 0);
      while (ancestorIndexes.length > 0 && (events[ancestorIndexes.at(-1) as number] as LogEvent).indent >= indent)
        ancestorIndexes.pop();
      const template = isLowPriority
        ? 'passed'
        : `${severity}${templates[index]}${(severity && RULE_NAME.exec(body)?.[0]) || ''}`;
      events.push({
        text: '',
        start: index,
        end: index + 1,
        template,
        parentIndex: ancestorIndexes.at(-1),
        severity,
        isLowPriority,
        isPinned: protectedMask[index] === 1,
        indent,
        charCount: body.length,
        hasDetailBlock: isLowPriority && TAP_PASS.test(body),
        isAwaitingSubject: COMMIT_HEADER.test(body),
      });
      ancestorIndexes.push(events.length - 1);
    }
    isAfterBlank = isBlank;
  }
  for (const event of events) {
    event.text =
      event.end - event.start === 1 ? (lines[event.start] as string) : lines.slice(event.start, event.end).join('\n');
  }
  return events;
}
