/** Waiters form a linked list, because `Array.prototype.shift` takes linear time on a long queue. */
interface Waiter {
  resume(): void;
  next?: Waiter;
}

/** Creates a FIFO semaphore with `maxConcurrency` permits. Disposing of an acquired permit releases it. */
export function createSemaphore(maxConcurrency: number): () => Promise<Disposable> {
  let availablePermits = maxConcurrency;
  let head: Waiter | undefined;
  let tail: Waiter | undefined;

  function enqueueWaiter(resume: () => void): void {
    const waiter = { resume };
    if (tail) tail.next = waiter;
    else head = waiter;
    tail = waiter;
  }

  function releasePermit(): void {
    if (head) head.resume();
    else availablePermits++;
    head = head?.next;
    if (!head) tail = undefined;
  }

  const permit = { [Symbol.dispose]: releasePermit };
  return async () => {
    if (availablePermits > 0) availablePermits--;
    else await new Promise<void>(enqueueWaiter);
    return permit;
  };
}
