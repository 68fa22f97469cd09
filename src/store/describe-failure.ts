import { statfsSync } from 'node:fs';
import { getErrorMessage, UserError } from '../util/user-error.ts';
import { getStorePath, STORE_REPLACED_MESSAGE } from './open-store.ts';
import { readCounter, StoreFullError } from './quota.ts';
import type { Store } from './store.ts';

export const STORE_FULL_MESSAGE =
  'The store is full, so new results are compressed losslessly or not at all. Run `caveman prune --older-than 30d`, or raise CAVEMAN_CCR_MAX_BYTES.';

const MIN_FREE_BYTES = 64 * 1024;

/** By SQLite's primary result code. */
const REMEDIATIONS: Record<number, string> = {
  5: 'Close the program that holds its lock.',
  8: 'Make its directory writable, or set CAVEMAN_HOME.',
  11: 'Move the damaged file away; a new one is made.',
  13: 'Free some disk space, or run `caveman prune --older-than 30d`.',
  26: 'Move the damaged file away; a new one is made.',
};

/** Returns warnings for the faults of a SQLite store that no read reports: a full disk, and a loss since `sinceMs`. */
export async function describeFileWarnings({ sql: { path, query } }: Store, sinceMs: number): Promise<string[]> {
  if (!path) return [];
  const { blocks, bavail, bsize } = statfsSync(path);
  const isDiskFull = blocks > 0 && bavail * bsize < MIN_FREE_BYTES;
  return [
    isDiskFull ? [`The disk of ${path} is full, so new results pass through. ${REMEDIATIONS[13]}`] : [],
    (await readCounter(query, 'replaced_at')) >= sinceMs ? [STORE_REPLACED_MESSAGE] : [],
  ].flat();
}

/** Returns a message with the cause and the fix for any `error` that the store threw. */
export function describeStoreFailure(error: unknown, home: string): string {
  if (error instanceof StoreFullError) return STORE_FULL_MESSAGE;
  if (error instanceof UserError) return error.message;
  const { errcode, syscall } = error as { errcode?: number; syscall?: string };
  if (!errcode && !(syscall && 'path' in (error as object)))
    return `The store cannot be used: ${getErrorMessage(error)}.`;
  const remediation = REMEDIATIONS[(errcode ?? 0) & 0xff] ?? 'Check its directory and the disk, or set CAVEMAN_HOME.';
  return `${getStorePath(home)} cannot be used: ${getErrorMessage(error)}. ${remediation}`;
}
