// In Codex's code mode, a command's output arrives JSON-escaped on one line, inside an object with its status.

const RESULT_PREFIX = /^\{"chunk_id":[^{}]{0,300}?"output":(?=")/;

/**
 * Returns the result with its `output` field unescaped, exactly as the command printed it. Any other `text` is returned
 * unchanged.
 */
export function unescapeScriptResult(text: string): string {
  const prefix = RESULT_PREFIX.exec(text)?.[0];
  const end = text.trimEnd().length - 1;
  if (!prefix || text[end] !== '}') return text;
  try {
    const output: string = JSON.parse(text.slice(prefix.length, end));
    return output.isWellFormed() ? `${prefix} [caveman: unescaped below]}\n${output}` : text;
  } catch {
    return text;
  }
}
