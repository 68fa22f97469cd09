import { getErrorMessage } from '../../util/user-error.ts';
import { MiddlewareError } from './middleware-error.ts';
import type { EmbeddedOptions, Transport } from './transport.ts';

/** Defined by the build. */
declare const IS_BUNDLED: true | undefined;

/**
 * `#embedded-runtime` resolves to the engine and SQLite only under the `node` condition, so an application's bundler
 * includes them in a server bundle and omits them from an edge bundle.
 */
const importEntry = (): Promise<typeof import('#embedded-runtime')> =>
  typeof IS_BUNDLED === 'undefined'
    ? import(new URL('../embedded.entry.ts', import.meta.url).href)
    : import('#embedded-runtime');

export function createEmbeddedTransport({ home, deadlineMs }: Omit<EmbeddedOptions, 'onUnavailable'>): Transport {
  let hasWarned = false;
  function onUnavailable(detail: string): void {
    if (!hasWarned)
      console.warn(`caveman: the embedded runtime is unavailable, so new tool results are not compressed. ${detail}`);
    hasWarned = true;
  }

  let pendingTransport: Promise<Transport> | undefined;
  const getTransport = () => {
    pendingTransport ??= importEntry()
      .then((entry) => entry.openEmbeddedRuntime({ home, deadlineMs, onUnavailable }))
      .catch((cause) => {
        pendingTransport = undefined;
        onUnavailable(getErrorMessage(cause));
        throw new MiddlewareError('runtime_unavailable', getErrorMessage(cause), { cause });
      });
    return pendingTransport;
  };
  return {
    getCapabilities: async () => (await getTransport()).getCapabilities(),
    optimize: async (request) => (await getTransport()).optimize(request),
    retrieve: async (request) => (await getTransport()).retrieve(request),
    deleteSession: async (request) => (await getTransport()).deleteSession(request),
    close: async () => (await pendingTransport?.catch(() => undefined))?.close(),
  };
}
