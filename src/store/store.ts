import type { Cipher } from './blob-codec.ts';
import { createPassthroughJournal, type PassthroughJournal } from './passthrough-journal.ts';
import type { SqlDriver } from './sql.ts';
import { createWriteQueue, type WriteQueue } from './write-queue.ts';

/** The owner of what the proxy, the hooks and the CLI store. Other principals and middleware scopes own their data. */
export const OPERATOR_OWNER = '';

export interface Store extends AsyncDisposable {
  sql: SqlDriver;
  cipher: Cipher | undefined;
  /** The capacity for originals and replacements, in stored bytes. */
  maxBytes: number;
  writeQueue: WriteQueue;
  /** Undefined for Postgres, whose replicas share no file system. */
  passthroughJournal: PassthroughJournal | undefined;
}

export function createStore(
  sql: SqlDriver,
  maxBytes: number,
  cipher?: Cipher,
  onWarning = (_message: string) => {},
): Store {
  const writeQueue = createWriteQueue(sql, onWarning);
  return {
    sql,
    cipher,
    maxBytes,
    writeQueue,
    passthroughJournal: sql.path ? createPassthroughJournal(sql.path) : undefined,
    async [Symbol.asyncDispose]() {
      await writeQueue.close();
      await sql.close();
    },
  };
}

/** Returns `text` in a form that both databases accept in a text column: Postgres rejects NUL. */
export const sanitizeLabel = (text: string): string => text.slice(0, 256).toWellFormed().replaceAll('\0', '');
