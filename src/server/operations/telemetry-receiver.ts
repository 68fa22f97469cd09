// Receives usage events from a team's CLIs. Senders are unauthenticated, so it stores only known fields and is
// rate-limited.

import type { IncomingMessage } from 'node:http';
import { HttpError } from '../../http/http-error.ts';
import { readBody } from '../../http/read-body.ts';
import { hasJsonContentType } from '../../http/request-headers.ts';
import { sendJson } from '../../http/send-json.ts';
import { deleteTelemetryEvents, expireTelemetry, saveTelemetryEvent } from '../../store/telemetry-events.ts';
import { INSTALL_ID_PATTERN, parseEvent } from '../../telemetry/event.ts';
import { emitStoreWarning } from '../emit-store-warning.ts';
import { createRateLimiter } from '../rate-limiter.ts';
import type { Route, Services } from '../route.ts';
import { assertMethod } from './assert-method.ts';

const TELEMETRY_PATH = '/caveman/v1/telemetry';
const MAX_EVENT_BYTES = 16 * 1024;
const MAX_REQUESTS_PER_MINUTE = { perAddress: 120, total: 3000 };
const EXPIRY_INTERVAL_MS = 3_600_000;

function createRateLimitCheck(): (address: string) => void {
  const [addressLimiter, totalLimiter] = [createRateLimiter(), createRateLimiter()];
  return (address) => {
    // A request that exceeds its address's limit is not added to the total, so one sender cannot block the others.
    const retryAfterSeconds =
      addressLimiter.countRequest(address, MAX_REQUESTS_PER_MINUTE.perAddress) ??
      totalLimiter.countRequest('total', MAX_REQUESTS_PER_MINUTE.total);
    if (retryAfterSeconds === undefined) return;
    const headers = { 'retry-after': String(retryAfterSeconds) };
    throw new HttpError(429, 'rate_limited', 'Telemetry rate limit exceeded. Retry in one minute.', headers);
  };
}

async function readEvent(request: IncomingMessage) {
  if (!hasJsonContentType(request)) {
    throw new HttpError(415, 'invalid_request', 'Send the event as application/json.');
  }
  const event = parseEvent((await readBody(request, MAX_EVENT_BYTES)).toString());
  if (!event) throw new HttpError(400, 'invalid_request', 'Send one JSON object with a known event and an install_id.');
  return event;
}

export function createTelemetryRoute(services: Services): Route {
  const { store, shutdownSignal } = services;
  const checkRateLimit = createRateLimitCheck();
  const reportStoreFailure = (error: unknown) => emitStoreWarning(services, error);
  const throwStoreUnavailable = (error: unknown) => {
    reportStoreFailure(error);
    throw new HttpError(503, 'runtime_unavailable', 'The store is unavailable.', { 'retry-after': '5' });
  };
  const deleteExpiredEvents = () => expireTelemetry(store).catch(reportStoreFailure);
  const timer = setInterval(deleteExpiredEvents, EXPIRY_INTERVAL_MS).unref();
  shutdownSignal.addEventListener('abort', () => clearInterval(timer));
  void deleteExpiredEvents();

  return {
    name: 'telemetry',
    matchesPath: (path) =>
      path === TELEMETRY_PATH ||
      (path.startsWith(`${TELEMETRY_PATH}/`) && INSTALL_ID_PATTERN.test(path.slice(TELEMETRY_PATH.length + 1))),
    async handleRequest({ request, response, path }) {
      // Every route rejects an Origin header. This route also rejects same-site browser requests.
      if (request.headers['sec-fetch-site'] !== undefined) {
        throw new HttpError(403, 'forbidden_origin', 'Requests from web pages are rejected.');
      }
      // Use the socket's peer address, never a header that the sender controls.
      const address = request.socket.remoteAddress?.replace(/^::ffff:/, '') ?? '';
      checkRateLimit(address);
      assertMethod(request, path === TELEMETRY_PATH ? 'POST' : 'DELETE');
      if (path !== TELEMETRY_PATH) {
        const deleted = await deleteTelemetryEvents(store, path.slice(TELEMETRY_PATH.length + 1)).catch(
          throwStoreUnavailable,
        );
        return sendJson(response, 200, { deleted });
      }
      const event = await readEvent(request);
      await saveTelemetryEvent(store, event.install_id, address, event).catch(throwStoreUnavailable);
      sendJson(response, 202, { status: 'recorded' });
    },
  };
}
