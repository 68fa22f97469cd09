import { once } from 'node:events';
import { connect } from 'node:net';
import type { Address } from '../config/proxy-settings.ts';

const TIMEOUT_MS = 2000;

/** Returns true if `address` accepts a TCP connection within `TIMEOUT_MS`. */
export async function isPortOpen(address: Address): Promise<boolean> {
  const socket = connect(address).on('error', () => {});
  const isConnected = await once(socket, 'connect', { signal: AbortSignal.timeout(TIMEOUT_MS) }).then(
    () => true,
    () => false,
  );
  socket.destroy();
  return isConnected;
}
