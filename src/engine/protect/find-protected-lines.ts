// Finds source code, numbered file listings and diff hunks in any output. An ambiguous line is protected.
import { createGutterPattern } from '../line-numbers.ts';
import { compilePatternTable } from '../pattern-table.ts';

const MIN_CODE_LINES = 4;
const MIN_CODE_RATIO = 0.2;
const MIN_NUMBERED_LINES = 5;
const MIN_COUNTER_LINES = 20;
const LINES_PER_COUNTER_TEMPLATE = 10;
/** The maximum number of consecutive prose lines inside a code block, as in an unindented string literal. */
const MAX_NON_CODE_LINES = 3;

const CODE_LINE = compilePatternTable(
  [
    {
      producer: 'imports',
      pattern: /(?:import|export|package|using|use|namespace|module|require|extern|mod) [^ ]*(?:.*[;{("']|.* from |$)/,
      example: 'package main',
    },
    { producer: 'Python imports', pattern: /from [\w.]+ import /, example: 'from os import path' },
    {
      producer: 'C preprocessor',
      pattern: /#\s*(?:include|define|ifn?def|endif|pragma|if |else|undef)/,
      example: '#include <stdio.h>',
    },
    {
      producer: 'shebangs, attributes, decorators',
      pattern: /#!\/|#\[\w|@\w[\w.]*(?:\(|$)/,
      example: '#[derive(Debug)]',
    },
    {
      producer: 'function and type declarations',
      pattern:
        /(?:async |pub(?:\(\w+\))? |export |default )*(?:def|fn|func|function|fun|sub|class|struct|enum|impl|trait|interface|type)\b(?!:).*[({:=<]/,
      example: 'async def main():',
    },
    {
      producer: 'Haskell, Elm, F#',
      pattern: /[a-z_][\w']* :: \S|\| [^|]+ (?:=|->) [^|]+$/,
      example: 'net :: Order -> Money',
    },
    { producer: 'Lisp', pattern: /\((?:def[a-z-]*|let\*?|cond|when|if|ns) /, example: '(defn total [items]' },
    {
      producer: 'Erlang, Prolog',
      pattern: /-(?:module|export|spec)\b|[a-z]\w*\(.*\) (?:when .* )?(?:->|:-)/,
      example: 'total(Items) ->',
    },
    { producer: 'Ruby declarations', pattern: /(?:def|class|module) [\w.:?!]+$/, example: 'def empty?' },
    {
      producer: 'variable declarations',
      pattern: /(?:const|let|var|val|local|my|static|public|private|protected|typedef) .*[=;({]/,
      example: 'let count = 0',
    },
    {
      producer: 'control flow',
      pattern: /(?:if|elif|else|for|while|try|except|finally|with|match|case|switch)\b.*(?:[:{]|\bthen|\bdo|\bin)$/,
      example: 'for row in rows:',
    },
    {
      producer: 'keyword statements',
      pattern: /(?:return|raise|throw|yield|await|assert|defer|echo)\b/,
      example: 'return count',
    },
    {
      producer: 'keywords alone on a line',
      pattern: /(?:end|fi|done|esac|else|then|do|pass|break|continue);?$/,
      example: 'esac',
    },
    {
      producer: 'assignments',
      pattern: /[A-Za-z_$][\w$.[\]'"]*(?:, ?[\w$.]+)* +(?:[-+*/|&:]?=|<-) \S/,
      example: 'rows, err := query',
    },
    { producer: 'shell assignments', pattern: /[A-Za-z_]\w*=(?:["'$(].*|\S*)$/, example: 'PORT=8080' },
    { producer: 'calls', pattern: /[A-Za-z_$][\w$.:!]*\(.*[(),]$/, example: 'print(count)' },
    { producer: 'closing brackets', pattern: /[})\]]+[;,)]*$/, example: ']),' },
    { producer: 'C-style statements, CSS', pattern: /[A-Za-z_$.#*&(}:].*[;{]$/, example: 'color: red;' },
    { producer: 'JSX, HTML', pattern: /<\/?[A-Za-z][\w.-]*(?: .*)?>$/, example: '<Button disabled>' },
    {
      producer: 'SQL',
      pattern: /(?:SELECT|FROM|WHERE|CREATE|INSERT|ALTER|UPDATE|(?:LEFT |INNER )?JOIN|(?:GROUP|ORDER) BY) /,
      example: 'ORDER BY name',
    },
  ],
  { prefix: /^/ },
);
const OPENING_BRACKET = /[([{]$/;
const LITERAL_ROW = /^\w+$|,$|\s(?:#|\/\/)/;
const COMMENT = /^(?:\/[/*]|\*|#|--(?: |$)|"""|''')/;
/** Program output that quotes or resembles code. */
const PROGRAM_OUTPUT = compilePatternTable(
  [
    { producer: 'stack traces', pattern: /File "|at \S/, example: 'at main (app.js:3:9)' },
    { producer: 'test runners', pattern: /[✓✔√] |--- (?:PASS|FAIL)|=== /, example: '=== RUN   TestAdd' },
    { producer: 'timestamped logs', pattern: /\[?\d{4}-\d\d-\d\d/, example: '2026-03-04 started' },
    { producer: 'grep -n, compilers', pattern: /\S+:\d+[:-]/, example: 'a.ts:3:let a;' },
    { producer: 'Go stack traces', pattern: /\/\S+:\d+/, example: '/app/main.go:9 +0x1d' },
    { producer: 'syslog', pattern: /[A-Z][a-z]{2} +\d+ \d\d:/, example: 'Mar  4 10:00:00 host cron[7]: started' },
  ],
  { prefix: /^/ },
);
const DATE_PREFIX = /^\[?\d{4}-\d\d-\d\d/;
const GUTTER = createGutterPattern(/\t|→|[|-]|:(?!\d+\s|\d\d:|\d{4}-\d\d-)|$/);
/** Excludes the gutters of `cat -n`, `nl` and `grep -n`, which have a tab or no space. */
const COUNTER_LINE = /^ *\d+[:|-] /;
const BLAME_GUTTER = /^\^?[\da-f]{7,40} [^)]* (\d+)\)(?: |$)/;
const HUNK_HEADER = compilePatternTable(
  [
    { producer: 'diff -u, git diff', pattern: /@@+ -\d/, example: '@@ -1,3 +1,4 @@' },
    { producer: 'diff -c', pattern: /\*\*\* \d+(?:,\d+)? \*{4}/, example: '*** 1,3 ****' },
    { producer: 'diff', pattern: /\d+(?:,\d+)?[acd]\d+(?:,\d+)?\r?$/, example: '2,3c2' },
  ],
  { prefix: /^/ },
);
const UNIFIED_LINE = /^(?:[-+ \\]|@@|\r?$)/;
/**
 * The pattern of a hunk's lines, keyed by the first character of its header: unified or context format. Other headers
 * use the normal `diff` format.
 */
const HUNK_LINE_PATTERNS: Record<string, RegExp> = { '@': UNIFIED_LINE, '*': /^[-+! \\*]/ };
const PLAIN_HUNK_LINE = /^(?:[<>\\]|---\r?$)/;
/** Excludes horizontal rules, file modes and command-line options. */
const [ADDED_LINE, REMOVED_LINE] = [/^\+(?![-=]{3})/, /^-(?![-r][-w][-xs]|-)/];
const WORD_DIFF = /\[-.*-\]|\{\+.*\+\}/;

function markCode(lines: string[], mask: Uint8Array): void {
  let [start, lastCodeIndex, codeLineCount, nonBlankCount, nonCodeCount] = [0, -1, 0, 0, 0];
  let isInString = false;
  let isInBrackets = false;
  const closeBlock = (nextStart: number) => {
    if (codeLineCount >= MIN_CODE_LINES && codeLineCount >= nonBlankCount * MIN_CODE_RATIO)
      mask.fill(1, start, lastCodeIndex + 1);
    [start, codeLineCount, nonBlankCount, nonCodeCount] = [nextStart, 0, 0, 0];
  };
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] as string;
    const text = line.trim();
    if (!text) continue;
    const wasInString: boolean = isInString;
    if (text.includes('"""') && text.split('"""').length % 2 === 0) isInString = !isInString;
    if (PROGRAM_OUTPUT.test(text) && (!wasInString || DATE_PREFIX.test(line))) {
      closeBlock(index + 1);
      isInString = false;
    } else if (wasInString) lastCodeIndex = index;
    else if (CODE_LINE.test(text)) {
      codeLineCount++;
      nonBlankCount++;
      lastCodeIndex = index;
      nonCodeCount = 0;
      if (line.charCodeAt(0) > 32) isInBrackets = OPENING_BRACKET.test(text);
    } else if (COMMENT.test(text)) lastCodeIndex = index;
    else if (codeLineCount > 0 && line.charCodeAt(0) <= 32) {
      // Rows of a multi-line literal, after the line that opens its bracket, count as code even if they match no
      // statement pattern.
      if (isInBrackets && nonCodeCount === 0 && LITERAL_ROW.test(text)) codeLineCount++;
      nonBlankCount++;
      if (nonCodeCount === 0) lastCodeIndex = index;
    } else if (codeLineCount === 0 || ++nonCodeCount > MAX_NON_CODE_LINES) closeBlock(index + 1);
    else nonBlankCount++;
  }
  closeBlock(0);
}

/** Returns true if the numbered `lines` repeat a few sentences with other numbers, as a loop that prints a counter does. */
function isCounterLog(lines: string[]): boolean {
  if (lines.length < MIN_COUNTER_LINES || !COUNTER_LINE.test(lines[0] as string)) return false;
  const templates = new Set(lines.map((line) => line.replace(/[-+]?\d[\d.]*(?:e[-+]\d+)?/g, '0').replace(/ +/g, ' ')));
  return (
    templates.size <= lines.length / LINES_PER_COUNTER_TEMPLATE &&
    templates.values().every((template) => !CODE_LINE.test(template.replace(COUNTER_LINE, '').trim()))
  );
}

function markListings(lines: string[], mask: Uint8Array): void {
  let start = 0;
  let expectedNumber = Number.NaN;
  for (let index = 0; index <= lines.length; index++) {
    const line = lines[index] ?? '';
    const number = Number((GUTTER.exec(line) ?? BLAME_GUTTER.exec(line))?.[1]);
    if (number !== expectedNumber) {
      if (index - start >= MIN_NUMBERED_LINES && !isCounterLog(lines.slice(start, index))) mask.fill(1, start, index);
      start = index;
    }
    expectedNumber = number + 1;
  }
}

function markHunks(lines: string[], mask: Uint8Array): void {
  let isInDiff = false;
  for (let index = 0; index < lines.length; index++) {
    if (isInDiff && WORD_DIFF.test(lines[index] as string)) mask[index] = 1;
    if (!HUNK_HEADER.test(lines[index] as string)) continue;
    isInDiff = true;
    const hunkLinePattern = HUNK_LINE_PATTERNS[lines[index]?.[0] as string] ?? PLAIN_HUNK_LINE;
    if (!hunkLinePattern.test(lines[index + 1] ?? '')) continue;
    const start = lines[index - 1]?.startsWith('+++ ') ? Math.max(0, index - 2) : index;
    while (hunkLinePattern.test(lines[index + 1] ?? 'end')) index++;
    mask.fill(1, start, index + 1);
  }
}

/** A diff that was piped through `tail` or `grep` may start without a hunk header. */
function markHeaderlessHunk(lines: string[], mask: Uint8Array): void {
  const end = lines.findIndex((line) => !UNIFIED_LINE.test(line));
  const hunkLines = end < 0 ? lines : lines.slice(0, end);
  const hasMatchingLine = (pattern: RegExp) => hunkLines.some((line) => pattern.test(line));
  if (
    hasMatchingLine(ADDED_LINE) &&
    (hasMatchingLine(REMOVED_LINE) || hunkLines[1]?.startsWith('+++ ') || lines[end]?.startsWith('diff '))
  )
    mask.fill(1, 0, hunkLines.length);
}

/** Returns a mask with 1 for each line that must reach the model verbatim. */
export function findProtectedLines(lines: string[]): Uint8Array {
  const mask = new Uint8Array(lines.length);
  markCode(lines, mask);
  markListings(lines, mask);
  markHunks(lines, mask);
  markHeaderlessHunk(lines, mask);
  return mask;
}

export const getProtectedRatio = (mask: Uint8Array): number => mask.reduce((sum, flag) => sum + flag, 0) / mask.length;
