import { addRedactedTerms, addWithheldTerms, type PrivateTerms, redactPrivateTerms } from '../privacy/private-terms.ts';
import { REDACTED } from '../privacy/redacted.ts';
import { removeElements } from '../privacy/remove-elements.ts';
import { sanitizeText } from '../privacy/sanitize-text.ts';
import { SLASH_COMMAND_PREFIX } from '../slash-command.ts';
import { removeHarnessText } from './remove-harness-text.ts';

const MAX_MESSAGE_CHARS = 8000;

const isCavememCommand = (prompt: string) =>
  /^[/$](?:prompts:)?(?:memory|cavemem)\b/.test(prompt) || prompt.includes(SLASH_COMMAND_PREFIX);

/** Returns the text of a prompt or reply to store, or an empty string if it must not be recorded. */
export async function sanitizeMessage(text: string, privateTerms: PrivateTerms): Promise<string> {
  const sanitized = await sanitizeText(removeHarnessText(removeElements(text, ['private'])), MAX_MESSAGE_CHARS);
  return isCavememCommand(sanitized) ? '' : redactPrivateTerms(sanitized, privateTerms);
}

/** Like `sanitizeMessage`, and adds the private spans and the secrets of `prompt` to `privateTerms`. */
export async function sanitizePrompt(prompt: string, privateTerms: PrivateTerms): Promise<string> {
  const sanitized = await sanitizeMessage(prompt, privateTerms);
  if (sanitized.includes(REDACTED) || /<\s*private/i.test(prompt)) {
    const userText = removeHarnessText(prompt);
    const publicText = removeElements(userText, ['private']);
    addWithheldTerms(privateTerms, userText, publicText);
    addRedactedTerms(privateTerms, publicText, await sanitizeText(publicText));
  }
  return sanitized;
}
