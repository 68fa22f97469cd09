import { createReadStream, statSync } from 'node:fs';
import { readBoundedStream } from '../../util/read-bounded-stream.ts';
import { getErrorCode, UserError } from '../../util/user-error.ts';

const MAX_INPUT_BYTES = 64 * 1024 * 1024;

/**
 * Reads UTF-8 text from `file`, or from stdin if `file` is undefined or `-`. A byte order mark is preserved, so that
 * retrieve is exact.
 */
export async function readInput(file: string | undefined): Promise<string> {
  const isStdin = file === undefined || file === '-';
  if (file === undefined && process.stdin.isTTY) throw new UserError('Pass a file, or pipe text to stdin.');
  if (!isStdin && statSync(file, { throwIfNoEntry: false })?.isDirectory() !== false) {
    throw new UserError(`No such file: ${file}`);
  }
  const inputName = isStdin ? 'The input' : file;
  const bytes = await readBoundedStream(isStdin ? process.stdin : createReadStream(file), MAX_INPUT_BYTES, () => {
    throw new UserError(`${inputName} is over 64 MiB. Split it, or filter it first.`);
  });
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch (error) {
    if (getErrorCode(error) !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
    throw new UserError(`${inputName} is not UTF-8 text. Save it as UTF-8, or convert it with iconv.`);
  }
}
