// Handles an authenticated middleware request. Checks the route, quota, body and namespace, in that order.

import type { Principal } from '../../auth/identity.ts';
import type { ByteBudget } from '../../http/byte-budget.ts';
import { HttpError } from '../../http/http-error.ts';
import { readBody } from '../../http/read-body.ts';
import { hasJsonContentType } from '../../http/request-headers.ts';
import type { WireScope } from '../../middleware/protocol.ts';
import { computeSha256, getCapabilities, MAX_RECEIPT_BYTES } from '../../middleware/runtime/capabilities.ts';
import { deleteSession } from '../../middleware/runtime/delete-session.ts';
import { optimizeSegments } from '../../middleware/runtime/optimize.ts';
import type { CallContext } from '../../middleware/runtime/optimize-steps.ts';
import {
  deleteBodySchema,
  optimizeBodySchema,
  parseBody,
  receiptBodySchema,
  retrieveBodySchema,
} from '../../middleware/runtime/parse-body.ts';
import { createProtocolError } from '../../middleware/runtime/protocol-error.ts';
import { recordReceipt } from '../../middleware/runtime/record-receipt.ts';
import { retrieveOriginal } from '../../middleware/runtime/retrieve.ts';
import type { Runtime } from '../../middleware/runtime/runtime.ts';
import type { HttpContext } from '../route.ts';
import { createAdmissionControl } from './admission-control.ts';

type BodyParser = (
  runtime: Runtime,
  bytes: Buffer,
) => { scope: WireScope; runOperation(caller: CallContext): Promise<object> };

const POST_ROUTES: Record<string, BodyParser> = {
  optimize(runtime, bytes) {
    const body = parseBody(optimizeBodySchema, bytes);
    const input_digest = computeSha256(bytes);
    return {
      scope: body.scope,
      runOperation: async (caller) => ({ ...(await optimizeSegments(runtime, body, caller)), input_digest }),
    };
  },
  retrieve(runtime, bytes) {
    const body = parseBody(retrieveBodySchema, bytes);
    return { scope: body.scope, runOperation: ({ principal }) => retrieveOriginal(runtime, body, principal) };
  },
  receipts(runtime, bytes) {
    const body = parseBody(receiptBodySchema, bytes);
    return { scope: body.scope, runOperation: ({ principal }) => recordReceipt(runtime, body, principal) };
  },
  'sessions/delete'(runtime, bytes) {
    const body = parseBody(deleteBodySchema, bytes);
    return { scope: body.scope, runOperation: ({ principal }) => deleteSession(runtime, body, principal) };
  },
};

export interface AuditEntry {
  route: string;
  namespace?: string;
}

export function createRequestHandler(runtime: Runtime, trustMode: string, byteBudget: ByteBudget) {
  const { settings } = runtime;
  const admissionControl = createAdmissionControl(settings.middlewareQueueDepth);

  return async ({ request, response }: HttpContext, principal: Principal, auditEntry: AuditEntry): Promise<object> => {
    const { route } = auditEntry;
    const parseOperation = POST_ROUTES[route];
    if (request.method !== (parseOperation ? 'POST' : route === 'capabilities' && 'GET'))
      throw createProtocolError('not_found');
    const requestsPerMinute = principal.quota.requestsPerMinute ?? settings.middlewareRequestsPerMinute;
    admissionControl.countRequest(principal.name, requestsPerMinute);
    if (!parseOperation) return getCapabilities(settings, trustMode, requestsPerMinute);
    if (!hasJsonContentType(request)) {
      throw createProtocolError('invalid_request', 'Content-Type must be application/json');
    }

    const isOptimize = route === 'optimize';
    const releaseSlot = admissionControl.acquireSlot(`${isOptimize} ${principal.name}`);
    const timeoutMs = isOptimize ? settings.middlewareDeadlineMs : settings.middlewareRetrieveDeadlineMs;
    const deadline = performance.now() + timeoutMs;
    const timeout = Promise.withResolvers<never>();
    let [hasBody, hasTimedOut] = [false, false];
    const timer = setTimeout(() => {
      hasTimedOut = true;
      if (!hasBody) response.shouldKeepAlive = false;
      timeout.reject(createProtocolError(hasBody ? 'deadline' : 'request_timeout'));
    }, timeoutMs);

    async function processRequest(parseOperation: BodyParser): Promise<object> {
      const maxBytes = route === 'receipts' ? MAX_RECEIPT_BYTES : settings.middlewareRequestBytes;
      using lease = byteBudget.createLease();
      const bytes = await Promise.race([readBody(request, maxBytes, lease), timeout.promise]);
      hasBody = true;
      const { scope, runOperation } = parseOperation(runtime, bytes);
      auditEntry.namespace = scope.namespace;
      if (!principal.canAccessNamespace(scope.namespace)) throw createProtocolError('forbidden_namespace');
      // Compression blocks the event loop, so `deadline` may pass before the timer fires.
      const isClientAborted = () => hasTimedOut || performance.now() > deadline || request.socket.destroyed;
      return await runOperation({ principal, deadline, isClientAborted }).catch((error) => {
        if (error instanceof HttpError) throw error;
        runtime.onFailure(error);
        throw createProtocolError(route === 'retrieve' ? 'recovery_unavailable' : 'runtime_unavailable');
      });
    }

    // The slot is held until processing ends, even if the client has already received a timeout response.
    return Promise.race([processRequest(parseOperation).finally(releaseSlot), timeout.promise]).finally(() =>
      clearTimeout(timer),
    );
  };
}
