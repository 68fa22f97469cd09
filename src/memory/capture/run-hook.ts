// `cavemem hook run EVENT`. It runs after every agent step, so it imports few modules and always exits with status 0.
import { readFileSync } from 'node:fs';
import type { JsonObject } from '../../util/is-record.ts';
import { parseRecord } from '../../util/parse-record.ts';
import { getErrorMessage } from '../../util/user-error.ts';
import { loadMemorySettings } from '../load-memory-settings.ts';
import { HOOK_EVENTS, handleHook } from './handle-hook.ts';

const EVENT_NAMES = {
  'session-start': 'SessionStart',
  'user-prompt-submit': 'UserPromptSubmit',
  'post-tool-use': 'PostToolUse',
  stop: 'Stop',
};

function readPayload(): JsonObject {
  const text = new TextDecoder().decode(readFileSync(0));
  const payload = parseRecord(text.trim() || '{}');
  if (payload) return payload;
  throw new Error('stdin is not a JSON object');
}

/** Also accepts `--ide claude-code`, which the hooks of the cavemem npm package pass. */
function detectAgent(options: string[], payload: JsonObject): string | undefined {
  const agentOption = /--(?:agent|ide)[ =]([a-z]+)/.exec(options.join(' '))?.[1];
  return agentOption ?? /[/\\]\.(claude|codex|gemini)[/\\]/.exec(String(payload.transcript_path))?.[1];
}

export async function runHook([name, ...options]: string[]): Promise<void> {
  try {
    const event = HOOK_EVENTS.find((eventName) => eventName === name);
    if (!event) throw new Error(`unknown event; expected one of ${HOOK_EVENTS.join(', ')}`);
    const payload = readPayload();
    const additionalContext = await handleHook(
      event,
      payload,
      await loadMemorySettings(),
      detectAgent(options, payload),
    );
    const hookEventName = payload.hook_event_name ?? EVENT_NAMES[event];
    if (additionalContext) console.log(JSON.stringify({ hookSpecificOutput: { hookEventName, additionalContext } }));
  } catch (error) {
    const message = `cavemem: the ${name} hook failed: ${getErrorMessage(error)}`;
    console.error(message);
    // Agents hide a hook's stderr, so warn the user once per session that nothing is being recorded.
    if (name === 'session-start') console.log(JSON.stringify({ systemMessage: `${message} (see: cavemem doctor)` }));
  }
}
