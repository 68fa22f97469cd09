import { once } from 'node:events';
import http from 'node:http';
import { buffer } from 'node:stream/consumers';
import tls from 'node:tls';

/** Starts a server on a free loopback port. `handleRequest` receives each request with its buffered body. */
export async function startServer(handleRequest) {
  const server = http.createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (body) await handleRequest(request, response, body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${server.address().port}`;
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  return { server, host, url: `http://${host}`, close, [Symbol.asyncDispose]: close };
}

/** Also serves the HTTP `server` over TLS, on another free port. */
export async function serveOverTls(server, tlsOptions) {
  const tlsServer = tls.createServer(tlsOptions, (socket) => server.emit('connection', socket));
  await once(tlsServer.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${tlsServer.address().port}`;
  return { host, url: `https://${host}`, [Symbol.asyncDispose]: async () => void tlsServer.close() };
}
