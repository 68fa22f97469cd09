// Keeps the always-on proxy running for as long as this process lives. Each agent session runs this in its MCP server,
// so the proxy is supervised while it is needed, with or without a service manager.
import { execFile } from 'node:child_process';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { formatAddress } from '../config/proxy-settings.ts';
import { findVerifiedProxy } from '../server/proxy-challenge.ts';
import { type AlwaysOnState, getProxyAddress, readState } from './state.ts';

const RETRY_DELAY_MS = 2000;

/** Resolves when the proxy closes a keep-alive connection, as the system does at once when its process dies. */
function waitForDisconnect(state: AlwaysOnState): Promise<unknown> {
  const address = getProxyAddress(state);
  const socket = connect(address).on('error', () => {});
  socket
    .resume()
    .unref()
    .write(`GET /health/live HTTP/1.1\r\nhost: ${formatAddress(address)}\r\n\r\n`);
  return new Promise((resolve) => socket.once('close', resolve));
}

/** Resolves to true if the proxy runs. It starts through an intermediate process, as agents kill their descendants. */
async function restartIfStopped(home: string, state: AlwaysOnState): Promise<boolean> {
  if (await findVerifiedProxy(home, getProxyAddress(state))) return true;
  const [node, script] = state.command;
  await promisify(execFile)(node, [script, 'start', home], { windowsHide: true }).catch(() => {});
  return (await findVerifiedProxy(home, getProxyAddress(state))) !== undefined;
}

/** Resolves after the first attempt to start the proxy. The watch does not keep the process alive. */
export async function watchDaemon(home: string, state: AlwaysOnState): Promise<void> {
  let isRunning = await restartIfStopped(home, state);
  async function runWatchLoop(): Promise<void> {
    for (;;) {
      await (isRunning ? waitForDisconnect(state) : sleep(RETRY_DELAY_MS, undefined, { ref: false }));
      const currentState = readState(home);
      isRunning = await restartIfStopped(home, currentState?.port === state.port ? currentState : state);
      if (!isRunning && currentState?.port !== state.port) return;
    }
  }
  // The hooks and `doctor` report an unreadable state file.
  runWatchLoop().catch(() => {});
}

/** For an agent's MCP server. It does nothing unless an agent is enabled, and never fails. */
export async function superviseFromSession(home: string): Promise<void> {
  const state = await Promise.try(readState, home).catch(() => undefined);
  if (state) await watchDaemon(home, state);
}
