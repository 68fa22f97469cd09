// Relays a client's WebSocket to the provider. The upstream handshake runs first, so that the client receives the
// provider's actual response: Codex falls back to HTTP immediately on a 426. Loaded on first use.
import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { type ClientOptions, WebSocket, WebSocketServer } from 'ws';
import type { ByteBudget, ByteLease } from '../../http/byte-budget.ts';
import { HttpError } from '../../http/http-error.ts';
import { getTransferTimeout, meterUpload } from '../../http/meter-upload.ts';
import type { OutboundClient, OutboundRequest } from '../../http/outbound-client.ts';
import { getHeader } from '../../http/request-headers.ts';
import { createMutex } from '../../util/mutex.ts';
import { getErrorMessage } from '../../util/user-error.ts';
import type { Services } from '../route.ts';
import type { FrameInterceptor } from './frame-interceptor.ts';
import { getEndToEndHeaders } from './headers.ts';

const HANDSHAKE_TIMEOUT_MS = 30_000;
/** Backpressure threshold: a socket is paused while more than this many of its bytes are waiting to be sent. */
const MAX_BACKLOG_BYTES = 1024 * 1024;
/** The start of each message is outside the byte budget, so that an idle connection's pings hold none of it. */
const UNMETERED_BYTES = 128 * 1024;
const MAX_CLOSE_REASON_CHARS = 123;
const HANDSHAKE_HEADER = /^sec-websocket-/;
const [CLOSE_GOING_AWAY, CLOSE_NO_STATUS, CLOSE_ABNORMAL, CLOSE_TOO_BIG] = [1001, 1005, 1006, 1009];
/** Close codes by HTTP status: "policy violation" and "try again later". */
const CLOSE_CODES: Record<number, number> = { 401: 1008, 429: 1013, 503: 1013 };

export interface UpgradeContext {
  request: IncomingMessage;
  socket: Duplex;
  head: Buffer;
  outboundRequest: OutboundRequest;
  maxPayload: number;
  interceptor: FrameInterceptor;
  /** Called for each text frame of the client. If it rejects, the frame is dropped and the connection is closed. */
  authorizeFrame(frame: Buffer): Promise<void>;
}

const formatHeaderLines = (headers: OutgoingHttpHeaders) =>
  Object.entries(headers).flatMap(([name, value]) => [value].flat().map((item) => `${name}: ${item}`));

async function relayRejectedHandshake(response: IncomingMessage, socket: Duplex): Promise<void> {
  const lines = formatHeaderLines({ ...getEndToEndHeaders(response.headers), connection: 'close' });
  socket.write(`HTTP/1.1 ${response.statusCode} ${response.statusMessage}\r\n${lines.join('\r\n')}\r\n\r\n`, 'latin1');
  await pipeline(response, socket).catch(() => {});
  socket.destroy();
}

/** `handshakeResponse` resolves to the provider's response. If its status is 101, `upstream` is open and paused. */
function connectUpstream(outbound: OutboundClient, { request, socket, outboundRequest, maxPayload }: UpgradeContext) {
  const { url, headers, trustedOrigin } = outboundRequest;
  const protocols = getHeader(request, 'sec-websocket-protocol')?.split(/\s*,\s*/);
  const forwardedHeaders = Object.entries(headers).filter(([name]) => !HANDSHAKE_HEADER.test(name));
  const upstream = new WebSocket(url, [...new Set(protocols)], {
    ...(outbound.getConnectionOptions(url, trustedOrigin) as ClientOptions),
    headers: Object.fromEntries(forwardedHeaders.map(([name, value]) => [name, String(value)])),
    perMessageDeflate: Boolean(request.headers['sec-websocket-extensions']?.includes('permessage-deflate')),
    handshakeTimeout: HANDSHAKE_TIMEOUT_MS,
    autoPong: false,
    maxPayload,
  });
  const { promise: handshakeResponse, resolve, reject } = Promise.withResolvers<IncomingMessage>();
  const terminateUpstream = () => upstream.terminate();
  socket.once('close', terminateUpstream);
  upstream
    .on('error', (error) => reject(error instanceof HttpError ? error : new HttpError(502, 'upstream_unreachable')))
    .once('unexpected-response', (_, response) => resolve(response))
    .once('upgrade', (response) =>
      upstream.once('open', () => {
        upstream.pause();
        resolve(response);
      }),
    );
  return { upstream, handshakeResponse, removeCloseListener: () => socket.off('close', terminateUpstream) };
}

/** Returns undefined if the client's handshake is invalid or the client has disconnected. */
function acceptClient(
  { request, socket, head, maxPayload }: UpgradeContext,
  response: IncomingMessage,
  protocol: string,
) {
  let client: WebSocket | undefined;
  new WebSocketServer({ noServer: true, autoPong: false, maxPayload, handleProtocols: () => protocol || false })
    .on('headers', (lines) => lines.push(...formatHeaderLines(getEndToEndHeaders(response.headers, HANDSHAKE_HEADER))))
    .handleUpgrade(request, socket, head, (accepted) => {
      client = accepted.on('error', () => {});
    });
  return client;
}

function relayClose(destination: WebSocket, code: number, reason: Buffer): void {
  // Propagate an abnormal closure by terminating the other connection.
  if (code === CLOSE_ABNORMAL) destination.terminate();
  else if (code === CLOSE_NO_STATUS) destination.close();
  else destination.close(code, reason);
}

/** Counts the message that `client` is sending toward `byteBudget`. Returns a function that takes over its lease. */
function meterMessages(byteBudget: ByteBudget, socket: Duplex, client: WebSocket): () => ByteLease | undefined {
  let message: { lease: ByteLease; meterChunk(byteCount: number): void } | undefined;
  let receivedBytes = 0;
  function takeLease(): ByteLease | undefined {
    const lease = message?.lease;
    [message, receivedBytes] = [undefined, 0];
    lease?.setReclaimTimeout(Number.POSITIVE_INFINITY);
    return lease;
  }
  // This listener runs before that of `ws`, which emits a message during its last chunk.
  socket.prependListener('data', ({ length }: Buffer) => {
    receivedBytes += length;
    if (receivedBytes <= UNMETERED_BYTES) return;
    if (!message) {
      const lease = byteBudget.createLease();
      const upload = {
        pause: () => client.pause(),
        resume: () => client.resume(),
        onTimeout: () => client.terminate(),
      };
      message = { lease, meterChunk: meterUpload(lease, upload) };
    }
    message.meterChunk(length);
  });
  client.once('close', () => takeLease()?.[Symbol.dispose]());
  return takeLease;
}

/**
 * Relays the frames and the close code of `source` to `destination`, in order, except the frames for which
 * `transformFrame` yields undefined. Resolves when `source` has closed.
 */
function relayFrames(
  source: WebSocket,
  destination: WebSocket,
  transformFrame: (text: Buffer) => Buffer | Promise<Buffer | undefined>,
  takeLease?: () => ByteLease | undefined,
): Promise<void> {
  const sendMutex = createMutex();
  let backlogBytes = 0;
  source.on('ping', (data) => destination.ping(data)).on('pong', (data) => destination.pong(data));
  source.on('message', (data: Buffer, binary) => {
    const lease = takeLease?.();
    const onSent = () => {
      lease?.[Symbol.dispose]();
      backlogBytes -= data.length;
      if (backlogBytes <= MAX_BACKLOG_BYTES) source.resume();
    };
    backlogBytes += data.length;
    if (backlogBytes > MAX_BACKLOG_BYTES) source.pause();
    async function sendFrame(): Promise<void> {
      await lease?.acquire(0);
      const frame = binary ? data : await transformFrame(data);
      if (!frame) return onSent();
      lease?.setReclaimTimeout(getTransferTimeout(frame.length), () => destination.terminate());
      destination.send(frame, { binary }, onSent);
    }
    sendMutex.runExclusive(sendFrame).catch((error) => {
      onSent();
      const closeCode = (error instanceof HttpError && CLOSE_CODES[error.status]) || CLOSE_TOO_BIG;
      source.close(closeCode, `caveman: ${getErrorMessage(error)}`.slice(0, MAX_CLOSE_REASON_CHARS));
    });
  });
  return new Promise((resolveClosed) =>
    source.once('close', (code, reason) =>
      resolveClosed(sendMutex.runExclusive(() => relayClose(destination, code, reason))),
    ),
  );
}

export async function relayWebSocket(
  { outbound, shutdownSignal, byteBudget }: Services,
  upgradeContext: UpgradeContext,
): Promise<void> {
  const { socket, interceptor, authorizeFrame } = upgradeContext;
  const { upstream, handshakeResponse, removeCloseListener } = connectUpstream(outbound, upgradeContext);
  const response = await handshakeResponse;
  if (upstream.readyState !== WebSocket.OPEN) return relayRejectedHandshake(response, socket);
  const client = acceptClient(upgradeContext, response, upstream.protocol);
  if (!client) return upstream.terminate();
  removeCloseListener();

  const closeWhenIdle = () => void interceptor.waitUntilIdle().then(() => client.close(CLOSE_GOING_AWAY));
  if (shutdownSignal.aborted) closeWhenIdle();
  shutdownSignal.addEventListener('abort', closeWhenIdle);
  const relays = [
    relayFrames(
      client,
      upstream,
      (frame) => authorizeFrame(frame).then(() => interceptor.handleClientFrame(frame)),
      meterMessages(byteBudget, socket, client),
    ),
    relayFrames(upstream, client, (frame) =>
      interceptor.handleProviderFrame(frame, (nextFrame) => upstream.send(nextFrame, { binary: false })),
    ),
  ];
  upstream.resume();
  await Promise.all(relays);
  shutdownSignal.removeEventListener('abort', closeWhenIdle);
  await interceptor.finishPendingRequests();
}
