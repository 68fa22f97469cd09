import { readFileSync } from 'node:fs';
import { getErrorCode } from './user-error.ts';

/** Reads a UTF-8 file and strips its byte order mark. Returns undefined if the file does not exist. */
export function readTextFile(path: string): string | undefined {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    if (getErrorCode(error) === 'ENOENT') return undefined;
    throw error;
  }
}
