// The middleware runtime, embedded in the application's process. The client imports this entry point only when
// `endpoint` is not set.

import { SINGLE_OPERATOR as principal } from '../auth/principal.ts';
import { loadSettings } from '../config/settings.ts';
import { HttpError } from '../http/http-error.ts';
import { createCompressionContext } from '../policy/compress-conversation.ts';
import { isCompressionWorkerInstalled } from '../policy/compress-with-deadline.ts';
import { validateTransformNames } from '../policy/transforms.ts';
import { describeStoreFailure } from '../store/describe-failure.ts';
import { openStore, STORE_TIMEOUTS } from '../store/open-store.ts';
import { MiddlewareError } from './client/middleware-error.ts';
import type { EmbeddedOptions, Transport } from './client/transport.ts';
import { resolveEmbeddedHome } from './resolve-embedded-home.ts';
import { getCapabilities } from './runtime/capabilities.ts';
import { deleteSession } from './runtime/delete-session.ts';
import { optimizeSegments } from './runtime/optimize.ts';
import { retrieveOriginal } from './runtime/retrieve.ts';
import { createRuntime } from './runtime/runtime.ts';

/** No request crosses a network, so the size limits of the HTTP routes do not apply. */
const MAX_SEGMENT_BYTES = 64 * 1024 * 1024;
const MAX_BLOCKING_SEGMENT_BYTES = 4 * 1024 * 1024;

export async function openEmbeddedRuntime(options: EmbeddedOptions): Promise<Transport> {
  const { home, isTemporary } = resolveEmbeddedHome(options.home);
  const baseSettings = await loadSettings({ ...process.env, CAVEMAN_HOME: home });
  const isStoreTemporary = isTemporary && !baseSettings.databaseUrl;
  if (isStoreTemporary) {
    console.warn(
      `caveman: the home directory is not writable, so the embedded runtime uses ${home}. For a persistent store, set \`home\`, \`endpoint\` or CAVEMAN_MIDDLEWARE_DATABASE_URL.`,
    );
  }
  // An application's bundler copies no worker file. Compression then runs on this thread, which has no deadline.
  const hasWorker = isCompressionWorkerInstalled();
  const settings = {
    ...baseSettings,
    middlewareDeadlineMs: options.deadlineMs ?? baseSettings.deadlineMs,
    middlewareSegmentBytes: hasWorker ? MAX_SEGMENT_BYTES : MAX_BLOCKING_SEGMENT_BYTES,
    middlewareRequestBytes: Number.MAX_SAFE_INTEGER,
  };
  validateTransformNames(settings.disabledTransforms);
  const store = await openStore(settings, STORE_TIMEOUTS.request);
  const reportFailure = (error: unknown) => options.onUnavailable(describeStoreFailure(error, settings.home));
  const runtime = createRuntime(createCompressionContext(store, settings), reportFailure);
  // Delete expired scopes now, because a short-lived process exits before the periodic cleanup first runs.
  void runtime.sweepExpiredScopes();

  function throwMiddlewareError(error: unknown): never {
    if (error instanceof HttpError) throw new MiddlewareError(error.code, error.message, { cause: error });
    reportFailure(error);
    throw new MiddlewareError('runtime_unavailable', describeStoreFailure(error, settings.home), { cause: error });
  }

  return {
    async getCapabilities() {
      await store.sql.query('SELECT 1').catch(throwMiddlewareError);
      return getCapabilities(settings, 'single_operator');
    },
    optimize(request) {
      const deadline = hasWorker ? performance.now() + settings.middlewareDeadlineMs : Infinity;
      // Another instance, with its own temporary store, may have served the conversation's previous turns.
      if (isStoreTemporary && request.conversation) request.conversation.rebuild = true;
      return optimizeSegments(runtime, request, { principal, deadline, isClientAborted: () => false }).catch(
        throwMiddlewareError,
      );
    },
    retrieve: (request) => retrieveOriginal(runtime, request, principal, MAX_SEGMENT_BYTES).catch(throwMiddlewareError),
    deleteSession: (request) => deleteSession(runtime, request, principal).catch(throwMiddlewareError),
    async close() {
      await runtime[Symbol.asyncDispose]();
      await store[Symbol.asyncDispose]();
    },
  };
}
