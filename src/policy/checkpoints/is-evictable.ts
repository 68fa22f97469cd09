// The one rule for which results a checkpoint may evict, whatever their age.
import type { KeyedResult } from '../decision-keys.ts';

/** The results of these tools are what another agent or the user wrote. */
const MESSAGE_TOOL =
  /agent|skill|question|ask_?user|user_?input|plan_?mode|delegate|investigator|generalist|task(?:_?output)?$/i;
const INSTRUCTION_FILE = /\b(?:AGENTS|CLAUDE|GEMINI|SKILL)(?:\.\w+)?\.md\b|[/\\](?:skills|rules)[/\\]\S{1,200}\.mdc?\b/;
/** Codex calls its tools from a script. */
const SCRIPTED_MESSAGE_CALL = /\btools\.\w{0,80}(?:agent|user_input)/;
/** An agent reports a rejected call, with the user's reason, as its result. */
const USER_FEEDBACK = /^\W*(?:the )?user\b/i;

export function isEvictable({ key, call, result, isProtected }: KeyedResult): boolean {
  if (!key || !call || result.opaque || isProtected) return false;
  const { call: entry, argumentStrings } = call.metadata;
  return !(
    MESSAGE_TOOL.test(entry.name) ||
    argumentStrings.some((text) => INSTRUCTION_FILE.test(text) || SCRIPTED_MESSAGE_CALL.test(text)) ||
    USER_FEEDBACK.test(result.text.slice(0, 80)) ||
    // Claude Code appends instructions, and messages that the user typed during a call, to a result.
    result.text.includes('<system-reminder>', 1)
  );
}
