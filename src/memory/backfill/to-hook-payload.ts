// Converts a call in an agent's history to the payload that its hook would have received.
import type { ToolCallEntry, ToolResultEntry } from '../../policy/conversation.ts';
import { isRecord, type JsonObject } from '../../util/is-record.ts';
import { parseRecord } from '../../util/parse-record.ts';

const SCRIPT_COMMAND = /\bcmd["']?\s*:\s*("(?:[^"\\\n]|\\.)*")/g;
const SCRIPT_STATUS = /^Script (?:completed|failed).*\n(?:Wall time.*\n)?/;

/** Codex's `exec` tool runs a script that calls the real tools, and prints their results as JSON or as text. */
function unwrapScript(script: string, output: string): JsonObject {
  const patch = /\*\*\* Begin Patch[\s\S]*\*\*\* End Patch/.exec(script)?.[0];
  if (patch) return { tool_name: 'apply_patch', tool_input: { command: patch.replaceAll('\\n', '\n') } };
  const commands = [...script.matchAll(SCRIPT_COMMAND)].map(([, literal]) => parseRecord(`{"cmd":${literal}}`)?.cmd);
  const results = output
    .replace(SCRIPT_STATUS, '')
    .split('\n')
    .map((line) => (line.startsWith('{"chunk_id"') && parseRecord(line)) || { output: line });
  return {
    tool_name: 'Bash',
    tool_input: { command: commands.length > 0 && commands.every(Boolean) ? commands.join('\n') : script },
    tool_response: {
      output: results.map((result) => result.output).join('\n'),
      exit_code: results.findLast((result) => 'exit_code' in result)?.exit_code,
    },
  };
}

export function toHookPayload(agent: string, { name, input }: ToolCallEntry, results: ToolResultEntry[]): JsonObject {
  const output = results.map(({ text }) => text).join('\n');
  if (name === 'exec' && typeof input === 'string') return unwrapScript(input, output);
  const fields = typeof input === 'string' ? (parseRecord(input) ?? { input }) : input;
  const call = {
    tool_name: name,
    tool_input: name === 'apply_patch' && isRecord(fields) ? { command: fields.input, ...fields } : fields,
  };
  if (results.some(({ isError }) => isError)) return { ...call, error: output || 'The call failed.' };
  // These field names tell the parser that the agent reports every non-zero exit code.
  const outputField = { claude: 'stdout', gemini: 'llmContent' }[agent] ?? 'output';
  return { ...call, tool_response: { [outputField]: output } };
}
