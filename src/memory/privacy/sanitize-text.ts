// All text passes through `sanitizeText` before it is stored or indexed.
import { stripAnsiCodes } from '../../engine/text/strip-ansi-codes.ts';
import { truncateMiddle } from '../truncate.ts';
import { redactPrivateKeys, redactSecrets } from './redact-secrets.ts';
import { removeElements } from './remove-elements.ts';

/** This multiple of `maxChars` is scanned for secrets, so that truncation cannot separate a secret from its label. */
const SCAN_LENGTH_MULTIPLIER = 16;

/**
 * A long alphanumeric run that contains a digit and is not a bare hash, or that follows a prefix. secretlint is loaded
 * only if this matches.
 */
const POSSIBLE_VENDOR_TOKEN =
  /(?<![a-zA-Z0-9])(?:(?![0-9a-f]+(?![a-zA-Z0-9]))(?=[a-zA-Z]*\d)[a-zA-Z0-9]{20,}|(?<=[a-z][_-])[a-zA-Z0-9]{30,})/;

/** Removes `<private>` elements, redacts secrets, and truncates the middle of `text` if it exceeds `maxChars`. */
export async function sanitizeText(text: string, maxChars = Number.POSITIVE_INFINITY): Promise<string> {
  const publicText = redactPrivateKeys(removeElements(stripAnsiCodes(text).replaceAll('\0', ''), ['private']));
  const scanCharsPerEnd = (maxChars * SCAN_LENGTH_MULTIPLIER) / 2;
  const isLong = publicText.length > 2 * scanCharsPerEnd;
  let redacted = redactSecrets(
    isLong ? `${publicText.slice(0, scanCharsPerEnd)}\n${publicText.slice(-scanCharsPerEnd)}` : publicText,
  );
  const omittedChars = isLong ? publicText.length - 2 * scanCharsPerEnd - 1 : 0;
  if (POSSIBLE_VENDOR_TOKEN.test(redacted))
    redacted = await (await import('./redact-vendor-tokens.ts')).redactVendorTokens(redacted);
  return truncateMiddle(redacted.trim(), maxChars, omittedChars).toWellFormed();
}
