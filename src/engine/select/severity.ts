import { compilePatternTable } from '../pattern-table.ts';
import { getLinePrefix } from '../source-text.ts';
import { FAILURE, type Severity, WARNING } from './chunk.ts';

/**
 * Matches one of `words` only as a standalone word: not inside a path or identifier, and not as `0 failed` or `error:
 * null`.
 */
const buildStandaloneWordPattern = (words: string) =>
  `\\b(?<![\\w/.-]|\\b(?:0|no|without) )(?:${words})(?![\\w/-]|\\.\\w|"?[:=] ?(?:0\\b|null|nil|none|false|""|\\[\\]))`;

const FAILURE_WORD = new RegExp(
  buildStandaloneWordPattern(
    'err(?:ors?)?|fail(?:s|ed|ures?|ing)?|fatal|panic(?:ked)?|exception|traceback|severe|crit(?:ical)?|emerg|' +
      'denied|refused|timed[ _]out|deadlock(?:ed)?|seg(?:mentation )?fault|abort(?:ed|ing)?|killed|crash(?:ed)?|' +
      'out of memory|corrupt(?:ed)?|unreachable|unhealthy|not ok|undefined reference|assertion',
  ),
  'i',
);
const FAILURE_PATTERN = compilePatternTable([
  { producer: 'exception classes', pattern: /[a-z](?:Error|Exception)\b/, example: 'TypeError: x is not a function' },
  { producer: 'POSIX shells', pattern: /: (?:command )?not found$/, example: 'bash: jq: command not found' },
  { producer: 'JavaScript test runners', pattern: /[✗✘✖×❌●] /, example: '✖ adds two numbers' },
  { producer: 'pytest', pattern: /^E {2,}/, example: 'E   assert 1 == 2' },
  { producer: 'glog, klog', pattern: /^[EF]\d{4} /, example: 'E0304 10:00:00.000000 1 main.go:9] no route' },
  { producer: 'git merge', pattern: /^(?:<{7}|>{7}) /, example: '<<<<<<< HEAD' },
  { producer: 'POSIX signals', pattern: /SIG(?:SEGV|ABRT|KILL|BUS)/, example: 'received SIGSEGV' },
  { producer: 'Kubernetes', pattern: /OOMKilled|BackOff/, example: 'api-0  0/1  CrashLoopBackOff' },
  {
    producer: 'HTTP access logs',
    pattern: /(?:HTTP\/[\d.]+"?|status(?:_?[cC]ode)?"?[:=]) ?5\d\d\b/,
    example: '"GET / HTTP/1.1" 502 157',
  },
  { producer: 'pino, Bunyan', pattern: /"level":[56]0/, example: '{"level":50,"msg":"no route"}' },
  {
    producer: 'process runners',
    pattern: /[Ee]xit(?:ed with)? (?:code|status):? [1-9]/,
    example: 'db-1 exited with code 1',
  },
  { producer: 'Chinese locales', pattern: /错误|失败|异常/, example: '连接失败' },
]);
const WARNING_WORD = new RegExp(
  buildStandaloneWordPattern(
    "warn(?:ings?)?|deprecated|cannot|can't|could not|unable|invalid|not found|no such|missing|retry(?:ing)?|" +
      'vulnerabilit(?:y|ies)|unexpected|conflict|blocked|cancell?ed|todo|fixme|change_?me|replace_?me|placeholder',
  ),
  'i',
);
const WARNING_PATTERN = compilePatternTable([
  { producer: 'Python, Node.js', pattern: /[a-z]Warning\b/, example: 'DeprecationWarning: use parse()' },
  {
    producer: 'template placeholders',
    pattern: /\bX{3,}\b|<[A-Z]+(?:[-_][A-Z]+)+>|\b(?:YOUR|your)[-_][A-Za-z]/,
    example: 'key: YOUR_API_KEY',
  },
  { producer: 'Next.js, Biome', pattern: /⚠/, example: '⚠ Port 3000 is in use' },
  { producer: 'glog, klog', pattern: /^W\d{4} /, example: 'W0304 10:00:00.000000 1 main.go:9] slow' },
  { producer: 'pino, Bunyan', pattern: /"level":40/, example: '{"level":40,"msg":"slow"}' },
  { producer: 'Chinese locales', pattern: /警告/, example: '警告：未使用的变量' },
]);
/** An explicit log level takes precedence over the words in the message. */
const EXPLICIT_WARNING_LEVEL = /^.{0,120}?(?:\bWARN(?:ING)?\b|\bwarn(?:ing)?[: [])/;
const EXPLICIT_FAILURE_LEVEL = /\b(?:ERROR|FATAL)\b|\berror(?::|\[| {2})|Exception\b/;

export function classifySeverity(text: string): Severity {
  if (FAILURE_WORD.test(text) || FAILURE_PATTERN.test(text)) {
    return EXPLICIT_WARNING_LEVEL.test(text) && !EXPLICIT_FAILURE_LEVEL.test(text) ? WARNING : FAILURE;
  }
  return WARNING_WORD.test(text) || WARNING_PATTERN.test(text) ? WARNING : 0;
}

export const classifySeverities = (texts: string[]): Severity[] =>
  texts.map((text) => classifySeverity(getLinePrefix(text)));
