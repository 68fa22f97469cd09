// Liveness and readiness probes for load balancers. They require no credential.
import { setTimeout as sleep } from 'node:timers/promises';
import { sendJson } from '../../http/send-json.ts';
import { verifyEncryptionKey, WrongKeyError } from '../../store/encryption/verify-key.ts';
import { emitStoreWarning } from '../emit-store-warning.ts';
import type { Route, Services } from '../route.ts';
import { assertMethod } from './assert-method.ts';

/** Well below the default Kubernetes probe timeout of one second. */
const STORE_CHECK_TIMEOUT_MS = 500;

/** Creates a check for whether the store responds. Concurrent callers share one query. */
export function createStoreHealthCheck({ store }: Services): () => Promise<boolean> {
  let pendingQuery: Promise<boolean> | undefined;
  return () => {
    pendingQuery ??= store.sql
      .query('SELECT 1')
      .then(
        () => true,
        () => false,
      )
      .finally(() => {
        pendingQuery = undefined;
      });
    return Promise.race([pendingQuery, sleep(STORE_CHECK_TIMEOUT_MS, false, { ref: false })]);
  };
}

/** The check at startup is not enough: the database may have been unreachable, or re-encrypted since. */
function hasWrongKey(services: Services): Promise<boolean> {
  const verification = verifyEncryptionKey(services.store).then(
    () => false,
    (error) => {
      emitStoreWarning(services, error);
      return error instanceof WrongKeyError;
    },
  );
  return Promise.race([verification, sleep(STORE_CHECK_TIMEOUT_MS / 2, false, { ref: false })]);
}

export const createHealthRoute = (services: Services, isStoreUp: () => Promise<boolean>): Route => ({
  name: 'health',
  matchesPath: (path) => path === '/health/live' || path === '/health/ready',
  async handleRequest({ request, response, path }) {
    assertMethod(request, 'GET', 'HEAD');
    if (path === '/health/live') return sendJson(response, 200, { status: 'ok' });
    if (services.shutdownSignal.aborted) return sendJson(response, 503, { status: 'draining' }, { 'retry-after': '1' });
    // Replicas share one database. If readiness depended on it, a database outage would also stop inference.
    if (!(await isStoreUp())) return sendJson(response, 200, { status: 'degraded', store: 'down' });
    if (await hasWrongKey(services)) return sendJson(response, 503, { status: 'wrong_key', store: 'up' });
    sendJson(response, 200, { status: 'ok', store: 'up' });
  },
});
