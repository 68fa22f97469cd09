import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { isRecord, type JsonObject } from '../../util/is-record.ts';
import { readTextFile } from '../../util/read-text-file.ts';
import { UserError } from '../../util/user-error.ts';

/**
 * Parses a JSON object that may contain comments and trailing commas. `sourceName` identifies the text in error
 * messages.
 */
export function parseJsonc(text: string, sourceName: string): JsonObject {
  const errors: ParseError[] = [];
  const value = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  if (errors[0]) {
    const [line, errorCode] = [
      text.slice(0, errors[0].offset).split('\n').length,
      printParseErrorCode(errors[0].error),
    ];
    throw new UserError(
      `${sourceName} is not valid JSON (${errorCode} on line ${line}). Fix the syntax error and retry.`,
    );
  }
  if (!isRecord(value))
    throw new UserError(`${sourceName} must contain a JSON object. Fix the top-level value and retry.`);
  return value;
}

/** Returns an empty object if the file does not exist. */
export const readJsoncFile = (path: string): JsonObject => parseJsonc(readTextFile(path) ?? '', path);
