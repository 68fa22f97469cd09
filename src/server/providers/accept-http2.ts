// The AWS SDK for JavaScript uses only HTTP/2 for Bedrock, even without TLS. Such a connection is detected by its
// preface. Each of its streams is passed to the listener as an HTTP/1.1 request, so the same checks apply.
import type { IncomingMessage, Server } from 'node:http';
import type { Http2Server, IncomingHttpHeaders, ServerHttp2Stream } from 'node:http2';
import type { Socket } from 'node:net';
import { duplexPair, pipeline } from 'node:stream';
import { http } from '../../http/node-http.ts';
import { getEndToEndHeaders } from './headers.ts';

const PREFACE_START = 'PRI';
const PSEUDO_HEADER = /^:/;
const MAX_CONCURRENT_STREAMS = 256;
const NGHTTP2_INTERNAL_ERROR = 2;

function bridgeStream(
  stream: ServerHttp2Stream,
  headers: IncomingHttpHeaders,
  serveConnection: (socket: unknown) => void,
): void {
  const [clientSide, serverSide] = duplexPair();
  const resetStream = () => stream.close(NGHTTP2_INTERNAL_ERROR);
  // The two sides of a duplex pair do not close each other, and the listener must observe a client disconnect.
  stream.on('error', () => {}).once('close', () => serverSide.destroy());
  serverSide.once('close', () => clientSide.writable && clientSide.push(null));
  serveConnection(Object.assign(serverSide, { remoteAddress: stream.session?.socket.remoteAddress }));

  function forwardResponse(response: IncomingMessage): void {
    stream.respond({ ...getEndToEndHeaders(response.headers), ':status': response.statusCode }, {
      sendDate: false,
    } as object);
    pipeline(response, stream, () => {});
  }
  try {
    const request = http.request({
      createConnection: () => clientSide,
      method: headers[':method'],
      path: headers[':path'],
      headers: { host: headers[':authority'], ...getEndToEndHeaders(headers, PSEUDO_HEADER) },
    });
    stream.pipe(request.on('error', resetStream).once('response', forwardResponse));
  } catch {
    resetStream();
  }
}

/** Adds cleartext HTTP/2 support to `server`, which must not use TLS. */
export function acceptHttp2(server: Server, shutdownSignal: AbortSignal): void {
  const [serveHttp1] = server.listeners('connection') as [(socket: unknown) => void];
  const serveConnection = serveHttp1.bind(server);
  const shutdownCallbacks = new Set<() => void>();
  let http2: Http2Server | undefined;

  function serveHttp2(socket: Socket): void {
    http2 ??= process
      .getBuiltinModule('node:http2')
      .createServer({ settings: { maxConcurrentStreams: MAX_CONCURRENT_STREAMS } })
      .on('stream', (stream: ServerHttp2Stream, headers) => bridgeStream(stream, headers, serveConnection))
      .on('session', (session) => {
        const closeSession = () => session.close();
        shutdownCallbacks.add(closeSession);
        session.setTimeout(server.keepAliveTimeout, closeSession);
        session.once('close', () => shutdownCallbacks.delete(closeSession));
      });
    http2.emit('connection', socket);
  }

  function detectProtocol(socket: Socket): void {
    const destroySocket = () => void socket.destroy();
    shutdownCallbacks.add(destroySocket);
    socket.once('close', () => shutdownCallbacks.delete(destroySocket));
    socket
      .setTimeout(server.headersTimeout)
      .on('timeout', destroySocket)
      .on('error', destroySocket)
      .on('end', destroySocket);
    socket.once('data', (firstChunk: Buffer) => {
      shutdownCallbacks.delete(destroySocket);
      socket.setTimeout(0).off('timeout', destroySocket).off('end', destroySocket).pause().unshift(firstChunk);
      if (firstChunk.toString('latin1', 0, PREFACE_START.length) === PREFACE_START) return serveHttp2(socket);
      serveConnection(socket);
      socket.resume();
    });
  }

  server.off('connection', serveHttp1).on('connection', detectProtocol);
  shutdownSignal.addEventListener('abort', () => shutdownCallbacks.forEach((close) => void close()));
}
