// Sends a client's HTTP request to the provider. A buffered body counts toward the byte budget until the response starts.

import type { IncomingMessage } from 'node:http';
import type { ProviderAccess } from '../../auth/provider-authorizer.ts';
import type { ByteLease } from '../../http/byte-budget.ts';
import { HttpError } from '../../http/http-error.ts';
import { getTransferTimeout } from '../../http/meter-upload.ts';
import type { OutboundRequest } from '../../http/outbound-client.ts';
import type { HttpContext, Services } from '../route.ts';
import { addCredential } from './credentials.ts';
import type { UpstreamTarget } from './find-target.ts';
import { getUpstreamHeaders } from './headers.ts';
import { routeChatgptWorkspace } from './route-chatgpt-workspace.ts';

/** A redirect or a validation error arrives within this time, and needs the body again. */
const RESEND_WINDOW_MS = 2000;

export type AuthorizedTarget = UpstreamTarget & ProviderAccess;

/**
 * The only reference to a request's bytes while the provider prepares its response, which can take minutes. `body` is
 * deleted if other requests need the budget in that time.
 */
export interface BufferedBody {
  body?: Buffer;
  /** The client's decoded body, if the request may have to be compressed again. It is deleted with `body`. */
  clientBody?: Buffer;
  lease: ByteLease;
}

/** Resolves when the response headers arrive. Without `buffered`, the client's body is streamed. */
export async function sendUpstream(
  services: Services,
  httpContext: HttpContext,
  target: AuthorizedTarget,
  buffered?: BufferedBody,
): Promise<IncomingMessage> {
  const { request, response } = httpContext;
  const abortController = new AbortController();
  if (response.destroyed) abortController.abort();
  response.once('close', () => response.writableFinished || abortController.abort());
  const headers = getUpstreamHeaders(request);
  const outboundRequest: OutboundRequest = {
    url: target.url,
    trustedOrigin: target.trustedOrigin,
    method: request.method ?? 'GET',
    headers,
    signal: abortController.signal,
  };
  const declaredLength = request.headers['content-length'];

  if (buffered) {
    const { lease } = buffered;
    const byteCount = buffered.body?.length ?? 0;
    if (byteCount > 0 || declaredLength) headers['content-length'] = byteCount;
    outboundRequest.body = buffered.body;
    lease.setReclaimTimeout(getTransferTimeout(byteCount), () =>
      abortController.abort(
        new HttpError(
          504,
          'upstream_timeout',
          `${target.url.host} accepted the request body too slowly while other requests waited for memory. Retry the request.`,
        ),
      ),
    );
    outboundRequest.onBodySent = () =>
      lease.setReclaimTimeout(RESEND_WINDOW_MS, () => {
        outboundRequest.body = buffered.body = buffered.clientBody = undefined;
      });
  } else {
    Object.assign(headers, declaredLength ? { 'content-length': declaredLength } : { 'transfer-encoding': 'chunked' });
    outboundRequest.bodyStream = request;
  }

  try {
    await routeChatgptWorkspace(services, httpContext, target, outboundRequest);
    await addCredential(services, httpContext, target, outboundRequest);
    return await services.outbound.send(outboundRequest);
  } finally {
    outboundRequest.body = outboundRequest.onBodySent = undefined;
  }
}
