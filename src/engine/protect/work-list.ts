// Recognises a list in which every line is an item of work: paths, names, search hits, a requested range, or what a
// dry run would do. A sample cannot stand for such a list, so it is only grouped until it is very long.
import type { Format } from '../format.ts';
import { compilePatternTable } from '../pattern-table.ts';
import { AGENT_TRUNCATION_NOTICE } from '../render/markers.ts';
import type { Chunk } from '../select/chunk.ts';
import { MAX_WORK_LIST_CHARS } from '../select/selection-rules.ts';
import type { SourceText } from '../source-text.ts';
import { PASSED_TEST } from '../text/parse-log-events.ts';

const MIN_ITEM_RATIO = 0.6;
const MIN_RUN_LINES = 8;
const UNSTRUCTURED_FORMATS = new Set(['text', 'listing']);

const DRY_RUN_OPTION = compilePatternTable(
  [
    {
      producer: 'most programs',
      pattern: /\s--?(?:dry-?run|simulate|what-?if|pretend|just-print)\b/,
      example: 'purge --dry-run',
    },
    {
      producer: 'Git, rsync',
      pattern: /\b(?:git (?:clean|rm|mv|add)|rsync)(?: -\w+){0,4} -[a-z]*n/,
      example: 'git clean -xdn',
    },
  ],
  { flags: 'i' },
);
const RANGE_COMMAND = compilePatternTable([
  { producer: 'sed, a range of lines', pattern: /\bsed\s[^|;&]{0,40}?\d,[+$]?\d*p/, example: "sed -n '90,400p' a.csv" },
  { producer: 'awk, a range of lines', pattern: /\bNR ?[<>]=? ?\d{2}/, example: "awk 'NR>=90 && NR<400' a.csv" },
  {
    producer: 'head and tail, a range of lines',
    pattern: /\b(?:head|tail) [^|;&]{0,200}\| ?(?:head|tail)\b/,
    example: 'head -400 a.log | tail -300',
  },
  {
    producer: 'head or tail, a number of rows',
    pattern: /\b(?:head|tail) -[^|;&]{0,200}\.[ct]sv\b/,
    example: 'tail -n 365 a.csv',
  },
]);

const ITEM = compilePatternTable(
  [
    { producer: 'tags, branches, packages', pattern: /[\s*+-]{0,8}[^\s,;|"{<]+$/, example: '  v4.10.9' },
    {
      producer: 'git status, git diff --stat, rsync -i, tree',
      pattern: /\s*(?:[^\s,{]+\s+){0,5}[^\s,{]*(?:\w[/\\][\w.]|\w\.[A-Za-z])[^\s,]*(?<!:)(?:\s+[^\s,]+){0,4}$/,
      example: 'UU src/a.ts',
    },
    {
      producer: 'git clean, git status: a name with no extension',
      pattern: /\s*(?:[^\s\d,{]+\s+){1,3}(?!v\d)[^\s\d,"'{(<=/][^\s,=:./]*\/?(?<![!?)])$/,
      example: 'Would remove Notes2',
    },
    {
      producer: 'git status --porcelain=v2',
      pattern: /[12u] [.A-Z]{2} [NS][.A-Z]{3} \d/,
      example: '1 .M N... 100644',
    },
    { producer: 'ls -l', pattern: /[-dl][-rwxsStT]{9}\S? /, example: 'drwxr-xr-x 2 dev dev 4096 Mar 4 10:00 src' },
    { producer: 'grep -n on one file, rg --heading', pattern: /\d+[:-](?!\d| \S)/, example: '12:  return total;' },
  ],
  { prefix: /^/ },
);
/** The items that are recognized even among other output. */
const PATH_ITEM = compilePatternTable(
  [
    {
      producer: 'git status --short, git diff --name-status',
      pattern: /(?:[ MADRCTU?!]{2} |[MADRCTU]\d*\t)\S+/,
      example: 'UU a.ts',
    },
    { producer: 'git status', pattern: /\t(?:[^:\d]{1,40}: +)?\S+/, example: '\tboth modified:   a.ts' },
    { producer: 'git diff --stat', pattern: / \S+ +\| +\d+ [-+]*/, example: ' a.ts | 2 +-' },
    { producer: 'git clean -n', pattern: /Would remove .+/, example: 'Would remove a.o' },
    { producer: 'find, grep -l', pattern: /[\w./@-]*\/[\w.@-]+/, example: 'src/a.ts' },
  ],
  { prefix: /^/, suffix: /\n*$/ },
);
/** A time of day, or a size or duration after the name, shows that a line reports work that is done. */
const PROGRESS_REPORT = /\d\d:\d\d:\d\d|\(\d[\d.]{0,9} ?\w{1,3}\)$/;
/** Bounds the running time of `ITEM`. */
const MAX_ITEM_CHARS = 200;

const isItem = (line: string) =>
  ITEM.test(line.slice(0, MAX_ITEM_CHARS)) && !PROGRESS_REPORT.test(line) && !PASSED_TEST.test(line);

const isProgressReport = (source: SourceText) =>
  source.getMatchRatio(PROGRESS_REPORT) >= MIN_ITEM_RATIO ||
  new Set(source.sampleLines).size < source.sampleLines.length * MIN_ITEM_RATIO;

/** Marks the work lists among other output as required, such as `git status` before a build, unless they are very long. */
export function requireWorkListRuns(chunks: Chunk[]): void {
  const items: Chunk[] = [];
  for (let start = 0, end = 0; start < chunks.length; start = ++end) {
    while (end < chunks.length && PATH_ITEM.test((chunks[end] as Chunk).text)) end++;
    if (end - start >= MIN_RUN_LINES) for (let index = start; index < end; index++) items.push(chunks[index] as Chunk);
  }
  const charCount = items.reduce((sum, { text }) => sum + text.length, 0);
  if (charCount <= MAX_WORK_LIST_CHARS) for (const chunk of items) chunk.isRequired = true;
}

/** Returns true if no line of `source`, which is in `format`, may be omitted unless it is very long. */
export function isWorkList(source: SourceText, format: Format): boolean {
  // A long list that the agent truncated is incomplete in any case, so the model has to narrow its call.
  if (!source.isSmall && AGENT_TRUNCATION_NOTICE.test(source.text)) return false;
  if (format.isWorkList || DRY_RUN_OPTION.test(source.callArguments)) return true;
  if (RANGE_COMMAND.test(source.callArguments)) return true;
  // A short text of no known format may be a list or a file that an unknown command printed.
  if (source.isSmall && !source.isNested && UNSTRUCTURED_FORMATS.has(format.name) && !isProgressReport(source))
    return true;
  // The items of a list are distinct, unlike the lines of a progress report.
  const items = new Set(source.sampleLines.filter(isItem));
  return items.size >= source.sampleLines.length * MIN_ITEM_RATIO;
}
