// Dispatches each request to its route, after the Host, Origin and run token checks that apply to every route.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { checkHost, checkOrigin } from '../http/check-origin.ts';
import { HttpError } from '../http/http-error.ts';
import { http } from '../http/node-http.ts';
import { sendJson } from '../http/send-json.ts';
import type { HttpContext, RequestContext, Route, Services } from './route.ts';
import { decryptRunToken, RUN_PREFIX } from './run-token.ts';

const PUBLIC_ROUTE_NAMES = ['proof', 'health'];

/** Sends the error in a JSON shape from which every provider's SDK extracts the message. */
function sendError({ response }: HttpContext, { status, code, message, headers }: HttpError): void {
  const messageField = { message: `caveman: ${message}` };
  sendJson(response, status, { type: 'error', ...messageField, error: { type: code, code, ...messageField } }, headers);
}

const notFoundRoute: Route = {
  name: 'unknown',
  matchesPath: () => true,
  handleRequest() {
    throw new HttpError(404, 'not_found', 'No such route.');
  },
};

export function createDispatcher(
  { identity, events }: Services,
  routes: Route[],
  getRunKey: () => Buffer,
  requiresRunToken = false,
) {
  function parseRequest(request: IncomingMessage) {
    const [prefix = '', token] = RUN_PREFIX.exec(request.url ?? '') ?? [];
    const [, path = '', query = ''] = /^([^?]*)(.*)$/s.exec(request.url?.slice(prefix.length) ?? '') ?? [];
    const context: RequestContext = { request, path: path || '/', query, run: undefined };
    const route = routes.find((candidate) => candidate.matchesPath(context.path)) ?? notFoundRoute;
    const authorizeRequest = (requestContext: RequestContext) => {
      if (!identity.hasCredential) checkHost(request);
      checkOrigin(request);
      if (requiresRunToken && !token && !PUBLIC_ROUTE_NAMES.includes(route.name))
        throw new HttpError(
          403,
          'unknown_run',
          'This listener serves only enabled agents. For other clients, run `caveman start`.',
        );
      requestContext.run = token ? decryptRunToken(token, getRunKey()) : undefined;
      if (token && !requestContext.run) {
        throw new HttpError(
          403,
          'unknown_run',
          'The run token was created with a different CAVEMAN_HOME. Restart the agent.',
        );
      }
    };
    return { context, route, authorizeRequest };
  }

  function toHttpError(error: unknown): HttpError {
    if (error instanceof HttpError) return error;
    // `error.message` may quote content, so only the error's name and top stack frame are reported.
    const location =
      error instanceof Error ? `${error.name} ${/^\s+(at .*)/m.exec(error.stack ?? '')?.[1]}` : typeof error;
    events.emit('warning', 'internal', `internal error: ${location}`);
    return new HttpError(
      500,
      'internal_error',
      'Internal proxy error. Retry the request, and report a bug if the error persists.',
    );
  }

  return {
    async handleRequest(request: IncomingMessage, response: ServerResponse): Promise<void> {
      const startTimeMs = performance.now();
      const { context, route, authorizeRequest } = parseRequest(request);
      const httpContext = { ...context, response };
      try {
        authorizeRequest(httpContext);
        await route.handleRequest(httpContext);
      } catch (error) {
        if (response.headersSent || request.socket.destroyed) response.destroy();
        else (route.sendError ?? sendError)(httpContext, toHttpError(error));
      }
      events.emit(
        'responseSent',
        {
          route: route.name,
          status: response.statusCode,
          durationMs: performance.now() - startTimeMs,
        },
        request,
      );
    },

    async handleUpgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
      const { context, route, authorizeRequest } = parseRequest(request);
      socket.on('error', () => socket.destroy());
      try {
        authorizeRequest(context);
        if (!route.handleUpgrade) throw new HttpError(426, 'upgrade_refused');
        await route.handleUpgrade(context, socket, head);
      } catch (error) {
        const { status } = toHttpError(error);
        socket.end(`HTTP/1.1 ${status} ${http.STATUS_CODES[status]}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n`);
      }
    },
  };
}
