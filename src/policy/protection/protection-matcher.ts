// The one rule for which tool calls and results the `protect` settings name. A protected result is never changed,
// evicted, stored or used as the source of a back-reference.
import { listProtectRules, type ProtectRules } from '../../config/protect-settings.ts';
import { SAVED_OUTPUT } from '../../engine/protect/printed-file.ts';
import { extractPathCandidates } from '../../util/path-globs.ts';
import { tryStringify } from '../call-label.ts';
import { collectArgumentStrings } from '../classify-call.ts';
import type { Entry, ToolCallEntry } from '../conversation.ts';
import {
  compileCommandGlobs,
  compilePathGlobs,
  compileToolGlobs,
  isAbsolutePath,
  type Predicate,
} from './compile-globs.ts';

/** An agent reports where a command's output continues within this many characters of either end of the result. */
const NOTICE_CHARS = 600;
const MAX_DIRECTORY_CHARS = 512;
const MAX_DIRECTORIES = 8;

/** The empty key is the input of a free-form tool, such as a script in Codex's code mode. */
const COMMAND_KEY = /^(?:|input|commands?|cmd|command_?line|script|code|chars|args|argv|patch(?:_?text)?)$/i;
const DIRECTORY_KEY = /^(?:cwd|work(?:ing)?_?dir(?:ectory)?|dir(?:ectory|_path)?)$/i;
const NESTED_TOOL_KEY = /^(?:tool_?name|tool|name|action)$/i;
const SCRIPT_TOOL_CALL = /\btools(?:\.|\[["'])([\w.-]+)/g;
const DIRECTORY_CHANGE = /(?:\b(?:cd|pushd) +|\s-C +|\bworkdir"?: *)(?:\\?["']([^"'\n]+?)\\?["']|([^\s;&|)"']+))/g;
/** The id of a process that is still running, in its first result and in the calls that poll it. */
const PROCESS_ID = /\b(?:(?:session|cell|task|bash|shell)[ _]?id|with ID)[\\"':= ]{1,6}([\w-]+)/gi;
const BACKGROUND_OUTPUT_FILE = /[\w-]+\.output\b/g;
/** Lines that precede or contain a file's content. Each alternative captures the path. */
const FILE_CONTENT_LINE = new RegExp(
  [
    /^((?:[A-Za-z]:)?[^\s:]{1,512}?)(?::\d+[:-]|-\d+-)/,
    /^([^\s:]{0,512}[./][^\s:./]{1,255}):./,
    /^(?:File: )?(\S{1,512}?):?\r?\n *(?:L|Line )?\d+[:-]/,
    /^(?:diff --git \S+|---|\+\+\+|==>) (?:[ab]\/)?(\S{1,512})/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gm',
);

type Call = Pick<ToolCallEntry, 'name' | 'namespace' | 'input'>;

const joinPaths = (directory: string, path: string) =>
  directory && !isAbsolutePath(path) ? `${directory}/${path}` : path;

/** Returns the process ids and output files in `text`, by which a later call can read more of a command's output. */
const findOutputIds = (text: string): string[] => [
  ...text.matchAll(PROCESS_ID).map(([, id = '']) => id),
  ...(text.match(BACKGROUND_OUTPUT_FILE) ?? []),
  ...(SAVED_OUTPUT.exec(text)?.slice(0, 1) ?? []),
];

const predicateCache = new WeakMap<ProtectRules, Record<'tool' | 'command' | 'path', Predicate>>();

/** Matches the entries of one conversation. Pass them in order, because a call can continue an earlier one. */
export class ProtectionMatcher {
  readonly #hasRules: boolean;
  readonly #hasPathRules: boolean;
  readonly #matches: Record<'tool' | 'command' | 'path', Predicate>;
  readonly #isProtectedByCallId = new Map<string, boolean>();
  readonly #protectedOutputIds = new Set<string>();
  /** Claude Code's shell keeps its working directory between calls. */
  #shellDirectory: string;

  /** Pass `cwd` if the agent's working directory is known. */
  constructor(rules: ProtectRules, cwd = '') {
    this.#hasRules = listProtectRules(rules).length > 0;
    this.#hasPathRules = rules.protectedPaths.length > 0;
    this.#shellDirectory = cwd;
    this.#matches = predicateCache.getOrInsertComputed(rules, () => ({
      tool: compileToolGlobs(rules.protectedTools),
      command: compileCommandGlobs(rules.protectedCommands),
      path: compilePathGlobs(rules.protectedPaths),
    }));
  }

  /** Returns true if `entry` is a protected call or result. A result whose call is unknown is protected. */
  matchEntry(entry: Entry): boolean {
    if (!this.#hasRules) return false;
    if (entry.kind === 'call') {
      const isProtected = this.#matchCall(entry);
      this.#isProtectedByCallId.set(entry.id, isProtected);
      return isProtected;
    }
    if (entry.kind !== 'result') return false;
    const { callId, text } = entry;
    const isCallProtected = this.#isProtectedByCallId.get(callId);
    if (isCallProtected)
      for (const id of findOutputIds(`${text.slice(0, NOTICE_CHARS)}\n${text.slice(-NOTICE_CHARS)}`))
        this.#protectedOutputIds.add(id);
    return (isCallProtected ?? callId !== '') || this.#containsProtectedFile(text);
  }

  /** Returns true if `text`, which `call` produced outside a conversation, is protected. */
  matchOutput(text: string, call: Call): boolean {
    return this.#hasRules && (this.#matchCall(call) || this.#containsProtectedFile(text));
  }

  #matchCall({ name, namespace, input }: Call): boolean {
    const texts = collectArgumentStrings(input).filter(([key]) => key !== 'description');
    const selectTexts = (pattern: RegExp) => texts.flatMap(([key, text]) => (pattern.test(key) ? text : []));
    const command = selectTexts(COMMAND_KEY).join(' ');
    const scriptToolNames = command.matchAll(SCRIPT_TOOL_CALL).map(([, toolName = '']) => toolName);

    let directory = selectTexts(DIRECTORY_KEY).reduce(joinPaths, this.#shellDirectory);
    const directories = [directory];
    for (const [change, quotedPath, path = ''] of command.matchAll(DIRECTORY_CHANGE).take(MAX_DIRECTORIES)) {
      directory = joinPaths(directory, quotedPath ?? path).slice(-MAX_DIRECTORY_CHARS);
      directories.push(directory);
      if (name === 'Bash' && change.startsWith('cd')) this.#shellDirectory = directory;
    }
    const namesProtectedPath = () =>
      new Set([...texts.flatMap(([, text]) => (text.includes('\n') ? [] : text)), ...extractPathCandidates(command)])
        .values()
        .some((path) => path && ['', ...directories].some((base) => this.#matches.path(joinPaths(base, path))));

    return (
      [namespace ? `${namespace}__${name}` : name, ...selectTexts(NESTED_TOOL_KEY), ...scriptToolNames].some(
        this.#matches.tool,
      ) ||
      this.#matches.command(command) ||
      (this.#hasPathRules && namesProtectedPath()) ||
      (this.#protectedOutputIds.size > 0 &&
        findOutputIds(tryStringify(input ?? '')).some((id) => this.#protectedOutputIds.has(id)))
    );
  }

  /** Returns true if `text` has a search hit, a diff or a section of a protected file. */
  #containsProtectedFile(text: string): boolean {
    if (!this.#hasPathRules) return false;
    // Some agents wrap the output in a JSON string.
    const lines = text.replaceAll(/\\n|": ?"|^Output: /gm, '\n');
    const paths = new Set(lines.matchAll(FILE_CONTENT_LINE).map((match) => match.findLast(Boolean) ?? ''));
    return paths.values().some(this.#matches.path);
  }
}

/** Returns the protected calls and results among `entries`. */
export function findProtectedEntries(entries: readonly Entry[], rules: ProtectRules): Set<Entry> {
  const matcher = new ProtectionMatcher(rules);
  return new Set(entries.filter((entry) => matcher.matchEntry(entry)));
}
