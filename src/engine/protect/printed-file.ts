// Decides whether a shell command printed a file, whose lines the agent may later quote in an edit. An ambiguous
// command counts as printing one, because a missed saving costs less than a broken edit.
import { compilePatternTable } from '../pattern-table.ts';
import { SMALL_FILE_CHARS } from '../source-text.ts';

const OPERAND_SEARCH_CHARS = 4000;

/** Logs and data files, which may be compressed even when they are printed or opened. */
const DATA_EXTENSION = /log|out|output|csv|tsv|jsonl|ndjson|lock/;
const DATA_FILE_END = String.raw`\.(?i:${DATA_EXTENSION.source})(?:\.\d+)?(?:\.gz)?`;
/** Where Claude Code, Gemini CLI and OpenCode save a result that is too long to show. */
export const SAVED_OUTPUT =
  /[/\\]tool-(?:results|outputs?)[/\\](?:session-[\w-]+[/\\])?(?:[\w-]+\.(?:txt|json)|tool_\w+)/;
export const DATA_FILE = new RegExp(`(?:${DATA_FILE_END}|${SAVED_OUTPUT.source})$`);
/** An operand that names a data file, a system log, or a file of the kernel. */
const DATA_OPERAND = new RegExp(
  String.raw`(?<![^\s"'])[^\s"']{0,300}?(?:${DATA_FILE_END}|${SAVED_OUTPUT.source}|/(?:var/log|proc)/[^\s"']*)(?![\w./-])`,
  'g',
);
const SOURCE_FILE = new RegExp(
  String.raw`\.(?:py[xi]?|[cm]?[jt]sx?|go|rs|java|kts?|scala|groovy|gradle|rb|erb|php|cs|fs|vb|swift|mm?|[ch](?:pp|xx)?|cc|hh|cu|` +
    `(?:ba|z|fi)?sh|ps1|bat|sql|s?css|sass|less|vue|svelte|astro|lua|p[lm]|r|jl|dart|exs?|erl|hs|mli?|clj[sc]?|el|zig|` +
    String.raw`nim|nix|sol|tf|hcl|proto|graphql|prisma|cmake|mk|bzl|tex|asm|f90|ipynb|j2|tmpl|mdc)\b|` +
    String.raw`\b(?:Makefile|Dockerfile|Gemfile|Rakefile|Jenkinsfile|Justfile|CMakeLists\.txt)\b`,
  'i',
);
const INSTRUCTION_FILE = compilePatternTable(
  [
    {
      producer: 'coding agents, by file name',
      pattern: /(?:SKILL|AGENTS|CLAUDE|GEMINI|CONTRIBUTING|instructions)(?:\.\w+)?\.md/,
      example: 'CLAUDE.local.md',
    },
    { producer: 'Cursor', pattern: /\.cursorrules/, example: '.cursorrules' },
    {
      producer: 'coding agents, by directory',
      pattern: /[/\\.](?:skills|rules|prompts|agents|commands)[/\\]\S{0,300}\.md/,
      example: '.claude/commands/review.md',
    },
  ],
  { flags: 'i' },
);
const DOCUMENT_FILE = /\.(?:mdx?|markdown|rst|adoc|json[c5]?|ya?ml|toml|ini|cfg|conf|env|properties|xml|html?|txt)\b/i;

/** What precedes a command that does not read from a pipe. */
const COMMAND_START = /^|[;&\n("'`{]|\|\||\b(?:do|then|else|sudo|-exec|xargs(?: -\S{1,20}){0,4}) |\\n/;
const PRINT_PROGRAM = compilePatternTable(
  [
    { producer: 'POSIX, bat', pattern: /cat|nl|head|tail|sed|awk|bat|pr|less|more/, example: 'sed -n 1,9p' },
    {
      producer: 'filters',
      pattern:
        /tac|cut|sort|uniq|expand|fold|column|iconv|zcat|gunzip -c|dd|tr [^|;&\n]{0,80}(?=<)|envsubst|tee(?= ?<)/,
      example: 'sort hosts',
    },
    { producer: 'Perl, Ruby', pattern: /(?:perl|ruby) -l?[np]e?/, example: 'perl -ne print' },
    { producer: 'jq, yq', pattern: /[jy]q (?:-\w+ )?["']?\.["']?/, example: 'jq . a.json' },
    {
      producer: 'grep, for every line or all but some',
      pattern: /(?:e?grep|rg) (?:-\w+ )?(?:-\w*v\w*|["']{2}|["']?[.^]["']?)/,
      example: "grep -n '' a",
    },
    { producer: 'archives', pattern: /unzip -p|tar -?[a-z]*O[a-z]*/, example: 'tar -xOf a.tar b' },
    { producer: 'Windows', pattern: /type|Get-Content|gc/, example: 'Get-Content' },
    {
      producer: 'Git',
      pattern: /git (?:--no-pager |-C \S{1,200} ){0,2}(?:blame|cat-file|show [^\s%]{0,200}:)/,
      example: 'git show HEAD:a.ts',
    },
  ],
  { suffix: /(?:(?<=:)|[\s<>]|$)/ },
);
/** A print command that opens a file itself, as opposed to truncating a pipe. */
const PRINT_COMMAND = new RegExp(
  String.raw`(?:${COMMAND_START.source})[ \t]{0,40}(?:/usr)?(?:/bin/)?${PRINT_PROGRAM.source}`,
);
/** Recognised at any position, such as after `ssh host` or `docker exec app`. English words like `more` are not. */
const WRAPPED_PRINT_COMMAND = /(?<![\w.-])(?:cat|bat|head|tail|sed|nl|Get-Content|git show)\s/;
const FILE_NAME_END = /(?:\.[A-Za-z]\w{0,11}|\b[A-Z][a-z]+file)(?![\w./-])/;
/** A print command with an operand that is clearly a file name. */
const PRINT_COMMAND_WITH_FILE = new RegExp(
  String.raw`(?:${PRINT_COMMAND.source}|${WRAPPED_PRINT_COMMAND.source})[^|;&\n]{0,300}?${FILE_NAME_END.source}`,
);
/** A file is also printed by a script that reads it, or by a remote shell. */
const INDIRECT_PRINT = compilePatternTable([
  {
    producer: 'Python',
    pattern: /\b(?:print|stdout\.write)\([^\n]{0,200}?(?:\.read(?:_text)?\(\)|getsource\()/,
    example: "print(open('a').read())",
  },
  {
    producer: 'Node.js, Ruby',
    pattern: /\b(?:log\(|write\(|puts )[^\n]{0,60}?(?:readFileSync|File\.read)\(/,
    example: "puts File.read('a')",
  },
  {
    producer: 'POSIX shells, a read loop',
    pattern: /\b(?:echo|printf) [^\n]{0,80}?\bdone ?< ?[\w./~]/,
    example: 'while read l; do echo $l; done < a',
  },
  { producer: 'Bash', pattern: /\$\(< ?\S/, example: 'echo "$(<a)"' },
  { producer: 'ssh, docker exec', pattern: /(?<![|\s]) +cat [\w./~]/, example: 'ssh host cat /etc/hosts' },
  {
    producer: 'raw files on code hosts',
    pattern: /\/\/raw\.|\/\/\S{1,300}?\/raw\/|vnd\.github\.raw/,
    example: 'curl https://git.test/a/raw/b',
  },
]);
/** Group 1 is the file name at the end of a URL. PHP at a URL is a page, not its source. */
const URL_FILE = /:\/\/[^\s/]+\/(?:[^\s"'?#]{0,300}\/)?([\w.-]+)(?<!\.php)(?![^\s"'?#])/g;
/** Prints no file: `cat` with a here-document or a redirection writes one, and `type` starts a search pattern. */
const NON_PRINTING_COMMAND = /\bcat ?(?:<<|>)|\btype\b/g;

/**
 * Returns the length below which the output of `command` must stay verbatim: `Infinity` if it prints source or
 * instructions, `SMALL_FILE_CHARS` if it prints another file, and 0 if it prints no file or only data files.
 */
export function getPrintedFileThreshold(command: string): number {
  const commandStart = command.slice(0, OPERAND_SEARCH_CHARS);
  if (commandStart.matchAll(URL_FILE).some(([, name = '']) => SOURCE_FILE.test(name) || INSTRUCTION_FILE.test(name)))
    return Infinity;
  const otherOperands = commandStart.replace(DATA_OPERAND, '');
  const hasFileOperand = PRINT_COMMAND_WITH_FILE.test(otherOperands);
  const printsFile = (text: string) => PRINT_COMMAND.test(text) || INDIRECT_PRINT.test(text);
  if (!hasFileOperand && !PRINT_COMMAND.test(command) && !INDIRECT_PRINT.test(commandStart)) return 0;
  if (SOURCE_FILE.test(command) || INSTRUCTION_FILE.test(command)) return Infinity;
  if (hasFileOperand || DOCUMENT_FILE.test(otherOperands)) return SMALL_FILE_CHARS;
  // The operand has no extension, unless it is a data file.
  return otherOperands === commandStart && printsFile(commandStart.replace(NON_PRINTING_COMMAND, ''))
    ? SMALL_FILE_CHARS
    : 0;
}

const COMMAND_SEPARATOR = /&&|\|\||[;\n]/;
/** A command that prints little or no output of its own. */
const QUIET_COMMAND =
  /^\s*(?:(?:cd|echo|printf|wc|pwd|set|export|source|\.|test|\[|true|for|if|done|fi|else)(?:\s|$)|\w+=\S*\s*$|$)/;

/** Returns true if `command` has a part that neither prints a file nor is quiet, such as a build before `cat`. */
export const runsOtherProgram = (command: string): boolean =>
  command
    .slice(0, OPERAND_SEARCH_CHARS)
    .split(COMMAND_SEPARATOR)
    .some((part) => !QUIET_COMMAND.test(part) && getPrintedFileThreshold(part) === 0);
