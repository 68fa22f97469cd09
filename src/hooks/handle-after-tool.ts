import { readState } from '../always-on/state.ts';
import { loadSettings } from '../config/settings.ts';
import { STORE_TIMEOUTS } from '../store/open-store.ts';
import type { JsonObject } from '../util/is-record.ts';
import { compressCommandOutput } from './compress-command-output.ts';
import { openLastCommandStore } from './last-command-store.ts';

interface HookPayload {
  session_id?: string;
  agent_id?: string;
  cwd?: string;
  tool_input?: { command?: string };
  tool_response: JsonObject;
}

/**
 * Returns the hook's stdout for the text in `payload.tool_response[field]`. An empty string leaves the result
 * unchanged.
 */
export async function handleAfterTool(payload: HookPayload, field: string, home: string): Promise<string> {
  const { tool_response: response, tool_input: { command = '' } = {} } = payload;
  // Claude Code shows only the beginning of an output that it persisted to a file.
  if (response.persistedOutputPath || response.isImage || response.interrupted) return '';
  // The proxy compresses an enabled agent's results instead, and counts the saving.
  if (readState(home)?.agents[field === 'stdout' ? 'claude' : 'opencode']) return '';
  const settings = await loadSettings({ ...process.env, CAVEMAN_HOME: home });
  if (settings.mode === 'record') return '';
  const lastCommandStore = openLastCommandStore(settings.home, `${payload.session_id} ${payload.agent_id}`);
  if (lastCommandStore.hasCommand(command)) {
    lastCommandStore.setCommand(undefined);
    return '';
  }

  const output = {
    text: String(response[field]),
    command,
    cwd: payload.cwd,
    failed: 'exit_code' in response && response.exit_code !== 0,
  };
  const compressed = await compressCommandOutput(output, settings, STORE_TIMEOUTS.request);
  lastCommandStore.setCommand(compressed.lossy ? command : undefined);
  if (compressed.text === output.text) return '';
  const updatedToolOutput = { ...response, [field]: compressed.text };
  return JSON.stringify({ hookSpecificOutput: { hookEventName: 'PostToolUse', updatedToolOutput } });
}
