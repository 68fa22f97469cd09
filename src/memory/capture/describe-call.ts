// Converts a completed tool call into observation text: one line for the action, followed by an excerpt of its output.
import { sep } from 'node:path';
import { ProtectionMatcher } from '../../policy/protection/protection-matcher.ts';
import { isRecord, type JsonObject } from '../../util/is-record.ts';
import { CONTEXT_TAG } from '../inject/context-tag.ts';
import type { MemorySettings } from '../load-memory-settings.ts';
import type { NewObservation } from '../observation.ts';
import { containsExcludedPath, dropExcludedLines } from '../privacy/excluded-paths.ts';
import {
  addLabelledSecretTerms,
  addPasswordLikeTerms,
  addWithheldTerms,
  type PrivateTerms,
  redactPrivateTerms,
} from '../privacy/private-terms.ts';
import { redactPrivateKeys } from '../privacy/redact-secrets.ts';
import { removeElements } from '../privacy/remove-elements.ts';
import { sanitizeText } from '../privacy/sanitize-text.ts';
import { isSecretCommand, isSecretTool } from '../privacy/secret-commands.ts';
import { truncateEnd, truncateMiddle } from '../truncate.ts';
import { getCommandIdentity, READ_ONLY_CALL } from './call-identity.ts';
import { getCommandOutcome } from './command-outcome.ts';
import { computeFailureSignature, findErrorLineIndexes, splitOutputLines } from './failure-signature.ts';
import { extractText, formatFields, parseToolResult } from './tool-result.ts';

const [ACTION_CHARS, OUTPUT_CHARS, FAILURE_CHARS, REPORT_CHARS] = [600, 300, 1000, 4000];
const IDENTITY_CHARS = 200;
/** The lines on each side of an error that are scanned for secrets with it. */
const ERROR_CONTEXT_LINES = 30;

/** Tools that return prose which exists nowhere else: a sub-agent's report, or the user's answer to a question. */
const REPORT_TOOL = /^(?:task|agent|askuserquestion|ask_user|question|request_user_input)$/i;

/** Tools that are not recorded: cavemem's own, retrieve, and the agents' planning and to-do tools. */
const IGNORED_TOOL =
  /cavemem|caveman_retrieve|^(?:todo_?(?:write|read)|write_todos|update_plan|update_topic|toolsearch|task(?:create|update|list|get)|enter_?plan_?mode)$/i;
const CAVEMEM_COMMAND =
  /(?:^|[\s/\\;&|("'])(?:cavemem(?:\.js|\.cmd)?["']?|cave(?:man)?(?:\.js|\.cmd)?["']? memory) (?:search|save|show|forget|export|import|backfill|redact|sync|consolidate|config|status|on|off|hook)\b/;
const PATH_FIELD = /path|file|glob|include|dir|^(?:command|cmd|uri|url)$/i;
const PATCHED_FILE = /^\*\*\* (?:\w+ File|Move to): (.+)$/gm;

/** Returns the call's `subject` (command, path or arguments) and, for a file edit, the new text as `change`. */
function parseToolAction(
  tool: string,
  input: JsonObject,
): { subject: string; change?: string; replacedText?: string; isCommand?: boolean } {
  const command = [input.command ?? input.cmd ?? input.patchText ?? []].flat().join(' ');
  if (tool === 'apply_patch') {
    const files = [...command.matchAll(PATCHED_FILE)].map(([, path]) => path);
    return { subject: files.join(' '), change: command.replaceAll(/^(?:\*\*\*|@@).*\n?/gm, '') };
  }
  if (command) return { subject: command, isCommand: true };
  const path = extractText(input.file_path ?? input.filePath ?? input.notebook_path ?? input.absolute_path);
  if (!path) return { subject: formatFields(input) };
  const [oldText, newText] = [
    input.old_string ?? input.oldString,
    input.new_string ?? input.newString ?? input.content ?? input.new_source,
  ];
  if (newText === undefined) return { subject: path, ...(input.edits ? { change: extractText(input.edits) } : {}) };
  return { subject: path, change: extractText(newText), replacedText: extractText(oldText) };
}

/** Formats the lines that an edit added and removed. The unchanged lines are sanitized too: they may hold a label. */
async function excerptEdit(oldText: string, newText: string): Promise<string> {
  const toLines = async (text: string) =>
    new Set((await sanitizeText(text, REPORT_CHARS)).split('\n').map((line) => line.trim()));
  const [oldLines, newLines] = [await toLines(oldText), await toLines(newText)];
  const formatLines = (sign: string, lines: Set<string>) =>
    lines.size > 0 ? `${sign} ${truncateEnd([...lines].join('\n').trim(), OUTPUT_CHARS / 2)}\n` : '';
  return formatLines('+', newLines.difference(oldLines)) + formatLines('-', oldLines.difference(newLines));
}

/** Returns the sanitized part of a failed call's `output` that starts at the lines which identify the failure. */
async function excerptFailure(output: string): Promise<string> {
  // A private key may be longer than the scanned context.
  const lines = redactPrivateKeys(output).split('\n');
  const [errorIndex = lines.length] = findErrorLineIndexes(splitOutputLines(lines.join('\n')));
  const context = await sanitizeText(
    lines
      .slice(Math.max(0, errorIndex - ERROR_CONTEXT_LINES), errorIndex + ERROR_CONTEXT_LINES)
      .map((line) => truncateEnd(line, FAILURE_CHARS))
      .join('\n'),
  );
  if (context.length <= FAILURE_CHARS && lines.length <= ERROR_CONTEXT_LINES) return context;
  const contextLines = context.split('\n');
  const indexes = findErrorLineIndexes(splitOutputLines(context));
  if (indexes.length === 0) return truncateMiddle(context, FAILURE_CHARS);
  const leadingLines = indexes.slice(0, -1).map((index) => truncateEnd(contextLines[index] ?? '', FAILURE_CHARS / 2));
  return truncateEnd([...leadingLines, ...contextLines.slice(indexes.at(-1))].join('\n'), FAILURE_CHARS);
}

/**
 * Returns undefined if the call must not be recorded. Secrets and private spans in the call are added to
 * `privateTerms`.
 */
export async function describeCall(
  payload: JsonObject,
  { excludePaths, protectRules }: MemorySettings,
  privateTerms: PrivateTerms,
): Promise<Pick<NewObservation, 'content' | 'call' | 'failure' | 'hasSucceeded'> | undefined> {
  const tool = extractText(payload.tool_name);
  const input = isRecord(payload.tool_input) ? payload.tool_input : { input: payload.tool_input };
  if (!tool || IGNORED_TOOL.test(tool) || payload.is_interrupt) return undefined;
  const { subject, change, replacedText, isCommand } = parseToolAction(tool, input);
  const paths =
    tool === 'apply_patch'
      ? [subject]
      : Object.keys(input)
          .filter((name) => PATH_FIELD.test(name))
          .map((name) => extractText(input[name]));
  if (isCommand && subject.includes('cave') && CAVEMEM_COMMAND.test(subject)) return undefined;
  const result = parseToolResult(payload);
  const isProtected = new ProtectionMatcher(protectRules, extractText(payload.cwd)).matchOutput(result.output, {
    name: tool,
    input,
  });
  if (
    isProtected ||
    paths.some((text) => containsExcludedPath(text, excludePaths)) ||
    (isCommand ? isSecretCommand(subject) : isSecretTool(tool, subject))
  ) {
    for (const text of [result.output, change ?? '', isCommand || tool.startsWith('mcp') ? subject : ''])
      addPasswordLikeTerms(privateTerms, text);
    return undefined;
  }

  addLabelledSecretTerms(privateTerms, result.output);

  // A path relative to the working directory is shorter, and is valid in every worktree.
  const cwdPrefix = `${extractText(payload.cwd)}${sep}`;
  const relativeSubject = isCommand || cwdPrefix === sep ? subject : subject.replaceAll(cwdPrefix, '');
  const action = redactPrivateTerms(await sanitizeText(relativeSubject, ACTION_CHARS), privateTerms);
  const call = truncateEnd(
    isCommand ? getCommandIdentity(action) : `${tool} ${action.replaceAll('\n', ' ')}`,
    IDENTITY_CHARS,
  );
  const toolOutcome = result.isError ? 'failure' : 'success';
  const outcome = isCommand ? getCommandOutcome(subject, call, result) : toolOutcome;
  const isFailure = outcome === 'failure';
  const rawOutput = isFailure ? result.output : (change ?? result.output);
  // Remove `<private>` elements first: dropping an excluded line could remove an opening tag.
  const publicOutput = removeElements(rawOutput, ['private']);
  if (publicOutput !== rawOutput && /<\/private/i.test(rawOutput))
    addWithheldTerms(privateTerms, rawOutput, publicOutput);

  async function createExcerpt(): Promise<string> {
    // Read-only output is not stored: it can be read again from the project, and it goes stale.
    if (!isFailure && READ_ONLY_CALL.test(call)) return '';
    const output = dropExcludedLines(removeElements(publicOutput, [CONTEXT_TAG]), excludePaths);
    if (isFailure) return excerptFailure(output);
    if (replacedText) return excerptEdit(replacedText, output);
    return sanitizeText(output, REPORT_TOOL.test(tool) ? REPORT_CHARS : OUTPUT_CHARS);
  }
  const excerpt = redactPrivateTerms(await createExcerpt(), privateTerms);
  // A failed read or edit says nothing about the project, so it gets no signature and yields no lesson.
  const isSigned = isFailure && (isCommand || tool.startsWith('mcp'));
  return {
    content: `${truncateEnd(tool, IDENTITY_CHARS)}${isFailure ? ' failed' : ''}: ${action}\n${excerpt}`.trim(),
    call,
    failure: isSigned ? computeFailureSignature(call, excerpt) : undefined,
    hasSucceeded: outcome === 'success',
  };
}
