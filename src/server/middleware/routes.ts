// The five middleware routes. The handler is loaded on first use, since most proxies never receive such a request.

import type { HttpError } from '../../http/http-error.ts';
import { sendJson } from '../../http/send-json.ts';
import { ERROR_DETAIL_HEADER, ROUTE_PREFIX } from '../../middleware/protocol.ts';
import { createProtocolError } from '../../middleware/runtime/protocol-error.ts';
import { createRuntime } from '../../middleware/runtime/runtime.ts';
import { withOutageTimeout } from '../../store/open-store.ts';
import { emitStoreWarning } from '../emit-store-warning.ts';
import type { HttpContext, Route, Services } from '../route.ts';
import type { AuditEntry, createRequestHandler } from './request-handler.ts';

const ROUTE_NAMES = ['capabilities', 'optimize', 'retrieve', 'receipts', 'sessions/delete'];
const MAX_DETAIL_CHARS = 500;

const encodeErrorDetail = (message: string) =>
  encodeURI(message.slice(0, MAX_DETAIL_CHARS).toWellFormed()).replaceAll('%20', ' ');

export function createMiddlewareRoutes({
  byteBudget,
  compressionContext,
  settings,
  identity,
  events,
  shutdownSignal,
}: Services): Route[] {
  // An unavailable store must fail early enough to leave time for replaying from memory.
  const store = withOutageTimeout(compressionContext.store, settings.middlewareDeadlineMs / 2);
  const runtime = createRuntime({ ...compressionContext, store }, (error) =>
    emitStoreWarning({ events, settings }, error),
  );
  shutdownSignal.addEventListener('abort', () => runtime[Symbol.asyncDispose]());
  let handlerPromise: Promise<ReturnType<typeof createRequestHandler>> | undefined;
  const auditEntries = new WeakMap<HttpContext, AuditEntry & { principal?: string }>();

  return [...ROUTE_NAMES, 'unknown'].map((route) => ({
    name: `middleware/${route}`,
    matchesPath: (path) => (route === 'unknown' ? path.startsWith(ROUTE_PREFIX) : path === ROUTE_PREFIX + route),

    async handleRequest(httpContext) {
      const principal = await identity.authenticate(httpContext.request);
      if (!principal) throw createProtocolError('unauthorized');
      const auditEntry = { route, principal: principal.name };
      auditEntries.set(httpContext, auditEntry);
      handlerPromise ??= import('./request-handler.ts').then((handlerModule) =>
        handlerModule.createRequestHandler(runtime, identity.trustMode, byteBudget),
      );
      try {
        const responseBody = await (await handlerPromise)(httpContext, principal, auditEntry);
        sendJson(httpContext.response, 200, { schema_version: 1, ...responseBody });
        events.emit('audit', { ...auditEntry, status: 200 });
      } catch (error) {
        // `sendError` is not called for a disconnected client, so the audit event is emitted here.
        if (httpContext.request.socket.destroyed)
          events.emit('audit', { ...auditEntry, status: 499, code: 'disconnected' });
        throw error;
      }
    },

    sendError(httpContext, { status, code, message, headers }: HttpError) {
      if (message !== code) httpContext.response.setHeader(ERROR_DETAIL_HEADER, encodeErrorDetail(message));
      sendJson(httpContext.response, status, { schema_version: 1, error: { code } }, headers);
      events.emit('audit', { route, ...auditEntries.get(httpContext), status, code });
    },
  }));
}
