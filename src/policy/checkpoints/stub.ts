// The texts that a checkpoint puts into a history. They are derived from the request and never stored, so that no tool
// content outlives `caveman prune`. That makes this file part of the store's format: its output must never change.
import { hash } from 'node:crypto';
import { isRecord } from '../../util/is-record.ts';
import type { ToolCallEntry } from '../conversation.ts';
import { formatHandle } from '../marker.ts';

const PATH_KEYS = ['file_path', 'filePath', 'absolute_path', 'path'];
const SAFE_NAME = /^[^\s\p{C}[\]]{1,64}$/u;

const MAX_COMMAND_CHARS = 40;
/** A command in a script of Codex's code mode, such as `await tools.exec_command({cmd: "ls"})`. */
const SCRIPT_COMMAND = /\bcmd"?: ?"((?:\\.|[^"\\]){1,500})/;
const COMMAND_PREFIX = /^(?:\S*sh -l?c )?(?:cd \S+ && )?/;
/** What would end the stub, or put a second handle into it. */
const UNSAFE_COMMAND_TEXT = /[\p{Cc}\p{Cs}[\]]|ccr_|cmw_/u;

/** Claude Code's answers to a read of a file that it has already read. */
const UNCHANGED_FILE_NOTE =
  /^(?:<system-reminder>\s*)?(?:Wasted call — f|F)ile unchanged since (?:your )?last [Rr]ead\b/;

/** Returns the path that `call` names in a top-level argument. */
export function getCallPath({ input }: ToolCallEntry): string | undefined {
  const path = isRecord(input) && PATH_KEYS.map((key) => input[key]).find((value) => typeof value === 'string');
  return path || undefined;
}

/** Returns the start of the shell command of `call` in backticks, or undefined if it has none. */
function formatCommand({ input }: ToolCallEntry): string | undefined {
  const value = isRecord(input)
    ? (input.command ?? input.cmd)
    : typeof input === 'string' && SCRIPT_COMMAND.exec(input)?.[1];
  const words = [value].flat().filter((word) => typeof word === 'string');
  const command = words.join(' ').trim().replace(COMMAND_PREFIX, '');
  const [head] = command.slice(0, MAX_COMMAND_CHARS).split(UNSAFE_COMMAND_TEXT);
  return head ? `\`${head}${head === command ? '' : '…'}\`` : undefined;
}

/** The key hashes the result's text, so only someone who has that text can derive the handle. */
export const deriveHandle = (contentKey: string): string =>
  formatHandle(hash('sha256', `evicted ${contentKey}`, 'buffer'));

function countLines(text: string): number {
  let lineCount = Number(!text.endsWith('\n'));
  for (let index = text.indexOf('\n'); index >= 0; index = text.indexOf('\n', index + 1)) lineCount++;
  return lineCount;
}

export function formatStub(call: ToolCallEntry | undefined, original: string, handle: string): string {
  const names = call ? [call.name.split('__').at(-1), getCallPath(call)?.split(/[/\\]/).at(-1)] : [];
  const safeNames = names.filter((name) => name && SAFE_NAME.test(name));
  const subject = safeNames.concat((call && formatCommand(call)) ?? []).join(' ') || 'result';
  const lineCount = countLines(original);
  return `[caveman: ${subject}, ${lineCount} line${lineCount === 1 ? '' : 's'}, removed for age; use caveman_retrieve handle=${handle}]`;
}

export const isUnchangedFileNote = (text: string): boolean => UNCHANGED_FILE_NOTE.test(text);

export const appendEvictionNotice = (note: string, handle: string): string =>
  `${note}\n[caveman: that earlier result was removed for age; use caveman_retrieve handle=${handle}]`;
