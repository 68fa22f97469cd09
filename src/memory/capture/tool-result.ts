// Parses the tool result in a hook payload, in each agent's format.
import { stripAnsiCodes } from '../../engine/text/strip-ansi-codes.ts';
import { isRecord, type JsonObject } from '../../util/is-record.ts';
import { readCodexExitCode } from './codex-exit-code.ts';

const MAX_DEPTH = 6;
const TEXT_FIELDS = ['stdout', 'stderr', 'output', 'llmContent', 'text', 'content', 'file', 'result', 'message'];

/** Envelope lines that Gemini CLI and Codex add around a command's output. */
const ENVELOPE_LINE =
  /^(?:<\/?untrusted_context>|(?:Process Group PGID|Chunk ID|Wall time|Original token count): .*|Output:)$\n?|^Output: (?:\(empty\))?/gm;
const EXIT_LINE = /^(?:Exit [Cc]ode:?|Process exited with code) (-?\d+)$/m;

export interface ToolResult {
  output: string;
  /** Undefined if the agent does not report it. */
  exitCode: number | undefined;
  isError: boolean;
}

/** Extracts the text from `value`. An object with none of `TEXT_FIELDS` is formatted as `name: value` lines. */
export function extractText(value: unknown, depth = 0): string {
  if (value === null || value === undefined || depth > MAX_DEPTH) return '';
  if (typeof value !== 'object') return String(value);
  const extractNestedText = (item: unknown) => extractText(item, depth + 1);
  if (Array.isArray(value)) return value.map(extractNestedText).filter(Boolean).join('\n');
  const record = value as JsonObject;
  if (record.type === 'image' || record.inlineData || record.base64) return '';
  const textFields = TEXT_FIELDS.filter((name) => name in record);
  return textFields.length > 0
    ? extractNestedText(textFields.map((name) => record[name]))
    : formatFields(record, depth);
}

export const formatFields = (record: JsonObject, depth = 0): string =>
  Object.entries(record)
    .map(([name, value]) => [name, extractText(value, depth + 1)])
    .flatMap(([name, text]) => (text ? `${name}: ${text}` : []))
    .join('\n');

function getExitCode(
  { transcript_path, tool_use_id, tool_response }: JsonObject,
  fields: JsonObject,
  output: string,
): number | undefined {
  const reportedCode = fields.exit_code ?? fields.exitCode;
  if (typeof reportedCode === 'number') return reportedCode;
  // Claude Code reports failures through a separate event, and Gemini CLI prints only a non-zero exit code.
  if ('stdout' in fields) return fields.interrupted || fields.backgroundTaskId ? undefined : 0;
  const printedCode = EXIT_LINE.exec(output)?.[1];
  if (printedCode || 'llmContent' in fields) return Number(printedCode ?? 0);
  const isCodex = typeof tool_response === 'string' && typeof transcript_path === 'string';
  return isCodex ? readCodexExitCode(transcript_path, extractText(tool_use_id)) : undefined;
}

export function parseToolResult(payload: JsonObject): ToolResult {
  const response = payload.tool_response;
  const fields = isRecord(response) ? response : {};
  const error = payload.error ?? fields.error;
  const text = extractText(response);
  const errorText = extractText(error);
  const output = stripAnsiCodes(text.includes(errorText) ? text : `${text}\n${errorText}`).replaceAll(
    ENVELOPE_LINE,
    '',
  );
  const isError = Boolean(
    error || fields.isError || fields.is_error || payload.hook_event_name === 'PostToolUseFailure',
  );
  return { output, exitCode: getExitCode(payload, fields, output), isError };
}
