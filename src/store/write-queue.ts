// A write-behind queue for writes that no request waits for. They are batched, and retried during an outage. A write
// that can never succeed, or that exceeds the queue's limit, is dropped with a warning.

import { createTimeSlicer } from '../util/create-time-slicer.ts';
import { formatCount } from '../util/format-count.ts';
import { createMutex } from '../util/mutex.ts';
import { getSqliteResultCode } from '../util/open-sqlite.ts';
import { getErrorCode } from '../util/user-error.ts';
import { DatabaseUnavailableError } from './postgres/outage-monitor.ts';
import type { SqlDriver, SqlQuery } from './sql.ts';

const BATCH_DELAY_MS = 50;
const RETRY_DELAY_MS = 1000;
const MAX_BATCH_SIZE = 200;
const MAX_QUEUE_LENGTH = 20_000;
const MAX_ESSENTIAL_QUEUE_LENGTH = 200_000;

/** SQLite's primary result codes BUSY, LOCKED, NOMEM, READONLY, IOERR, FULL, CANTOPEN and PROTOCOL. */
const OUTAGE_RESULT_CODES = new Set([5, 6, 7, 8, 10, 13, 14, 15]);
/** Postgres: a rollback, a lack of resources, a lock timeout, an operator's intervention or an I/O error. */
const OUTAGE_SQLSTATE = /^(?:40|53|55|57|58)...$/;

type Write = (query: SqlQuery) => Promise<unknown>;

export interface WriteOptions {
  /** Whether a conversation's history depends on the write. The queue's limit is then ten times as high. */
  isEssential?: boolean;
  onCommit?(): void;
}

export interface WriteQueue {
  enqueue(write: Write, options?: WriteOptions): void;
  /** Runs the pending writes. Resolves to false if an outage left any in the queue. */
  flush(): Promise<boolean>;
  /** Runs the pending writes for the last time. */
  close(): Promise<void>;
}

const isOutageError = (error: unknown) =>
  error instanceof DatabaseUnavailableError ||
  OUTAGE_RESULT_CODES.has(getSqliteResultCode(error)) ||
  OUTAGE_SQLSTATE.test(getErrorCode(error) ?? '');

export function createWriteQueue(sql: SqlDriver, onWarning: (message: string) => void): WriteQueue {
  const pendingWrites: (WriteOptions & { write: Write })[] = [];
  let timer: NodeJS.Timeout | undefined;
  let overflowCount = 0;
  const mutex = createMutex();

  function scheduleFlush(delayMs: number): void {
    timer ??= setTimeout(flush, delayMs).unref();
  }

  /** Commits the first writes in the queue, or drops the one that prevents it. Rejects during an outage. */
  async function writeBatch(): Promise<void> {
    const batch = pendingWrites.slice(0, MAX_BATCH_SIZE);
    let failure: { index: number; error: unknown } | undefined;
    try {
      await sql.transaction(async (query) => {
        for (const [index, { write }] of batch.entries()) {
          try {
            await write(query);
          } catch (error) {
            failure = { index, error };
            throw error;
          }
        }
      });
    } catch (error) {
      if (!failure || failure.error !== error || isOutageError(error)) throw error;
      pendingWrites.splice(failure.index, 1);
      // The error's message is left out, because it can quote a value.
      return onWarning(`Dropped a queued write that the store rejected (${getErrorCode(error) ?? 'no error code'}).`);
    }
    for (const { onCommit } of pendingWrites.splice(0, batch.length)) onCommit?.();
  }

  async function drainQueue(): Promise<boolean> {
    try {
      const yieldIfDue = createTimeSlicer();
      while (pendingWrites.length > 0) await writeBatch().then(yieldIfDue);
    } catch {
      scheduleFlush(RETRY_DELAY_MS);
      return false;
    }
    if (overflowCount > 0) onWarning(`Dropped ${formatCount(overflowCount, 'write')} while the write queue was full.`);
    overflowCount = 0;
    return true;
  }

  function cancelFlush(): void {
    clearTimeout(timer);
    timer = undefined;
  }

  function flush(): Promise<boolean> {
    cancelFlush();
    return mutex.runExclusive(drainQueue);
  }

  return {
    enqueue(write, options = {}) {
      if (pendingWrites.length < (options.isEssential ? MAX_ESSENTIAL_QUEUE_LENGTH : MAX_QUEUE_LENGTH))
        pendingWrites.push({ write, ...options });
      else if (overflowCount++ === 0)
        onWarning('The write queue is full. Requests are missing from `caveman stats` until the store recovers.');
      scheduleFlush(BATCH_DELAY_MS);
    },
    flush,
    async close() {
      if (await flush()) return;
      cancelFlush();
      const droppedCount = pendingWrites.splice(0).length + overflowCount;
      onWarning(`Dropped ${formatCount(droppedCount, 'queued write')} at exit, because the store was unavailable.`);
    },
  };
}
