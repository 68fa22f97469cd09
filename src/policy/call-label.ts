// Names a tool call for the model, in back-references and in the stubs of evicted results.
import { isRecord } from '../util/is-record.ts';

const MAX_SUBJECT_CHARS = 100;
const MAX_FULL_LABEL_CHARS = 400;
const SUBJECT_KEYS = [/^(?:command|cmd)$/, /pattern|query/i, /path|file|url/i, /description/];
/** Arguments that neither select the output nor are short enough to name a call. */
const IGNORED_KEY =
  /description|justification|timeout|yield_time|max_output|content|(?:old|new)_?(?:str|text)|replace_all/i;
/** A command in a script of Codex's code mode, such as `await tools.exec_command({cmd: "ls"})`. */
const SCRIPT_COMMAND = /\b(?:cmd|command)"?: ?(["'`])((?:\\.|(?!\1)[^\\]){1,2000})\1/g;
const SHELL_WRAPPER = /^\S*sh -l?c /;
const DIRECTORY_CHANGE = /^cd \S+ && /;

export interface CallLabels {
  /** The tool and its main argument. Different calls may share it. */
  label: string;
  /** The tool and every argument that selects its output; undefined if that is too long to read. */
  fullLabel: string | undefined;
}

const collapseWhitespace = (text: string) => text.replace(/\s+/g, ' ').trim().toWellFormed();

export function findSubject(texts: [key: string, text: string][]): { key: string; subject: string } {
  const [key, text] = SUBJECT_KEYS.values()
    .map((pattern) => texts.find(([key]) => pattern.test(key)))
    .find(Boolean) ??
    texts[0] ?? ['', ''];
  // An array of strings, such as the words of a command, has one entry for each item.
  const subject = key ? texts.flatMap((entry) => (entry[0] === key ? entry[1] : [])).join(' ') : text;
  const scriptCommands = subject.includes('await tools.') ? [...subject.matchAll(SCRIPT_COMMAND)] : [];
  return { key, subject: scriptCommands.map((match) => match[2]).join('; ') || subject.replace(SHELL_WRAPPER, '') };
}

/** Keeps both ends, because paths and commands usually differ in their last part. */
function truncateMiddle(text: string): string {
  if (text.length <= MAX_SUBJECT_CHARS) return text;
  return `${text.slice(0, 0.4 * MAX_SUBJECT_CHARS)}…${text.slice(-0.6 * MAX_SUBJECT_CHARS)}`;
}

function formatOtherArguments(input: unknown, subjectKey: string): string[] {
  return Object.entries(isRecord(input) ? input : {}).flatMap(([key, value]) =>
    key === subjectKey || IGNORED_KEY.test(key)
      ? []
      : `${key}=${typeof value === 'string' ? value : tryStringify(value)}`,
  );
}

export function tryStringify(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    return '…';
  }
}

/** `texts` are the strings in `input`, each with its key. */
export function formatCallLabels(name: string, input: unknown, texts: [key: string, text: string][]): CallLabels {
  const toolName = name.split('__').at(-1);
  const { key, subject } = findSubject(texts);
  const fullLabel = [toolName, subject, ...formatOtherArguments(input, key)].join(' ');
  return {
    label: collapseWhitespace(`${toolName} ${truncateMiddle(subject.replace(DIRECTORY_CHANGE, ''))}`),
    fullLabel: fullLabel.length <= MAX_FULL_LABEL_CHARS ? collapseWhitespace(fullLabel) : undefined,
  };
}
