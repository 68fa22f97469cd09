// Enforces "Verbatim reads": classifies a tool call by whether its result must reach the model line for line. Ambiguous
// calls are classified as verbatim, because a missed saving costs less than a broken edit.
import { DATA_FILE, getPrintedFileThreshold, runsOtherProgram } from '../engine/protect/printed-file.ts';
import { isRecord } from '../util/is-record.ts';
import type { ToolCallEntry } from './conversation.ts';
import { isRetrieveTool } from './marker.ts';

const MAX_ARGUMENTS = 2000;

const REPORT_TOOL = /(?:^| )(?:task|(?:sub ?)?agents?|skill|task output|investigator|generalist|delegate)$/;
const READ_VERB = /(?:^| )(?:read|view|open|cat|show|load|get|fetch|print)(?: |$)/;
const TRAILING_READ_VERB = /(?:^| )(?:read|view|cat)$/;
const FILE_NOUN = /(?:^| )(?:files?|notebook|source|code|blob)(?: |$)/;
const EDIT_TOOL = /(?:^| )(?:edit|editor|write|replace|patch|insert)(?: |$)/;
const COMMAND_KEY = /^(?:command|cmd)$/;
const PATH_KEY = /path|file|^uri$/i;
const RANGE_KEY = /offset|limit|range|(?:start|end|from|to)_?line|line_?(?:start|end)|^(?:head|tail|lines)$/i;
const NESTED_TOOL_KEY = /^(?:tool_?name|tool|command|action)$/i;

const LINE_NUMBERING_COMMAND = /\b(?:nl|cat -[a-z]{0,4}[nb])\b/;
const RETRIEVE_COMMAND = /caveman_retrieve\s*\(|\bcave(?:man)?(?:\.js|\.cmd)?["']? retrieve\b/;
/** Browser snapshots are already compact, and omitting a row would remove the reference to its element. */
const CAVEMAN_BROWSER_CALL = /caveman[\w-]{0,12}_browser_|\bcave(?:man)? browse\b/;

export interface CallClassification {
  /** Whether the call retrieves an original. Its result must never be compressed again. */
  isRetrieveCall: boolean;
  /** A result shorter than this many characters reaches the model line for line. */
  verbatimBelowChars: number;
  /** Whether leading line numbers in the result were added by the tool, and are not file content. */
  addsLineNumbers: boolean;
  /** Whether the call read a log or data file, which may be compressed lossily even though its lines are numbered. */
  dataFile?: boolean;
  /** Whether a command that printed a file also ran another program, whose noise may be compressed. */
  hasOtherOutput?: boolean;
}

/** Returns the string values in `input`, breadth first, each with its nearest enclosing key. */
export function collectArgumentStrings(input: unknown): [key: string, text: string][] {
  const texts: [string, string][] = [];
  const queue: [string, unknown][] = [['', input]];
  for (const [key, value] of queue) {
    if (typeof value === 'string') texts.push([key, value]);
    else if (queue.length > MAX_ARGUMENTS) continue;
    else if (Array.isArray(value)) for (const item of value) queue.push([key, item]);
    else if (isRecord(value)) for (const field of Object.entries(value)) queue.push(field);
  }
  return texts;
}

/** Returns true if `input`, or the arguments that a router nests in it, name a range of lines. */
const requestsRange = (input: unknown, maxDepth = 1): boolean =>
  isRecord(input) &&
  Object.entries(input).some(
    ([key, value]) => (RANGE_KEY.test(key) && Boolean(value)) || (maxDepth > 0 && requestsRange(value, maxDepth - 1)),
  );

/** `mcp__fs__readTextFile` becomes `mcp fs read text file`. */
const splitToolName = (name: string) =>
  name
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .replace(/[^a-z\d]+/gi, ' ')
    .toLowerCase();

export function classifyCall({ name, input }: Pick<ToolCallEntry, 'name' | 'input'>): CallClassification {
  const texts = collectArgumentStrings(input).filter(([key]) => key !== 'description');
  // A router or multi-purpose tool passes the name of the actual tool as an argument.
  const nestedToolNames = texts.flatMap(([key, text]) =>
    NESTED_TOOL_KEY.test(key) && /^[\w.-]{1,80}$/.test(text) ? text : [],
  );
  const names = [name, ...nestedToolNames].map(splitToolName);
  const paths = texts.flatMap(([key, text]) => (PATH_KEY.test(key) ? text : []));
  const command = texts.map(([, text]) => text).join('\n');
  const isRetrieveCall = [name, ...nestedToolNames].some(isRetrieveTool);

  const isReadTool = names.some(
    (words) =>
      (READ_VERB.test(words) && FILE_NOUN.test(words)) ||
      /^(?:read|view|open)$/.test(words) ||
      (paths.length > 0 && (TRAILING_READ_VERB.test(words) || /(?:^| )(?:read|view|open) /.test(words))),
  );
  if (isReadTool || names.some((words) => EDIT_TOOL.test(words) && paths.length > 0)) {
    const targets = paths.length > 0 ? paths : texts.map(([, text]) => text);
    const dataFile =
      isReadTool && !requestsRange(input) && targets.length > 0 && targets.every((path) => DATA_FILE.test(path));
    return { isRetrieveCall, verbatimBelowChars: dataFile ? 0 : Infinity, addsLineNumbers: true, dataFile };
  }
  if (REPORT_TOOL.test(splitToolName(name)) || CAVEMAN_BROWSER_CALL.test(`${name}\n${command}`)) {
    return { isRetrieveCall, verbatimBelowChars: Infinity, addsLineNumbers: false };
  }
  const shellCommand = texts.flatMap(([key, text]) => (COMMAND_KEY.test(key) ? text : [])).join(' ');
  const verbatimBelowChars = getPrintedFileThreshold(command);
  return {
    isRetrieveCall: isRetrieveCall || RETRIEVE_COMMAND.test(command),
    verbatimBelowChars,
    hasOtherOutput: verbatimBelowChars > 0 && runsOtherProgram(shellCommand),
    addsLineNumbers: LINE_NUMBERING_COMMAND.test(command),
  };
}
