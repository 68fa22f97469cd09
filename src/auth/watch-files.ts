// A value parsed from files and reloaded when they change or on SIGHUP. A failed reload keeps the last valid value.
import { readFile } from 'node:fs/promises';
import { createMutex } from '../util/mutex.ts';
import { getErrorCode, getErrorMessage, UserError } from '../util/user-error.ts';

/** Polling also detects a replaced symlink, which is how Kubernetes updates a mounted secret. */
const POLL_INTERVAL_MS = 1000;

export interface WatchedValue<Value> extends Disposable {
  readonly current: Value;
}

type ReadResult = string[] | UserError;

async function readFiles(paths: string[]): Promise<ReadResult> {
  const contents: string[] = [];
  for (const path of paths) {
    try {
      contents.push(new TextDecoder().decode(await readFile(path)));
    } catch (error) {
      return new UserError(`${path} cannot be read (${getErrorCode(error)}). Check the path and its permissions.`);
    }
  }
  return contents;
}

export async function watchFiles<Value>(
  paths: string[],
  parseContents: (contents: string[]) => Value | Promise<Value>,
  onFailure: (message: string) => void,
): Promise<WatchedValue<Value>> {
  const loadValue = (readResult: ReadResult) =>
    readResult instanceof UserError ? Promise.reject(readResult) : parseContents(readResult);
  let lastReadResult = await readFiles(paths);
  let current = await loadValue(lastReadResult);
  const mutex = createMutex();

  async function reloadIfChanged(isForced: boolean): Promise<void> {
    const readResult = await readFiles(paths);
    if (!isForced && String(readResult) === String(lastReadResult)) return;
    lastReadResult = readResult;
    try {
      current = await loadValue(readResult);
    } catch (error) {
      onFailure(`${getErrorMessage(error)} The previous version stays in use.`);
    }
  }

  function enqueueReload(signal?: string): void {
    void mutex.runExclusive(() => reloadIfChanged(signal !== undefined));
  }

  const timer = setInterval(enqueueReload, POLL_INTERVAL_MS).unref();
  process.on('SIGHUP', enqueueReload);
  return {
    get current() {
      return current;
    },
    [Symbol.dispose]() {
      clearInterval(timer);
      process.off('SIGHUP', enqueueReload);
    },
  };
}
