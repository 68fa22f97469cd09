// Agents send text of their own in the user's role. It is removed, so that it is never stored as the user's words.
import { CONTEXT_TAG } from '../inject/context-tag.ts';
import { removeElements } from '../privacy/remove-elements.ts';

const HARNESS_TAG = new RegExp(
  `</(${CONTEXT_TAG}|(?:system|hook|session|environment|ide|task|subagent|teammate|bash|local-command)[_-](?:reminder|instructions?|context|selection|opened_file|diagnostics|notification|message|input|stdout|stderr|caveat)|user_(?:instructions|shell_command)|user-prompt-submit-hook|command-message|turn_aborted|skill)>`,
  'g',
);
/** Untagged messages that are generated in their entirety. */
const HARNESS_MESSAGE =
  /^(?:\[Request interrupted by user|Base directory for this skill:|This session is being continued from|Stop hook feedback:|Caveat: The messages below|# AGENTS\.md instructions|Continue from where you left off\.$)/;

/** An element is removed only if it is closed, because an unclosed tag is a mention in the user's own text. */
export function removeHarnessText(text: string): string {
  const tagNames = text.includes('</') ? new Set(text.matchAll(HARNESS_TAG).map(([, name = '']) => name)) : undefined;
  const userText = (tagNames?.size ? removeElements(text, [...tagNames]) : text).trim();
  if (HARNESS_MESSAGE.test(userText)) return '';
  if (!userText.startsWith('<command-name>')) return userText;
  // A slash command is the user's request only if it has arguments.
  const commandText = userText
    .replaceAll(/\s{0,40}<\/?command-(?:name|args)>/g, ' ')
    .replace(/ +/, '')
    .replace(/ +/, ' ')
    .trim();
  return commandText.includes(' ') ? commandText : '';
}
