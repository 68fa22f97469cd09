// FIFO mutexes for asynchronous operations. They are not reentrant.
import { createSemaphore } from './semaphore.ts';

export interface Mutex {
  /** Runs `operation` after all earlier operations have settled, and never synchronously. */
  runExclusive<Result>(operation: () => Result | Promise<Result>): Promise<Result>;
}

export interface KeyedMutex {
  /** Runs `operation` after all earlier operations for `key` have settled. */
  runExclusive<Result>(key: string, operation: () => Result | Promise<Result>): Promise<Result>;
  /** Resolves when the operations submitted so far have settled. */
  waitForOperations(): Promise<unknown>;
}

export function createMutex(): Mutex {
  const acquirePermit = createSemaphore(1);
  return {
    async runExclusive(operation) {
      using _permit = await acquirePermit();
      return await operation();
    },
  };
}

/** A key uses memory only while it has pending operations. */
export function createKeyedMutex(): KeyedMutex {
  const locks = new Map<string, { mutex: Mutex; pendingCount: number }>();
  return {
    async runExclusive(key, operation) {
      const lock = locks.getOrInsertComputed(key, () => ({ mutex: createMutex(), pendingCount: 0 }));
      lock.pendingCount++;
      try {
        return await lock.mutex.runExclusive(operation);
      } finally {
        if (--lock.pendingCount === 0) locks.delete(key);
      }
    },
    waitForOperations: () => Promise.all(locks.values().map(({ mutex }) => mutex.runExclusive(() => {}))),
  };
}
