// Forwards every request outside /caveman/ that matches no other route to a provider.
import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { HttpError } from '../../http/http-error.ts';
import { readBody } from '../../http/read-body.ts';
import type { HttpContext, RequestContext, Route, Services } from '../route.ts';
import { compressRequest, type ResponseObserver } from './compress-request.ts';
import { decodeBody, encodeBody, findEncoding } from './content-encoding.ts';
import { addCredential } from './credentials.ts';
import { findTarget } from './find-target.ts';
import { createFrameInterceptor, isRequestFrame } from './frame-interceptor.ts';
import { getUpstreamHeaders } from './headers.ts';
import { peekResponse } from './peek-response.ts';
import { relayResponse, type UpstreamResponse } from './relay-response.ts';
import { routeChatgptWorkspace } from './route-chatgpt-workspace.ts';
import { type AuthorizedTarget, type BufferedBody, sendUpstream } from './send-upstream.ts';

const MAX_BODY_BYTES = 64 * 1024 * 1024;
const MAX_UNSTREAMED_BYTES = 1024 * 1024;

async function authorizeAndFindTarget({ identity, quotaEnforcer, settings }: Services, context: RequestContext) {
  // Runs first because it removes the proxy's token, which must never be treated as a provider key.
  const access = await identity.authorizeProviderRequest(context.request);
  quotaEnforcer.countRequest(access.principal);
  return { ...findTarget(context, settings), ...access };
}

/** Reads the body into `buffered`, compressed and in its Content-Encoding. One that is corrupt is unmodified. */
async function readAndCompressBody(
  services: Services,
  context: RequestContext,
  { name, endpoint, principal }: AuthorizedTarget,
  buffered: BufferedBody,
): Promise<ResponseObserver | undefined> {
  const { request } = context;
  const receivedBody = await readBody(request, MAX_BODY_BYTES, buffered.lease);
  buffered.body = receivedBody;
  if (!endpoint || request.method !== 'POST') return undefined;
  const encoding = findEncoding(request.headers['content-encoding']);
  const decodedBody = encoding
    ? ((await decodeBody(encoding, receivedBody, MAX_BODY_BYTES, buffered.lease)) ?? Buffer.alloc(0))
    : receivedBody;
  const { body, ...observer } = await compressRequest(services, context, { name, endpoint, principal }, decodedBody);
  if (observer.recover) buffered.clientBody = decodedBody;
  if (body !== decodedBody) buffered.body = encoding ? await encodeBody(encoding, body) : body;
  return observer;
}

/** A body is buffered to be compressed, to be signed for Bedrock or, if it is small, to follow a redirect. */
function shouldBufferBody({ method, headers }: IncomingMessage, { name, endpoint }: AuthorizedTarget): boolean {
  const isSmall = !headers['transfer-encoding'] && Number(headers['content-length'] ?? 0) <= MAX_UNSTREAMED_BYTES;
  return isSmall || name === 'bedrock' || (endpoint !== undefined && method === 'POST');
}

async function forwardRequest(services: Services, httpContext: HttpContext): Promise<void> {
  const { request, response } = httpContext;
  const target = await authorizeAndFindTarget(services, httpContext);
  if (!shouldBufferBody(request, target))
    return relayResponse(await sendUpstream(services, httpContext, target), response);

  using lease = services.byteBudget.createLease();
  const buffered: BufferedBody = { lease };
  let observer = await readAndCompressBody(services, httpContext, target, buffered);
  let status = 0;
  try {
    let upstreamResponse: UpstreamResponse = await sendUpstream(services, httpContext, target, buffered);
    while (upstreamResponse.statusCode === 400 && observer?.recover) {
      const peeked = await peekResponse(upstreamResponse, lease);
      const nextRequest = await observer.recover(peeked.text, buffered.clientBody);
      if (!nextRequest) {
        upstreamResponse = peeked.response;
        break;
      }
      upstreamResponse.destroy();
      const { body, ...nextObserver } = nextRequest;
      const encoding = findEncoding(request.headers['content-encoding']);
      buffered.body = encoding ? await encodeBody(encoding, body) : body;
      observer = nextObserver;
      upstreamResponse = await sendUpstream(services, httpContext, target, buffered);
    }
    status = upstreamResponse.statusCode ?? 0;
    if (status === 200) observer?.recordAcceptance();
    // A response can take minutes, and needs neither the body nor its share of the budget.
    buffered.body = buffered.clientBody = undefined;
    lease[Symbol.dispose]();
    await relayResponse(upstreamResponse, response, observer?.readResponseEvent);
  } finally {
    observer?.recordCompletion(status);
  }
}

async function forwardWebSocket(
  services: Services,
  context: RequestContext,
  socket: Duplex,
  head: Buffer,
): Promise<void> {
  const { request } = context;
  const target = await authorizeAndFindTarget(services, context);
  if (request.headers.upgrade?.toLowerCase() !== 'websocket') throw new HttpError(426, 'upgrade_refused');
  const { name, endpoint, url, trustedOrigin } = target;
  const outboundRequest = { url, method: 'GET', headers: getUpstreamHeaders(request), trustedOrigin };
  await routeChatgptWorkspace(services, context, target, outboundRequest);
  await addCredential(services, context, target, outboundRequest);
  let { principal } = target;
  const interceptor = createFrameInterceptor(
    endpoint && ((frame) => compressRequest(services, context, { name, endpoint, principal }, frame)),
  );
  // A connection can outlast its credential, and carries many requests.
  async function authorizeFrame(frame: Buffer): Promise<void> {
    principal = await target.reauthorize();
    if (principal.quota.requestsPerMinute && isRequestFrame(frame)) services.quotaEnforcer.countRequest(principal);
  }
  const { relayWebSocket } = await import('./relay-web-socket.ts');
  const upgradeContext = {
    request,
    socket,
    head,
    outboundRequest,
    interceptor,
    authorizeFrame,
    maxPayload: MAX_BODY_BYTES,
  };
  await relayWebSocket(services, upgradeContext);
}

export const createProviderRoute = (services: Services): Route => ({
  name: 'provider',
  matchesPath: (path) => path.startsWith('/') && !path.startsWith('/caveman/'),
  handleRequest: (httpContext) => forwardRequest(services, httpContext),
  handleUpgrade: (context, socket, head) => forwardWebSocket(services, context, socket, head),
});
