import { assertString } from './engine-error.ts';
import { detectFormat } from './formats/index.ts';
import { SourceText } from './source-text.ts';
import { splitEnvelope } from './split-envelope.ts';
import { stripAnsiCodes } from './text/strip-ansi-codes.ts';

/**
 * Detects the format of `text` from its content.
 *
 * @param text - A tool's output.
 * @returns The format's name, such as `json`, `log` or `diff`.
 * @throws {EngineError} `invalid_argument` if `text` is not a string.
 */
export function detect(text: string): string {
  assertString(text, 'text');
  return detectFormat(new SourceText(splitEnvelope(stripAnsiCodes(text)).body)).format.name;
}
