// Starts the always-on proxy as a detached process. An old release starts its successor this way, so the arguments and
// the messages are a format that never changes.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Server } from 'node:net';
import { homedir } from 'node:os';
import { formatAddress } from '../config/proxy-settings.ts';
import { isPortOpen } from '../http/is-port-open.ts';
import { pickVariables } from '../http/network-variables.ts';
import { findVerifiedProxy } from '../server/proxy-challenge.ts';
import { getErrorMessage, UserError } from '../util/user-error.ts';
import { type AlwaysOnState, getProxyAddress, getProxyEnv } from './state.ts';

const START_TIMEOUT_MS = 60_000;
/** Any other variable belongs to whichever agent or shell happens to start the proxy. */
const INHERITED_VARIABLE = /^(?:PATH|HOME|USERPROFILE|SystemRoot|TMPDIR|TEMP|TMP|TZ|LANG)$/i;

/** `ready` asks for the listening socket of the predecessor, if there is one. */
export type DaemonMessage = { type: 'ready' | 'listening' } | { type: 'failed'; reason: string };

/** Resolves once the new process listens: on the socket of `currentServer` if given, so that the port never closes. */
export async function spawnDaemon(home: string, state: AlwaysOnState, currentServer?: Server): Promise<void> {
  const [node, script] = state.command;
  const child = spawn(node, [script, 'serve', home], {
    cwd: homedir(),
    env: { ...pickVariables(process.env, INHERITED_VARIABLE), ...getProxyEnv(state), CAVEMAN_HOME: home },
    detached: true,
    windowsHide: true,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  const timer = setTimeout(reject, START_TIMEOUT_MS, new Error(`It did not listen within ${START_TIMEOUT_MS} ms.`));
  child.on('message', (message: DaemonMessage) => {
    if (message.type === 'ready') child.send('listen', currentServer);
    else if (message.type === 'failed') reject(new Error(message.reason));
    else resolve();
  });
  once(child, 'close').then(([code]) => reject(new Error(`${script} exited with code ${code}.`)), reject);
  try {
    await promise;
  } catch (error) {
    child.kill('SIGKILL');
    throw error;
  } finally {
    clearTimeout(timer);
    if (child.connected) child.disconnect();
    child.unref();
  }
}

/** Resolves once the proxy has passed the identity challenge, starting it if necessary. */
export async function ensureDaemon(home: string, state: AlwaysOnState): Promise<void> {
  const address = getProxyAddress(state);
  if (await findVerifiedProxy(home, address)) return;
  // If several processes race to start it, all but one fail to listen.
  const failure = await spawnDaemon(home, state).catch(getErrorMessage);
  if (await findVerifiedProxy(home, address)) return;
  throw new UserError(
    (await isPortOpen(address))
      ? `Another program listens on ${formatAddress(address)}, the port of the always-on proxy. Run \`caveman enable\` to choose another port.`
      : `The always-on proxy failed to start. ${failure ?? ''} Fix that, or run \`caveman disable\`.`,
  );
}
