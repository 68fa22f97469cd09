import { EventEmitter, once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { AddressInfo, LookupFunction, Server, Socket } from 'node:net';
import { createIdentity } from '../auth/identity.ts';
import { type Address, formatAddress } from '../config/proxy-settings.ts';
import type { Settings } from '../config/settings.ts';
import { isLoopbackHost } from '../http/addresses.ts';
import { createByteBudget } from '../http/byte-budget.ts';
import { createOutboundClient } from '../http/outbound-client.ts';
import { createCompressionContext } from '../policy/compress-conversation.ts';
import { validateTransformNames } from '../policy/transforms.ts';
import { openStore, STORE_TIMEOUTS } from '../store/open-store.ts';
import { getErrorCode, UserError } from '../util/user-error.ts';
import { deriveHomeKey } from './derive-home-key.ts';
import { createDispatcher } from './dispatcher.ts';
import { createMiddlewareRoutes } from './middleware/routes.ts';
import { runBackgroundTasks } from './operations/background-tasks.ts';
import { createOperationsRoutes } from './operations/routes.ts';
import { acceptHttp2 } from './providers/accept-http2.ts';
import { createProviderRoute } from './providers/provider-route.ts';
import { createQuotaEnforcer } from './providers/quota-enforcer.ts';
import { createChallengeRoute } from './proxy-challenge.ts';
import type { ProxyEvents, Services } from './route.ts';
import { createRunPath, type Run } from './run-token.ts';

/**
 * Longer than any client's idle timeout, so that the server never closes a connection that a client is about to reuse.
 */
const KEEP_ALIVE_TIMEOUT_MS = 620_000;
/** Node's default of five minutes is too short for a large streamed upload. */
const UPLOAD_TIMEOUT_MS = 3_600_000;
const DRAIN_POLL_INTERVAL_MS = 50;

export interface RunningProxy extends AsyncDisposable {
  url: string;
  address: Address;
  services: Services;
  server: Server;
  /** Whether no request is being handled. */
  isIdle(): boolean;
  /** Returns the base URL for `run`. */
  runUrl(run: Run): string;
  /** Stops listening, waits up to `drainTimeoutMs` for active responses, and flushes pending store writes. */
  close(drainTimeoutMs?: number): Promise<void>;
}

export interface ProxyOptions extends Pick<Services, 'readPrincipalStats'> {
  /** Replaces the system DNS resolver. */
  dnsLookup?: LookupFunction;
  /**
   * Encrypts run tokens instead of the key in CAVEMAN_HOME, so a listener that no other process uses needs no secret
   * file.
   */
  runKey?: Buffer;
  /** If true, only the identity challenge and the health checks are served without a run token. */
  requiresRunToken?: boolean;
  /** Called last. If it resolves to a server, its socket is used instead of `settings.listen`. */
  getListeningSocket?(): Promise<Server | undefined>;
}

export async function startProxy(settings: Settings, options: ProxyOptions = {}): Promise<RunningProxy> {
  const { listen } = settings;
  validateTransformNames(settings.disabledTransforms);
  await using cleanup = new AsyncDisposableStack();
  const events = new EventEmitter<ProxyEvents>();
  const identity = cleanup.use(await createIdentity(settings, events));
  if (!identity.hasCredential && !isLoopbackHost(listen.host)) {
    throw new UserError(
      `${formatAddress(listen)} is not a loopback address, and no inbound credential is set. Listen on 127.0.0.1, or set CAVEMAN_AUTH_TOKEN.`,
    );
  }
  const outbound = cleanup.use(createOutboundClient(settings, options.dnsLookup));
  const store = cleanup.use(
    await openStore(settings, STORE_TIMEOUTS.request, (message) => events.emit('warning', 'store', message)),
  );
  const shutdownController = cleanup.adopt(new AbortController(), (controller) => controller.abort());
  const compressionContext = createCompressionContext(store, settings);
  const services: Services = {
    settings,
    store,
    compressionContext,
    outbound,
    byteBudget: createByteBudget(),
    identity,
    quotaEnforcer: createQuotaEnforcer(store),
    events,
    readPrincipalStats: options.readPrincipalStats,
    shutdownSignal: shutdownController.signal,
  };

  let { runKey } = options;
  const getRunKey = () => (runKey ??= deriveHomeKey(settings.home, 'run'));
  const routes = [
    createChallengeRoute(services),
    ...createOperationsRoutes(services),
    ...createMiddlewareRoutes(services),
    createProviderRoute(services),
  ];
  const dispatcher = createDispatcher(services, routes, getRunKey, options.requiresRunToken);
  const sockets = new Set<Socket>();
  const pendingRequests = new Set<Promise<void>>();
  const trackRequest = (pendingRequest: Promise<void>) =>
    pendingRequests.add(pendingRequest) && pendingRequest.finally(() => pendingRequests.delete(pendingRequest));
  const server = identity
    .createServer()
    .on('request', (request, response) => trackRequest(dispatcher.handleRequest(request, response)))
    .on('upgrade', (request, socket, head) => trackRequest(dispatcher.handleUpgrade(request, socket, head)))
    .on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  server.keepAliveTimeout = KEEP_ALIVE_TIMEOUT_MS;
  server.requestTimeout = UPLOAD_TIMEOUT_MS;
  if (identity.scheme === 'http') acceptHttp2(server, shutdownController.signal);
  // Java's HTTP client and curl send `Upgrade: h2c` on ordinary requests, which are served over HTTP/1.1.
  Object.assign(server, {
    shouldUpgradeCallback: ({ headers }: IncomingMessage) => /^websocket$/i.test(headers.upgrade ?? ''),
  });

  await once(server.listen((await options.getListeningSocket?.()) ?? listen), 'listening').catch((error) => {
    const cause = getErrorCode(error) === 'EADDRINUSE' ? 'is in use' : `cannot be listened on (${getErrorCode(error)})`;
    throw new UserError(
      `${formatAddress(listen)} ${cause}. Stop the process that uses it, or set CAVEMAN_LISTEN to another address.`,
    );
  });
  const address = { host: listen.host, port: (server.address() as AddressInfo).port };
  const url = `${identity.scheme}://${formatAddress(address)}`;
  const resources = cleanup.move();
  const backgroundTasks = runBackgroundTasks(services);

  async function close(drainTimeoutMs = 0): Promise<void> {
    shutdownController.abort();
    const drainTimer = setTimeout(() => sockets.forEach((socket) => void socket.destroy()), drainTimeoutMs);
    const idleConnectionTimer = setInterval(() => server.closeIdleConnections(), DRAIN_POLL_INTERVAL_MS);
    await new Promise((resolveClosed) => server.close(resolveClosed));
    clearTimeout(drainTimer);
    clearInterval(idleConnectionTimer);
    await Promise.allSettled([...pendingRequests, backgroundTasks]);
    await resources.disposeAsync();
  }

  return {
    url,
    address,
    services,
    server,
    isIdle: () => pendingRequests.size === 0,
    runUrl: (run) => url + createRunPath(run, getRunKey()),
    close,
    [Symbol.asyncDispose]: () => close(),
  };
}
