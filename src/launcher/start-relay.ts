// A running agent's base URL cannot be changed, so a run that reuses a proxy connects through a TCP relay owned by this
// process. Each connection is relayed to that proxy if it still passes the identity challenge, and otherwise to an
// in-process fallback proxy.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import type { Address } from '../config/proxy-settings.ts';
import type { RunningProxy } from '../server/start-proxy.ts';

export interface Relay extends AsyncDisposable {
  url: string;
}

export interface RelayOptions {
  address: Address;
  /** Returns the process id of the verified caveman proxy at `address`, or undefined if there is none. */
  verifyProxyPid(): Promise<number | undefined>;
  /** The most recent result of `verifyProxyPid`. */
  pid: number | undefined;
  startFallbackProxy(): Promise<RunningProxy>;
}

export async function startRelay({ address, verifyProxyPid, pid, startFallbackProxy }: RelayOptions): Promise<Relay> {
  const sockets = new Set<Socket>();
  let fallbackProxy: Promise<RunningProxy> | undefined;

  function trackSocket(socket: Socket): Socket {
    sockets.add(socket);
    return socket.on('error', () => {}).once('close', () => sockets.delete(socket));
  }

  async function openSocket(target: Address): Promise<Socket> {
    const socket = trackSocket(connect({ ...target, noDelay: true }));
    await once(socket, 'connect');
    return socket;
  }

  /**
   * If the same process is verified both before and after connecting, it owned the port when the connection was made.
   */
  async function connectToVerifiedProxy(): Promise<Socket | undefined> {
    const pidBefore = pid;
    const socket = await openSocket(address).catch(() => undefined);
    const pidAfter = socket && (await verifyProxyPid());
    pid = pidAfter;
    if (pidAfter !== undefined && pidAfter === pidBefore) return socket;
    socket?.destroy();
    return pidAfter === undefined ? undefined : connectToVerifiedProxy();
  }

  async function connectToFallbackProxy(): Promise<Socket> {
    fallbackProxy ??= startFallbackProxy();
    return openSocket((await fallbackProxy).address);
  }

  async function relayConnection(client: Socket): Promise<void> {
    const server = (await connectToVerifiedProxy()) ?? (await connectToFallbackProxy());
    pipeline(client, server, client, () => server.destroy());
  }

  const relayServer = createServer({ noDelay: true }, (client) =>
    relayConnection(trackSocket(client)).catch(() => client.destroy()),
  );
  await once(relayServer.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(relayServer.address() as AddressInfo).port}`,
    async [Symbol.asyncDispose]() {
      relayServer.close();
      for (const socket of sockets) socket.destroy();
      // The identity challenge also makes the proxy flush the run's records to the store.
      await verifyProxyPid();
      await fallbackProxy?.then(
        (proxy) => proxy.close(),
        () => {},
      );
    },
  };
}
